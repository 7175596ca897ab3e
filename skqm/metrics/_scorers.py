"""Scorers for `cross_validate` and `GridSearchCV`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import make_scorer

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
    """Return the label that a fitted classifier takes for the client.

    skqm's declare it. Another library's may wrap some of them, whose `pos_label` then holds.
    """
    if (declared := getattr(estimator, "client_label_", None)) is not None:
        return declared
    params = estimator.get_params()
    named = {value for name, value in params.items() if name.endswith("pos_label")} - {None}
    return client_label(estimator.classes_, named.pop() if len(named) == 1 else None)


def client_scores(estimator: Any, X: Any) -> np.ndarray:
    """Return any fitted classifier's scores, turned so that higher favors the client."""
    if hasattr(estimator, "decision_function"):
        scores = estimator.decision_function(X)
    else:
        scores = estimator.predict_proba(X)[:, 1]
    return scores if client_of(estimator) == estimator.classes_[1] else -scores


def log_ratios(estimator: Any, X: Any) -> np.ndarray:
    """Return the natural-log likelihood ratios of a fitted estimator that gives them."""
    if not getattr(estimator, "gives_log_ratios", False):
        raise TypeError(
            f"{estimator!r} gives confidences or plain scores. For likelihood ratios, use "
            "QualityCalibrator."
        )
    return estimator.judge(X)["score"].to_numpy()


def _decisions(estimator: Any, X: Any) -> tuple[np.ndarray, ...]:
    return (estimator.predict(X),)


def _scores(estimator: Any, X: Any) -> tuple[np.ndarray, ...]:
    return (client_scores(estimator, X),)


def _ratios(estimator: Any, X: Any) -> tuple[np.ndarray, ...]:
    return (log_ratios(estimator, X),)


def _judged_decisions(estimator: Any, X: Any) -> tuple[np.ndarray, ...]:
    judged: pd.DataFrame = estimator.judge(X)
    return estimator.labels_of(judged["decision"]), judged["reliable"].to_numpy()


# Threshold tuning, dicts of scorers and metadata routing all need scikit-learn's own class.
_MadeScorer: Any = type(make_scorer(cllr))


class _Scorer(_MadeScorer):
    """Unlike `make_scorer`, this asks the estimator which label is the client."""

    def __init__(
        self,
        metric: Callable[..., float],
        response: Callable[[Any, Any], tuple[np.ndarray, ...]],
        sign: int = -1,
    ) -> None:
        super().__init__(metric, sign, {})
        self.metric, self.response, self.sign = metric, response, sign

    def _score(self, _: Any, estimator: Any, X: Any, y_true: ArrayLike, **options: Any) -> float:
        final, evidence = final_input(estimator, X)
        outputs = self.response(final, evidence)
        return self.sign * self.metric(y_true, *outputs, pos_label=client_of(final), **options)

    def __repr__(self) -> str:
        return f"<scorer of {'minus ' * (self.sign < 0)}{self.metric.__name__}>"


neg_hter_scorer = _Scorer(half_total_error_rate, _decisions)
neg_far_scorer = _Scorer(false_accept_rate, _decisions)
neg_frr_scorer = _Scorer(false_reject_rate, _decisions)
neg_eer_scorer = _Scorer(equal_error_rate, _scores)
neg_cllr_scorer = _Scorer(cllr, _ratios)
outcome_accuracy_scorer = _Scorer(outcome_accuracy, _judged_decisions, sign=1)
