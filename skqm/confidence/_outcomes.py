"""Densities of evidence given the outcome of the base decision."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from skqm.confidence._mixture import Mixture
from skqm.metrics._error_rates import OUTCOMES
from skqm.utils._params import check_fraction, check_option

RIGHT, WRONG = (0, 1), (2, 3)  # places in OUTCOMES
_MAX_ROWS = 4000  # an outcome; more would hardly move a small mixture
_GRID = 512
_VARIANCE_FLOOR = 1e-4  # against each column's variance over all trials


def warn_of_rare_outcomes(outcome: np.ndarray, fallback: str) -> None:
    """Warn if an outcome has too few trials to be modeled."""
    if rare := [
        name
        for name, count in zip(OUTCOMES, np.bincount(outcome, minlength=4), strict=True)
        if count < 2
    ]:
        warnings.warn(
            f"The training trials hold fewer than two of: {', '.join(rare)}. {fallback} "
            "Add trials, or check the threshold.",
            stacklevel=5,
        )


def outcome_density(
    values: np.ndarray,
    outcome: np.ndarray,
    kinds: tuple[int, ...],
    n_components: int,
    *,
    balanced: bool = True,
    floor: float = _VARIANCE_FLOOR,
) -> Mixture | None:
    """Model the rows of some outcomes, which weigh the same if `balanced`; None if under two."""
    rng = np.random.default_rng(0)
    groups = [rows for kind in kinds if len(rows := np.flatnonzero(outcome == kind))]
    if sum(map(len, groups)) < 2:
        return None
    most = _MAX_ROWS if n_components > 1 or values.shape[1] > 1 else len(values)
    samples = [
        rng.choice(rows, most, replace=False) if len(rows) > most else rows for rows in groups
    ]
    weights = [
        np.full(len(sample), (1 if balanced else len(rows)) / len(sample))
        for rows, sample in zip(groups, samples, strict=True)
    ]
    chosen = _fill_gaps(values[np.concatenate(samples)], values, rng)
    overall = np.vstack([_fill_gaps(values[:: len(values) // _MAX_ROWS + 1], values, rng), chosen])
    # On rounded values, a Gaussian must also be wider than the steps between them.
    steps = [
        np.median(np.diff(np.unique(column))) if np.ptp(column) else 1.0 for column in overall.T
    ]
    narrowest = np.maximum(np.sqrt(floor) * overall.std(axis=0), np.divide(steps, 2))
    return Mixture.fit(chosen, np.concatenate(weights), n_components, narrowest)


def _fill_gaps(rows: np.ndarray, everything: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Fill each gap with a known value of its column, from the same rows if they have any."""
    filled = rows.copy()
    for index in np.flatnonzero(np.isnan(rows).any(axis=0)):
        gaps = np.isnan(rows[:, index])
        pool = everything[:, index] if gaps.all() else rows[:, index]
        filled[gaps, index] = rng.choice(pool[~np.isnan(pool)], gaps.sum())
    return filled


@dataclass(frozen=True)
class ScoreRatio:
    """The log density of a score among right decisions, less that among wrong ones, on one side.

    Beyond the training scores two Gaussian tails would decide, so the ratio there is the highest
    that the side reaches within them.
    """

    right: Mixture
    wrong: Mixture
    bounds: tuple[float, float]
    accepted: bool
    beyond: float

    @classmethod
    def fit(
        cls,
        right: Mixture | None,
        wrong: Mixture | None,
        score: np.ndarray,
        threshold: float,
        accepted: bool,
    ) -> Self:
        """Pair two densities. An absent one is a narrow Gaussian at the threshold."""
        low, high = float(score.min()), float(score.max())
        threshold = float(np.clip(threshold, low, high))
        narrow = Mixture(
            np.ones(1), np.array([[threshold]]), np.array([[[(score.var() or 1.0) / 100]]])
        )
        right, wrong = right or narrow, wrong or narrow
        grid = np.linspace(threshold, high if accepted else low, _GRID)[:, None]
        return cls(
            right,
            wrong,
            (low, high),
            accepted,
            (right.log_density(grid) - wrong.log_density(grid)).max(),
        )

    def __call__(self, score: np.ndarray) -> np.ndarray:
        inside = score.clip(*self.bounds)[:, None]
        ratio = self.right.log_density(inside) - self.wrong.log_density(inside)
        ratio[score > self.bounds[1] if self.accepted else score < self.bounds[0]] = self.beyond
        return ratio


def score_ratios(
    ratios: dict[bool, ScoreRatio], score: np.ndarray, accepted: np.ndarray
) -> np.ndarray:
    """Apply to each score the ratio of its side."""
    values = np.empty(len(score))
    for side, ratio in ratios.items():
        values[accepted == side] = ratio(score[accepted == side])
    return values


def prior_log_odds(prior: float | str, learned: float, name: str) -> float:
    """Return the log odds of a prior that is a probability, "uniform" or "learned"."""
    if isinstance(prior, str):
        check_option(prior, name, ["uniform", "learned"])
        return float(logit(learned)) if prior == "learned" else 0.0
    return float(logit(check_fraction(prior, name)))


def learned_rate(flags: np.ndarray) -> float:
    """Return the share of True, kept half a trial away from 0 and 1."""
    return float(np.clip(np.count_nonzero(flags), 0.5, len(flags) - 0.5) / len(flags))
