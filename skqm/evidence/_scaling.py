"""Bringing evidence of any scale and shape to a common footing."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from skqm.evidence._columns import Evidence
from skqm.evidence._trials import Trials, joined
from skqm.utils._missing import Standardizer, column_quantiles

_N_ROWS = 3000  # of each class; they leave 30 rows beyond each bound that `_TAIL` sets
_TAIL = 0.005  # of a measure's values count as outliers, so that a few cannot set its scale
_BULK = [0.15, 0.85]  # with equal classes, about the middles of the two: they become -1 and 1
_KNEE = 5.0  # further out, a score is a failure code or a fluke, and grows as its logarithm
_NORMAL_SCORES = np.linspace(-2.5, 2.5, 11)  # the last knot has one of 160 trials beyond it
_FENCE = 3.0  # Tukey's, for far outliers


@dataclass(frozen=True)
class Scaler:
    """Turn evidence into scores and measures of unit scale, without gaps or wild values.

    The scores are those given, then the monotonic columns, then two warps of each given one: onto
    a Gaussian among the clients, and among the impostors. All of them rise with the ratio.
    """

    directions: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    knots: np.ndarray
    standardize: Standardizer

    @classmethod
    def fit(cls, clients: Trials, impostors: Trials, directions: np.ndarray) -> Self:
        """Learn the scales. `directions` is 1 or -1 for monotonic quality columns, else 0."""
        samples = [each.thinned(_N_ROWS) for each in (clients, impostors)]
        evidence, _ = joined(samples)
        weights = np.concatenate([each.weights / each.total for each in samples])
        directions = directions * ~np.isnan(evidence.quality).all(axis=0)
        directions = np.pad(directions, (0, sum(evidence.n_categories)))
        scores, measures = _regroup(evidence, directions)
        low, high = column_quantiles(scores, weights, _BULK)
        shares = ndtr(_NORMAL_SCORES).tolist()
        knots = [column_quantiles(each.evidence.scores, each.weights, shares) for each in samples]
        return cls(
            directions,
            (low + high) / 2,
            np.where(high > low, (high - low) / 2, 1.0),
            np.transpose(knots, (2, 0, 1)),
            Standardizer.fit(measures, weights, _TAIL),
        )

    def __call__(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        scores, measures = _regroup(evidence, self.directions)
        scores = (scores - self.center) / self.scale
        np.copyto(scores, scores[:, :1].copy(), where=np.isnan(scores))
        far = np.abs(scores) > _KNEE
        scores[far] = np.copysign(_KNEE + np.log1p(np.abs(scores[far]) - _KNEE), scores[far])
        warps = [
            np.interp(score, knots, _NORMAL_SCORES)
            for score, both in zip(evidence.scores.T, self.knots, strict=True)
            for knots in both
        ]
        return np.column_stack([scores, *warps]), self.standardize(measures)


def _regroup(evidence: Evidence, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores with the monotonic columns, and the other columns."""
    numbers, monotonic = evidence.numbers(), directions != 0
    turned = numbers[:, monotonic] * directions[monotonic]
    return np.hstack([evidence.scores, turned]), numbers[:, ~monotonic]


def score_like(separations: np.ndarray, n_scores: int) -> np.ndarray:
    """Return the direction of each quality column that is itself a score, and 0 for the others.

    Such a column tells the classes apart at least half as well as the score, and beyond chance.
    Normalized scores do so about as well as the score, and measures of quality hardly at all.
    """
    strengths, errors = separations[:, n_scores:]
    least = np.maximum(abs(separations[0, 0]) / 2, 4 * errors)
    return np.sign(strengths) * (np.abs(strengths) > least)


def fences(clients: Trials, impostors: Trials) -> tuple[float, float]:
    """Return bounds for scores, so that one far outlier cannot set a mean or a variance."""
    bulk = [each.quantile([0.25, 0.75]) for each in (clients, impostors)]
    reach = _FENCE * np.ptp(bulk) or np.inf
    return np.min(bulk) - reach, np.max(bulk) + reach
