"""How well a confidence measure foresees the verifier's errors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import log_loss
from sklearn.utils import check_consistent_length

from skqm.metrics._error_rates import OUTCOMES, outcomes, truth_and_decisions
from skqm.utils._distribution import check_weights


def accuracy_per_outcome(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    reliable: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> dict[str, float]:
    """Return for each outcome how often `reliable` told whether the decision was right.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_trials,)
        The truth and the decisions, in the same two labels.
    reliable : array-like of shape (n_trials,)
        True or 1 where the decision was called reliable.
    pos_label : label, optional
        As for `half_total_error_rate`.
    sample_weight : array-like of shape (n_trials,), optional
        How many trials each row stands for.

    Returns
    -------
    dict
        `correct_accept`, `correct_reject`, `false_accept` and `false_reject`; NaN for an outcome
        without trials.
    """
    is_client, accepted = truth_and_decisions(y_true, y_pred, pos_label)
    check_consistent_length(is_client, reliable)
    if not np.isin(reliable, [0, 1]).all():
        raise ValueError("reliable must hold booleans; compare the confidences with a threshold.")
    outcome = outcomes(is_client, accepted)
    weights = (
        np.ones(len(outcome))
        if sample_weight is None
        else check_weights(sample_weight, len(outcome))
    )
    hits = np.bincount(
        outcome, weights * (np.asarray(reliable, bool) == (is_client == accepted)), minlength=4
    )
    counts = np.bincount(outcome, weights, minlength=4)
    return {
        name: float(hit / n) if n else np.nan
        for name, hit, n in zip(OUTCOMES, hits, counts, strict=True)
    }


def outcome_accuracy(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    reliable: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the mean accuracy over the four outcomes (reliability paper, eq. 12).

    An outcome without trials counts 1/2, and a constant answer scores 1/2, not the 25% that the
    paper calls chance. The parameters are those of `accuracy_per_outcome`.

    Examples
    --------
    >>> outcome_accuracy([1, 0, 0, 1], [1, 0, 1, 0], [True, True, False, True])
    0.75
    """
    accuracies = accuracy_per_outcome(
        y_true, y_pred, reliable, pos_label=pos_label, sample_weight=sample_weight
    )
    return float(np.nan_to_num(list(accuracies.values()), nan=0.5).mean())


def normalized_cross_entropy(
    y_true: ArrayLike, y_pred: ArrayLike, confidence: ArrayLike, *, pos_label: Any = None
) -> float:
    """Return the share of the doubt about a decision's correctness that confidences remove.

    This is NIST's measure (reliability paper, section 5.1): 1 is perfect, 0 is as good as always
    giving the rate of right decisions, and less is worse. It favors the commonest outcome, so
    confidences made for balanced outcomes often fall below 0.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_trials,)
        The truth and the decisions, in the same two labels.
    confidence : array-like of shape (n_trials,)
        The stated chance that each decision is right.
    pos_label : label, optional
        As for `half_total_error_rate`.

    Returns
    -------
    float
        NaN if the decisions are all right or all wrong.
    """
    right = np.equal(*truth_and_decisions(y_true, y_pred, pos_label))
    if right.all() or not right.any():
        return np.nan
    return float(
        1 - log_loss(right, confidence) / log_loss(right, np.full(len(right), right.mean()))
    )
