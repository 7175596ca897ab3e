"""Looking inside the wrappers that scikit-learn puts around estimators."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline


def steps_of(estimator: Any) -> list[Any]:
    """Return the estimators that data flows through, within pipelines, searches and freezers."""
    if isinstance(estimator, FrozenEstimator):
        return steps_of(estimator.estimator)
    if hasattr(estimator, "best_estimator_"):
        return steps_of(estimator.best_estimator_)
    if not isinstance(estimator, Pipeline):
        return [estimator]
    *first, last = (inner for _, step in estimator.steps for inner in steps_of(step))
    # Samplers and "passthrough" have no transform, and act only in fit.
    return [*(step for step in first if hasattr(step, "transform")), last]


def final_step(estimator: Any) -> Any:
    """Return the last of an estimator's steps."""
    return steps_of(estimator)[-1]


def final_input(estimator: Any, X: Any) -> tuple[Any, Any]:
    """Return a fitted estimator's last step, and `X` as that step receives it."""
    *transformers, final = steps_of(estimator)
    for transformer in transformers:
        X = transformer.transform(X)
    return final, X
