"""The reliability paper's Bayesian network."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.utils import check_scalar

from skqm.confidence._base import ConfidenceEstimator
from skqm.confidence._outcomes import (
    RIGHT,
    WRONG,
    ScoreRatio,
    learned_rate,
    outcome_density,
    prior_log_odds,
    score_ratios,
    warn_of_rare_outcomes,
)
from skqm.evidence._base import Evidence
from skqm.evidence._scaling import winsorized
from skqm.metrics._error_rates import OUTCOMES, outcomes
from skqm.utils._missing import column_range
from skqm.utils._params import check_fraction


class BNReliability(ConfidenceEstimator):
    """The probability of a right decision, given score and quality (reliability paper, eq. 7).

    The network is `TID -> CID <- DR`, `TID, CID, DR -> Sc` and `DR -> QM`. The decision follows
    from the identity and its correctness, so inference is exact and in closed form. All quality
    columns form one node with full covariances, and missing ones are marginalized out. Quality is
    held to its training range, and a score beyond the training scores counts as the most reliable
    one on its side.

    Parameters
    ----------
    threshold : float or {"eer", "min_hter"}, default="eer"
    n_score_components : int, default=3
        Gaussians for the scores of each outcome. Small outcomes get fewer.
    n_quality_components : int, default=2
        Gaussians for the quality of right decisions, and of wrong ones.
    quality_floor : float, default=0.6
        No Gaussian of the quality has less than this share of the overall variance. Errors are
        few, and narrow Gaussians would learn spikes, such as the zeros of `clipping`.
    balanced : bool, default=True
        Weigh clients and impostors the same in the quality node. The paper pools them.
    client_prior, reliability_prior : float or {"uniform", "learned"}, default="uniform"
        The priors of a client and of a right decision. They are read at prediction, so
        `set_params` changes them on a fitted model.
    min_confidence, score_column, greater_is_better, pos_label
        As for `LogisticConfidence`.

    Attributes
    ----------
    threshold_ : float
    score_densities_ : dict
        For each outcome, a mixture with `weights`, `means` and `covariances`. Scores are negated
        if `greater_is_better` is False.
    quality_densities_ : dict
        The mixtures for "right" and "wrong" decisions, over the quality columns that vary.

    Examples
    --------
    >>> from skqm.datasets import load_trials
    >>> trials = load_trials("three_conditions")
    >>> evidence = trials[["score", "energy_snr"]]
    >>> model = BNReliability().fit(evidence, trials["is_client"])
    >>> cautious = model.score_samples(evidence)
    >>> trusting = model.set_params(reliability_prior=0.9).score_samples(evidence)
    >>> bool((trusting >= cautious).all())
    True
    """

    def __init__(
        self,
        threshold: float | str = "eer",
        *,
        n_score_components: int = 3,
        n_quality_components: int = 2,
        quality_floor: float = 0.6,
        balanced: bool = True,
        client_prior: float | str = "uniform",
        reliability_prior: float | str = "uniform",
        min_confidence: float = 0.5,
        score_column: str | int | None = None,
        greater_is_better: bool = True,
        pos_label: Any = None,
    ) -> None:
        super().__init__(
            threshold,
            min_confidence=min_confidence,
            score_column=score_column,
            greater_is_better=greater_is_better,
            pos_label=pos_label,
        )
        self.n_score_components = n_score_components
        self.n_quality_components = n_quality_components
        self.quality_floor = quality_floor
        self.balanced = balanced
        self.client_prior = client_prior
        self.reliability_prior = reliability_prior

    def _fit_measure(self, evidence: Evidence, is_client: np.ndarray, accepted: np.ndarray) -> None:
        for name in ("n_score_components", "n_quality_components"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        check_fraction(self.quality_floor, "quality_floor")
        outcome = outcomes(is_client, accepted)
        warn_of_rare_outcomes(outcome, "Scores at the threshold stand in for them.")
        self._client_rate, self._right_rate = (
            learned_rate(is_client),
            learned_rate(is_client == accepted),
        )
        self._prior_log_odds(accepted[:0])  # refuses a bad prior now

        score = winsorized(evidence.score, is_client)
        scores = [
            outcome_density(score[:, None], outcome, (kind,), self.n_score_components)
            for kind in range(4)
        ]
        threshold = self.threshold_ * self._orientation
        self._ratios = {
            side: ScoreRatio.fit(scores[right], scores[wrong], score, threshold, side)
            for side, right, wrong in zip((True, False), RIGHT, WRONG, strict=True)
        }
        accepts, rejects = self._ratios.values()
        self.score_densities_ = dict(
            zip(OUTCOMES, (accepts.right, rejects.right, accepts.wrong, rejects.wrong), strict=True)
        )

        self._bounds = column_range(evidence.quality)
        quality = self._usable(evidence.quality)
        densities = {
            name: outcome_density(
                quality,
                outcome,
                kinds,
                self.n_quality_components,
                balanced=self.balanced,
                floor=self.quality_floor,
            )
            for name, kinds in (("right", RIGHT), ("wrong", WRONG))
            if quality.size
        }
        self.quality_densities_: dict[str, Any] = densities if all(densities.values()) else {}

    def _usable(self, quality: np.ndarray) -> np.ndarray:
        return quality.clip(*self._bounds)[:, self._bounds[0] < self._bounds[1]]

    def _strength(self, evidence: Evidence, accepted: np.ndarray) -> np.ndarray:
        ratio = score_ratios(self._ratios, evidence.score, accepted)
        if densities := self.quality_densities_:
            quality = self._usable(evidence.quality)
            ratio += densities["right"].log_density(quality) - densities["wrong"].log_density(
                quality
            )
        return ratio

    def _prior_log_odds(self, accepted: np.ndarray) -> np.ndarray:
        client = prior_log_odds(self.client_prior, self._client_rate, "client_prior")
        right = prior_log_odds(self.reliability_prior, self._right_rate, "reliability_prior")
        return right + np.where(accepted, client, -client)

    def _confidence(self, strength: np.ndarray, accepted: np.ndarray) -> np.ndarray:
        return expit(strength + self._prior_log_odds(accepted))

    def client_posterior(self, X: Any) -> np.ndarray:
        """Return the network's own probability of a client, `P(TID = 1 | CID, Sc, QM)`.

        It can be fused over presentations with `fuse_posteriors` (section 5.3.2). A uniform
        `reliability_prior` holds half of all decisions to be wrong, so use "learned" where this
        is to decide. A NaN score gives 0.
        """
        accepted, confidence = self._per_trial(self._judge, X, [0.0, 1.0]).T
        return np.where(accepted, confidence, 1 - confidence)
