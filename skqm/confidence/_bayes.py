"""Gish and Schmidt's confidences."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, ndtr
from sklearn.utils import check_array, check_scalar

from skqm.confidence._base import ConfidenceEstimator
from skqm.confidence._mixture import Mixture
from skqm.confidence._outcomes import (
    RIGHT,
    WRONG,
    Outcomes,
    ScoreRatio,
    prior_log_odds,
    score_ratios,
)
from skqm.evidence._columns import Evidence


class BayesConfidence(ConfidenceEstimator):
    """The posterior of a right decision, given the score (reliability paper, eq. 4).

    The default is the form that section 5.3.1 proposes: the scores of right decisions, and those
    of wrong ones, are each a mixture in which clients and impostors weigh the same.
    `balanced=False` is the form as printed, one Gaussian each over the pooled trials. Impostors
    then dominate, and most correct accepts are distrusted.

    Parameters
    ----------
    threshold : float or {"eer", "min_hter"}, default="eer"
    balanced : bool, default=True
    n_components : int, default=1
        Gaussians for each of the four outcomes or, if not `balanced`, for each of the two pools.
    reliability_prior : float or {"uniform", "learned"}, default="uniform"
        The prior of a right decision.
    min_confidence, score_column, greater_is_better, pos_label
        As for `LogisticConfidence`.

    Attributes
    ----------
    threshold_ : float

    Examples
    --------
    >>> from skqm.datasets import load_trials
    >>> trials = load_trials("three_conditions")
    >>> model = BayesConfidence().fit(trials[["score"]], trials["is_client"])
    >>> model.set_output(transform="pandas").transform(trials[["score"]]).columns.tolist()
    ['decision', 'confidence', 'reliable']
    """

    def __init__(
        self,
        threshold: float | str = "eer",
        *,
        balanced: bool = True,
        n_components: int = 1,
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
        self.balanced = balanced
        self.n_components = n_components
        self.reliability_prior = reliability_prior

    def _fit_measure(self, outcomes: Outcomes) -> None:
        check_scalar(self.n_components, "n_components", Integral, min_val=1)
        outcomes.warn_if_rare("The other outcomes, or scores at the threshold, stand in.")
        right, wrong = (self._density(outcomes, kinds) for kinds in (RIGHT, WRONG))
        self._ratios = {
            side: ScoreRatio.fit(right, wrong, outcomes, side) for side in (True, False)
        }
        self._right_rate = outcomes.share(RIGHT)
        self._confidence(np.empty(0), np.empty(0, bool))  # refuses a bad prior now

    def _density(self, outcomes: Outcomes, kinds: tuple[int, ...]) -> Mixture | None:
        if not self.balanced:
            return outcomes.density(outcomes.scores, kinds, self.n_components, balanced=False)
        densities = (outcomes.density(outcomes.scores, [kind], self.n_components) for kind in kinds)
        parts = [density for density in densities if density]
        if not parts:
            return None
        return Mixture(
            np.concatenate([part.weights / len(parts) for part in parts]),
            np.concatenate([part.means for part in parts]),
            np.concatenate([part.covariances for part in parts]),
        )

    def _strength(self, evidence: Evidence, accepted: np.ndarray) -> np.ndarray:
        return score_ratios(self._ratios, evidence.score, accepted)

    def _confidence(self, strength: np.ndarray, accepted: np.ndarray) -> np.ndarray:
        return expit(
            strength + prior_log_odds(self.reliability_prior, self._right_rate, "reliability_prior")
        )


def significance_confidence(scores: ArrayLike, wrong_scores: ArrayLike) -> np.ndarray:
    """Return the chance that a wrong identification scores lower (reliability paper, eq. 3).

    This is for identification only. In verification, right decisions lie on both sides of the
    errors, and a one-sided tail calls every correct reject doubtful.

    Parameters
    ----------
    scores : array-like of shape (n_recordings,)
        The top candidate's score for each recording. NaN gives 0.
    wrong_scores : array-like of shape (n_errors,)
        The top scores of identifications known to be wrong, which one Gaussian models.

    Returns
    -------
    ndarray of shape (n_recordings,)

    Examples
    --------
    >>> significance_confidence([0.0, 1.0], wrong_scores=[-1.0, 1.0]).round(3)
    array([0.5  , 0.841])
    """
    wrong = check_array(
        wrong_scores, ensure_2d=False, ensure_min_samples=0, input_name="wrong_scores"
    )
    if len(np.unique(wrong)) < 2:
        raise ValueError("wrong_scores must hold at least two different scores.")
    return np.nan_to_num(ndtr((np.asarray(scores, float) - wrong.mean()) / wrong.std()))
