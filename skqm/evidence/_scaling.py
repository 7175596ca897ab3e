"""Bringing evidence of any scale and shape to a common footing."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from skqm.evidence._base import Evidence
from skqm.utils._missing import Standardizer

_N_ROWS = 3000  # of each class
_TAIL = 0.005
_KNEE = 5.0  # scaled scores beyond it grow only as their logarithm
_NORMAL_SCORES = np.linspace(-2.5, 2.5, 11)
_FENCE = 3.0


@dataclass(frozen=True)
class Scaler:
    """Turn evidence into scores and quality columns of unit scale, without gaps or wild values.

    The scores are those given, then the normalized ones, then two warps of each given one: onto a
    Gaussian among the clients, and among the impostors. All of them rise with the score.
    """

    rising: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    knots: np.ndarray
    standardize: Standardizer

    @classmethod
    def fit(cls, evidence: Evidence, is_client: np.ndarray, rising: np.ndarray) -> Self:
        """Learn the scales. `rising` flags the quality columns that are normalized scores."""
        rng = np.random.default_rng(0)
        rows = [
            np.resize(rng.permutation(np.flatnonzero(side)), _N_ROWS)
            for side in (is_client, ~is_client)
        ]
        scores, quality = evidence.rows(np.concatenate(rows))
        rising = rising & ~np.isnan(quality).all(axis=0)
        low, high = np.nanquantile(np.hstack([scores, quality[:, rising]]), [0.15, 0.85], axis=0)
        knots = np.quantile(scores.reshape(2, _N_ROWS, -1), ndtr(_NORMAL_SCORES), axis=1).T
        scale = np.where(high > low, (high - low) / 2, 1.0)
        return cls(
            rising, (low + high) / 2, scale, knots, Standardizer.fit(quality[:, ~rising], _TAIL)
        )

    def __call__(self, evidence: Evidence) -> Evidence:
        scores = np.hstack([evidence.scores, evidence.quality[:, self.rising]])
        scores = (scores - self.center) / self.scale
        np.copyto(scores, scores[:, :1].copy(), where=np.isnan(scores))
        far = np.abs(scores) > _KNEE
        scores[far] = np.copysign(_KNEE + np.log1p(np.abs(scores[far]) - _KNEE), scores[far])
        warps = [
            np.interp(score, knots, _NORMAL_SCORES)
            for score, both in zip(evidence.scores.T, self.knots, strict=True)
            for knots in both
        ]
        return Evidence(
            np.column_stack([scores, *warps]), self.standardize(evidence.quality[:, ~self.rising])
        )


def winsorized(score: np.ndarray, is_client: np.ndarray) -> np.ndarray:
    """Pull far outliers in to a fence, so that one of them cannot set a mean or a variance."""
    bulk = [
        np.quantile(side[:: len(side) // _N_ROWS + 1], [0.25, 0.75])
        for side in (score[is_client], score[~is_client])
    ]
    reach = _FENCE * np.ptp(bulk) or np.inf
    return score.clip(np.min(bulk) - reach, np.max(bulk) + reach)
