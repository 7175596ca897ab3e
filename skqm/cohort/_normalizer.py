"""Score normalization against a cohort."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skqm.utils._missing import Standardizer
from skqm.utils._parallel import slices

COLUMNS = (
    *("world_likelihood", "cohort_mean", "cohort_std", "cohort_top_mean", "cohort_top_std"),
    *("cohort_z_mean", "cohort_z_std", "claim_mean", "claim_std"),
    *("z_norm", "t_norm", "s_norm", "zt_norm"),
)
_WORLD_WEIGHT = 0.5  # the world likelihood tells of the speaker as well as of the quality
_NEIGHBORS = 0.1  # the kernel widens until it covers this share of the cohort
_POOLING = 0.5  # of a model's variance comes from the cohort's mean variance
_MIN_TOP = 5
_TINY_VARIANCE = 1e-12
_BLOCK = 256


@dataclass(frozen=True)
class CohortScores:
    """Cohort recordings' scores against the clients' models and then the cohort's own."""

    scores: np.ndarray
    qualities: np.ndarray
    standardize: Standardizer
    n_clients: int
    top_share: float
    bandwidth: float
    top_moments: np.ndarray

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        qualities: np.ndarray,
        owners: np.ndarray,
        n_clients: int,
        top_share: float,
        bandwidth: float,
    ) -> Self:
        """`owners` gives each recording's place among the cohort's models, or -1."""
        spoken = ~np.isnan(scores).any(axis=1)
        if spoken.sum() < 2:
            raise ValueError("Fewer than two of the cohort's recordings hold speech.")
        scores, qualities, owners = scores[spoken].astype(float), qualities[spoken], owners[spoken]
        # A speaker's score on their own model is no impostor's; their nearest rival's stands in.
        own, rivals = (
            owners[:, None] == np.arange(scores.shape[1] - n_clients),
            scores[:, n_clients:],
        )
        np.copyto(rivals, np.where(own, -np.inf, rivals).max(axis=1, keepdims=True), where=own)
        standardize = Standardizer.fit(qualities)
        top_moments = _moments(_best(scores.T, top_share))
        return cls(
            scores.T.copy(),
            standardize(qualities),
            standardize,
            n_clients,
            top_share,
            bandwidth,
            top_moments,
        )

    def describe(
        self,
        score: np.ndarray,
        claims: np.ndarray,
        recordings: np.ndarray,
        against_cohort: np.ndarray,
        quality: np.ndarray,
    ) -> np.ndarray:
        """Return `COLUMNS` for trials. The last two arguments have one row a recording."""
        order = recordings.argsort(kind="stable")
        claim, rivals = np.empty((2, len(score))), np.empty((2, len(quality)))
        for block in slices(len(quality), _BLOCK):
            trials = order[
                slice(*np.searchsorted(recordings, [block.start, block.stop], sorter=order))
            ]
            models, places = np.unique(claims[trials], return_inverse=True)
            means, spreads = self._similar_moments(quality[block], models)
            cells = recordings[trials] - block.start, places
            claim[:, trials] = means[cells], spreads[cells]
            rivals[:, block] = _moments(
                (against_cohort[block] - means[:, len(models) :]) / spreads[:, len(models) :]
            )
        claim[:, np.isnan(score)] = np.nan
        cohort, top = (
            _moments(each)[:, recordings]
            for each in (against_cohort, _best(against_cohort, self.top_share))
        )
        z_norm = _normalize(score, claim)
        s_norm = (_normalize(score, top) + _normalize(score, self.top_moments[:, claims])) / 2
        norms = z_norm, _normalize(score, cohort), s_norm, _normalize(z_norm, rivals[:, recordings])
        return np.column_stack(
            [quality[recordings, 0], *cohort, *top, *rivals[:, recordings], *claim, *norms]
        )

    def _similar_moments(
        self, quality: np.ndarray, models: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each model's mean and spread on cohort recordings like each given recording.

        The columns are `models`, then the cohort's own.
        """
        gaps = self.standardize(quality)[:, None] - self.qualities
        gaps[..., 0] *= _WORLD_WEIGHT if gaps.shape[2] > 1 else 1
        distances = np.vecdot(gaps, gaps)
        reach = np.sort(distances, axis=1)[:, [max(1, int(_NEIGHBORS * len(self.qualities)))]]
        weights = np.exp(-distances / (2 * reach.clip(self.bandwidth**2)))
        weights /= weights.sum(axis=1, keepdims=True)
        scores = np.concatenate([self.scores[models], self.scores[self.n_clients :]]).T
        means = weights @ scores
        variances = weights @ scores**2 - means**2
        pooled = variances[:, len(models) :].mean(axis=1, keepdims=True)
        return means, np.sqrt(((1 - _POOLING) * variances + _POOLING * pooled).clip(_TINY_VARIANCE))


def _best(scores: np.ndarray, share: float) -> np.ndarray:
    return np.sort(scores, axis=1)[:, -max(_MIN_TOP, round(share * scores.shape[1])) :]


def _moments(scores: np.ndarray) -> np.ndarray:
    return np.array([scores.mean(axis=1), np.sqrt(scores.var(axis=1).clip(_TINY_VARIANCE))])


def _normalize(score: np.ndarray, moments: np.ndarray) -> np.ndarray:
    return (score - moments[0]) / moments[1]
