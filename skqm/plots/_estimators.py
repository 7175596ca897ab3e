"""Getting from fitted estimators what the displays draw."""

from typing import Any

import numpy as np

from skqm.evidence._base import EvidenceClassifier
from skqm.metrics._scorers import client_of
from skqm.plots._base import named
from skqm.utils._pipelines import final_input, unwrap


def responses(estimators: Any, X: Any, response: Any) -> tuple[dict[str, Any], Any]:
    """Return `response(last step, its input)` by name, and the clients' label."""
    outputs = {}
    for name, estimator in named(estimators, type(unwrap(estimators)[1]).__name__).items():
        final, evidence = final_input(estimator, X)
        outputs[name] = response(final, evidence)
    return outputs, client_of(final)


def samples(estimator: Any, X: Any) -> np.ndarray:
    """Return confidences or log likelihood ratios."""
    return estimator.score_samples(X)


def base_scores(estimator: EvidenceClassifier, X: Any) -> np.ndarray:
    """Return the score column that the estimator reads."""
    return estimator._table(X)[:, estimator.score_positions_[0]]
