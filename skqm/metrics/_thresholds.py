"""Choosing the threshold of a score."""

from numbers import Real

import numpy as np

from skqm.metrics._roc import Roc
from skqm.utils._params import check_fraction


def fit_threshold(
    rule: float | str,
    scores: np.ndarray,
    is_client: np.ndarray,
    greater_is_better: bool,
    target_far: float = 0.01,
) -> float:
    """Return the threshold in the user's units; `scores` come turned so that higher is better."""
    if isinstance(rule, Real) and rule == rule:
        return float(rule)
    if rule not in ("eer", "min_hter", "far"):
        raise ValueError(f'threshold={rule!r} must be a number, "eer", "min_hter" or "far".')
    clients, impostors = np.sort(scores[is_client]), np.sort(scores[~is_client])
    if rule == "eer":
        threshold = _between(_equal_error_score(clients, impostors), clients, impostors)
    elif rule == "min_hter":
        roc = Roc.of(clients, impostors)
        lowest_accepted = roc.thresholds[np.argmin(roc.false_accept_rates + roc.false_reject_rates)]
        threshold = _between(max(lowest_accepted, clients[0]), clients, impostors)
    else:
        allowed = int(check_fraction(target_far, "target_far") * len(impostors) + 1e-9)
        threshold = float(np.nextafter(impostors[-allowed - 1], np.inf))
    return threshold if greater_is_better else -threshold


def _equal_error_score(clients: np.ndarray, impostors: np.ndarray) -> float:
    """Return the lowest accepted score at which the two error rates are closest."""

    def excess(thresholds: np.ndarray) -> np.ndarray:
        false_rejects = np.searchsorted(clients, thresholds) / len(clients)
        return false_rejects - 1 + np.searchsorted(impostors, thresholds) / len(impostors)

    # The rates cross between two successive clients, so only the impostors there matter.
    above = np.searchsorted(excess(clients), 0)
    low, high = np.concatenate([[-np.inf], clients, [np.inf]])[above : above + 2]
    nearby = impostors[np.searchsorted(impostors, low) : np.searchsorted(impostors, high)]
    candidates = np.append(nearby, clients[max(above - 1, 0) : above + 1])
    return candidates[np.abs(excess(candidates)).argmin()]


def _between(lowest_accepted: float, clients: np.ndarray, impostors: np.ndarray) -> float:
    """Move a threshold halfway down to the next score, which changes no training decision."""
    below = [
        scores[: np.searchsorted(scores, lowest_accepted)][-1:] for scores in (clients, impostors)
    ]
    highest_rejected = max(np.concatenate(below), default=lowest_accepted)
    middle = (highest_rejected + lowest_accepted) / 2
    return float(middle if middle > highest_rejected else lowest_accepted)
