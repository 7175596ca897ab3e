"""Looking inside the wrappers that users put around estimators."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline


def unwrap(estimator: Any) -> tuple[list[Any], Any]:
    """Return the transformers and the last estimator within pipelines, searches and freezers."""
    if isinstance(estimator, FrozenEstimator):
        return unwrap(estimator.estimator)
    if hasattr(estimator, "best_estimator_"):
        return unwrap(estimator.best_estimator_)
    if not isinstance(estimator, Pipeline):
        return [], estimator
    *first, last = (step for _, step in estimator.steps)
    inner, final = unwrap(last)
    # Samplers and "passthrough" have no transform, and act only in fit.
    return [step for step in first if hasattr(step, "transform")] + inner, final


def final_input(estimator: Any, X: Any) -> tuple[Any, Any]:
    """Return a fitted estimator's last step, and `X` as that step receives it."""
    transformers, final = unwrap(estimator)
    for transformer in transformers:
        X = transformer.transform(X)
    return final, X
