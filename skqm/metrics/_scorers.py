"""Scorers for `cross_validate` and `GridSearchCV`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skqm.metrics._confidence import outcome_accuracy
from skqm.metrics._error_rates import (
    equal_error_rate,
    false_accept_rate,
    false_reject_rate,
    half_total_error_rate,
)
from skqm.metrics._likelihood_ratios import cllr
from skqm.utils._labels import client_label
from skqm.utils._pipelines import final_input


def client_of(estimator: Any) -> Any:
    """Return the label that a fitted classifier takes for the client."""
    return client_label(estimator.classes_, getattr(estimator, "pos_label", None))


def client_scores(estimator: Any, X: Any) -> np.ndarray:
    """Return a fitted classifier's scores, turned so that higher favors the client."""
    if hasattr(estimator, "decision_function"):
        scores = estimator.decision_function(X)
    else:
        scores = estimator.predict_proba(X)[:, 1]
    return scores if client_of(estimator) == estimator.classes_[1] else -scores


def _decisions(estimator: Any, X: Any) -> tuple[np.ndarray, ...]:
    return (estimator.predict(X),)


def _scores(estimator: Any, X: Any) -> tuple[np.ndarray, ...]:
    return (client_scores(estimator, X),)


def _ratios(estimator: Any, X: Any) -> tuple[np.ndarray, ...]:
    if hasattr(estimator, "min_confidence"):
        raise TypeError(f"{estimator!r} gives confidences; Cllr needs likelihood ratios.")
    return (estimator.score_samples(X),)


def _judged_decisions(estimator: Any, X: Any) -> tuple[np.ndarray, ...]:
    return estimator.predict(X), np.asarray(estimator.transform(X))[:, 2]


@dataclass(frozen=True)
class _Scorer:
    """Unlike `make_scorer`, this asks the estimator which label is the client."""

    metric: Callable[..., float]
    response: Callable[[Any, Any], tuple[np.ndarray, ...]]
    sign: int = -1

    def __call__(self, estimator: Any, X: Any, y_true: ArrayLike) -> float:
        final, evidence = final_input(estimator, X)
        return self.sign * self.metric(
            y_true, *self.response(final, evidence), pos_label=client_of(final)
        )

    def __repr__(self) -> str:
        return f"<scorer of {'minus ' * (self.sign < 0)}{self.metric.__name__}>"


neg_hter_scorer = _Scorer(half_total_error_rate, _decisions)
neg_far_scorer = _Scorer(false_accept_rate, _decisions)
neg_frr_scorer = _Scorer(false_reject_rate, _decisions)
neg_eer_scorer = _Scorer(equal_error_rate, _scores)
neg_cllr_scorer = _Scorer(cllr, _ratios)
outcome_accuracy_scorer = _Scorer(outcome_accuracy, _judged_decisions, sign=1)
