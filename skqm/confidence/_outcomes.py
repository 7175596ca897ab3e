"""Densities of evidence given the outcome of the base decision."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logit

from skqm.confidence._mixture import Mixture
from skqm.evidence._columns import Evidence
from skqm.evidence._scaling import fences
from skqm.evidence._trials import Trials, joined
from skqm.metrics._error_rates import OUTCOMES
from skqm.utils._distribution import Distribution
from skqm.utils._params import check_fraction, check_option

RIGHT, WRONG = (0, 1), (2, 3)  # indices into OUTCOMES
_MAX_ROWS = 4000  # an outcome; more would hardly move a small mixture
_GRID = 512
_VARIANCE_FLOOR = 1e-4  # against each column's variance over all trials


@dataclass(frozen=True)
class Outcomes:
    """Training trials by class, and in `groups` by outcome, in the order of `OUTCOMES`."""

    clients: Trials
    impostors: Trials
    threshold: float
    groups: tuple[Trials, ...]

    @classmethod
    def of(cls, clients: Trials, impostors: Trials, threshold: float) -> Self:
        """Group trials by what a threshold on their score makes of them."""
        false_rejects, correct_accepts = clients.split(threshold)
        correct_rejects, false_accepts = impostors.split(threshold)
        groups = correct_accepts, correct_rejects, false_accepts, false_rejects
        return cls(clients, impostors, threshold, groups)

    def side(self, accepted: bool) -> tuple[Trials, ...]:
        """Return the right and the wrong decisions among accepted or among rejected trials."""
        return self.groups[not accepted :: 2]

    def share(self, kinds: Sequence[int]) -> float:
        """Return the share of some outcomes, kept half a trial away from 0 and 1."""
        total = self.clients.total + self.impostors.total
        count = sum(self.groups[kind].total for kind in kinds)
        return float(np.clip(count, 0.5, total - 0.5) / total)

    def warn_if_rare(self, fallback: str) -> None:
        """Warn if an outcome has too few trials to be modeled."""
        if rare := [
            name for name, each in zip(OUTCOMES, self.groups, strict=True) if each.total < 2
        ]:
            warnings.warn(
                f"The training trials hold fewer than two of: {', '.join(rare)}. {fallback} "
                "Add trials, or check the threshold.",
                stacklevel=5,
            )

    @cached_property
    def samples(self) -> list[Trials]:
        """Of each outcome, a few thousand trials that stand for it."""
        return [group.thinned(_MAX_ROWS) for group in self.groups]

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest score, apart from far outliers."""
        ends = np.concatenate([each.values[[0, -1]] for each in (self.clients, self.impostors)])
        low, high = np.clip([ends.min(), ends.max()], *fences(self.clients, self.impostors))
        return low, high

    def scores(self, evidence: Evidence) -> np.ndarray:
        """Return the column of scores, held within `bounds`."""
        return evidence.scores.clip(*self.bounds)

    def weighted(self, kinds: Sequence[int], balanced: bool) -> tuple[Evidence, np.ndarray]:
        """Return the sampled trials of some outcomes, which weigh the same if `balanced`.

        The weights sum to the number of equally weighted trials that would tell as much.
        """
        samples = [self.samples[kind] for kind in kinds]
        evidence, weights = joined(samples)
        totals = np.array([sample.total for sample in samples if sample])
        if not len(totals):
            return evidence, weights
        shares = np.full(len(totals), 1 / len(totals)) if balanced else totals / totals.sum()
        n_effective = 1 / (shares**2 / totals.clip(max=_MAX_ROWS)).sum()
        sizes = [len(sample) for sample in samples if sample]
        return evidence, weights * n_effective * np.repeat(shares / totals, sizes)

    def density(
        self,
        values_of: Callable[[Evidence], np.ndarray],
        kinds: Sequence[int],
        n_components: int,
        *,
        balanced: bool = True,
        floor: float = _VARIANCE_FLOOR,
    ) -> Mixture | None:
        """Model some columns among some outcomes; None if they hold under two trials."""
        if sum(self.groups[kind].total for kind in kinds) < 2:
            return None
        rng = np.random.default_rng(0)
        (evidence, weights), (everything, counts) = (
            self.weighted(kinds, balanced),
            joined(self.samples),
        )
        overall = values_of(everything)
        chosen, overall = (
            _fill_gaps(each, overall, rng) for each in (values_of(evidence), overall)
        )
        # On rounded values, a Gaussian must also be wider than the steps between them.
        steps = [
            np.median(np.diff(np.unique(column))) if np.ptp(column) else 1.0 for column in overall.T
        ]
        variances = [Distribution(column, counts).moments()[1] for column in overall.T]
        narrowest = np.maximum(np.sqrt(floor * np.array(variances)), np.divide(steps, 2))
        return Mixture.fit(chosen, weights, n_components, narrowest)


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
        cls, right: Mixture | None, wrong: Mixture | None, outcomes: Outcomes, accepted: bool
    ) -> Self:
        """Pair two densities. An absent one is a narrow Gaussian at the threshold."""
        low, high = outcomes.bounds
        threshold = float(np.clip(outcomes.threshold, low, high))
        evidence, weights = joined(outcomes.samples)
        _, variance = Distribution(evidence.score, weights).moments(low, high)
        narrow = Mixture(
            np.ones(1), np.array([[threshold]]), np.array([[[(variance or 1.0) / 100]]])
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
