"""The costs of likelihood ratios."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit, rel_entr
from sklearn.utils import check_scalar

from skqm.metrics._roc import Roc, split_scores
from skqm.utils._distribution import Distribution
from skqm.utils._parallel import slices
from skqm.utils._params import check_fraction

_BLOCK = 1 << 15


def bayes_threshold(
    client_prior: float, false_reject_cost: float = 1.0, false_accept_cost: float = 1.0
) -> float:
    """Return the natural-log likelihood ratio from which accepting costs less than rejecting.

    Examples
    --------
    >>> round(bayes_threshold(0.01), 3)
    4.595
    """
    check_fraction(client_prior, "client_prior")
    for name, cost in (
        ("false_reject_cost", false_reject_cost),
        ("false_accept_cost", false_accept_cost),
    ):
        check_scalar(cost, name, Real, min_val=0, include_boundaries="neither")
    return float(np.log(false_accept_cost / false_reject_cost) - logit(client_prior))


def cllr(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the log-likelihood-ratio cost in bits: 0 is perfect, and 1 is saying nothing.

    Parameters
    ----------
    y_true : array-like of shape (n_trials,)
    y_score : array-like of shape (n_trials,)
        Natural-log likelihood ratios. NaN is no evidence, and costs what a ratio of 1 does.
    pos_label : label, optional
        As for `half_total_error_rate`.
    sample_weight : array-like of shape (n_trials,), optional
        How many trials each row stands for.

    Examples
    --------
    >>> cllr([0, 1], [0.0, 0.0])
    1.0
    """
    return cross_entropy(*split_scores(y_true, y_score, pos_label, sample_weight, missing=0.0))


def min_cllr(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the Cllr after the best monotone calibration of these very scores.

    The parameters are those of `cllr`.
    """
    return hull_cross_entropy(
        Roc.of(*split_scores(y_true, y_score, pos_label, sample_weight, missing=0.0)).hull()
    )


def min_dcf(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    client_prior: float = 0.01,
    false_reject_cost: float = 1.0,
    false_accept_cost: float = 1.0,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the detection cost at the best threshold, over that of the best constant answer.

    Parameters
    ----------
    y_true : array-like of shape (n_trials,)
    y_score : array-like of shape (n_trials,)
        Higher scores favor the client. NaN ranks below every score.
    client_prior : float, default=0.01
    false_reject_cost, false_accept_cost : float, default=1.0
    pos_label : label, optional
        As for `half_total_error_rate`.
    sample_weight : array-like of shape (n_trials,), optional
        How many trials each row stands for.
    """
    threshold = bayes_threshold(client_prior, false_reject_cost, false_accept_cost)
    roc = Roc.of(*split_scores(y_true, y_score, pos_label, sample_weight))
    return _detection_cost(roc.false_reject_rates, roc.false_accept_rates, threshold)


def actual_dcf(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    client_prior: float = 0.01,
    false_reject_cost: float = 1.0,
    false_accept_cost: float = 1.0,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the normalized detection cost of natural-log likelihood ratios at the Bayes threshold.

    The parameters are those of `min_dcf`. NaN is rejected.
    """
    threshold = bayes_threshold(client_prior, false_reject_cost, false_accept_cost)
    return _actual_cost(*split_scores(y_true, y_score, pos_label, sample_weight), threshold)


def score_metrics(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    client_prior: float = 0.01,
    false_reject_cost: float = 1.0,
    false_accept_cost: float = 1.0,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> dict[str, float]:
    """Return `eer`, `min_hter`, `min_dcf`, `actual_dcf`, `cllr` and `min_cllr` from one sort.

    The parameters are those of `min_dcf`. `actual_dcf` and `cllr` mean something only for
    natural-log likelihood ratios.

    Examples
    --------
    >>> score_metrics([0, 0, 1, 1], [-2.0, 0.5, -0.5, 2.0])["eer"]
    0.25
    """
    threshold = bayes_threshold(client_prior, false_reject_cost, false_accept_cost)
    clients, impostors = split_scores(y_true, y_score, pos_label, sample_weight)
    hull = Roc.of(clients, impostors).hull()
    rates = hull.false_reject_rates, hull.false_accept_rates
    metrics = {
        "eer": hull.equal_error_rate(),
        "min_hter": _detection_cost(*rates, 0.0) / 2,
        "min_dcf": _detection_cost(*rates, threshold),
        "actual_dcf": _actual_cost(clients, impostors, threshold),
    }
    if (
        min(clients.values[0], impostors.values[0]) == -np.inf
    ):  # perhaps a NaN, which is no evidence
        clients, impostors = split_scores(y_true, y_score, pos_label, sample_weight, missing=0.0)
        hull = Roc.of(clients, impostors).hull()
    return metrics | {
        "cllr": cross_entropy(clients, impostors),
        "min_cllr": hull_cross_entropy(hull),
    }


def cross_entropy(clients: Distribution, impostors: Distribution, log_odds: float = 0.0) -> float:
    """Return the empirical cross-entropy of log likelihood ratios at a prior, in bits."""
    client_cost, impostor_cost = (
        _mean_softplus(clients, -1, log_odds),
        _mean_softplus(impostors, 1, log_odds),
    )
    return float((expit(log_odds) * client_cost + expit(-log_odds) * impostor_cost) / np.log(2))


def hull_cross_entropy(hull: Roc, log_odds: float = 0.0) -> float:
    """Return the cross-entropy of the likelihood ratios that a hull's slopes give."""
    shares = np.array(hull.shares()) * expit([[log_odds], [-log_odds]])
    return abs(float(rel_entr(shares, shares.sum(axis=0)).sum() / np.log(2)))


def _mean_softplus(ratios: Distribution, sign: int, shift: float) -> float:
    """Return the mean of log(1 + exp(sign * (ratios + shift))); `logaddexp` is far slower."""
    total, values = 0.0, ratios.values
    for block in slices(len(values), _BLOCK):
        exponents = values[block] + shift if sign > 0 else -shift - values[block]
        total += ratios.sum(exponents.clip(0), block)
        np.copysign(exponents, -1, out=exponents)
        total += ratios.sum(np.log1p(np.exp(exponents, out=exponents), out=exponents), block)
    return total / ratios.total


def _actual_cost(clients: Distribution, impostors: Distribution, threshold: float) -> float:
    frr, far = clients.share_below(threshold), 1 - impostors.share_below(threshold)
    return _detection_cost(frr, far, threshold)


def _detection_cost(frr: Any, far: Any, threshold: float) -> float:
    weight = np.exp(threshold)
    return float(np.min(frr + weight * far) / min(1.0, weight))
