"""Nakasone and Beck's confidence."""

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit

from skqm.confidence._base import ConfidenceEstimator
from skqm.evidence._base import Evidence
from skqm.evidence._scaling import winsorized

_MAX_POINTS = 20_000


class LogisticConfidence(ConfidenceEstimator):
    """A sigmoid of the score, taken on the side of the decision (reliability paper, eqs. 1-2).

    One Gaussian models the clients' scores and one the impostors'. With equal priors they give
    the posterior of a client, and a sigmoid is fitted to it by least squares at the training
    scores. The confidence is the sigmoid for an accept, and one minus it for a reject.

    Parameters
    ----------
    threshold : float or {"eer", "min_hter"}, default="eer"
        The base decision accepts where `score >= threshold`.
    min_confidence : float, default=0.5
        A decision is `reliable` from this confidence on.
    score_column, greater_is_better, pos_label
        As for `ScoreThreshold`.

    Attributes
    ----------
    threshold_ : float
    intercept_, slope_ : float
        The betas of eq. 2.

    Examples
    --------
    >>> model = LogisticConfidence().fit([[-3.0], [-1.0], [1.0], [3.0]], [0, 0, 1, 1])
    >>> model.score_samples([[-0.5], [0.0], [0.5]]).round(2)
    array([0.88, 0.5 , 0.88])
    """

    def _fit_measure(self, evidence: Evidence, is_client: np.ndarray, accepted: np.ndarray) -> None:
        score = winsorized(evidence.score, is_client)
        center, scale = score.mean(), score.std() or 1.0
        score = (score - center) / scale
        means = np.array([score[is_client].mean(), score[~is_client].mean()])
        variances = np.array([score[is_client].var(), score[~is_client].var()]).clip(1e-4)
        points = np.sort(score)[:: len(score) // _MAX_POINTS + 1]
        log_densities = -0.5 * ((points[:, None] - means) ** 2 / variances + np.log(variances))
        posterior = expit(log_densities[:, 0] - log_densities[:, 1])
        start = (means[0] - means[1]) / variances.mean() * np.array([-means.mean(), 1])
        intercept, slope = least_squares(
            lambda betas: expit(betas[0] + betas[1] * points) - posterior, start
        ).x
        self.intercept_ = intercept - slope * center / scale
        self.slope_ = slope / scale * self._orientation

    def _strength(self, evidence: Evidence, accepted: np.ndarray) -> np.ndarray:
        log_odds = self.intercept_ + self.slope_ * self._orientation * evidence.score
        return np.where(accepted, log_odds, -log_odds)
