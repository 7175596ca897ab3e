"""Nakasone and Beck's confidence."""

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit

from skqm.confidence._base import ConfidenceEstimator
from skqm.confidence._outcomes import Outcomes
from skqm.evidence._columns import Evidence
from skqm.evidence._trials import joined
from skqm.utils._distribution import Distribution

_MAX_POINTS = 5000  # of each class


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

    def _fit_measure(self, outcomes: Outcomes) -> None:
        classes = outcomes.clients, outcomes.impostors
        evidence, weights = joined([each.thinned(_MAX_POINTS) for each in classes])
        center, variance = Distribution(evidence.score, weights).moments(*outcomes.bounds)
        scale = np.sqrt(variance) or 1.0
        means, variances = np.transpose([each.moments(*outcomes.bounds) for each in classes])
        means, variances = (means - center) / scale, (variances / scale**2).clip(1e-4)
        points, emphasis = (outcomes.scores(evidence)[:, 0] - center) / scale, np.sqrt(weights)
        log_densities = -0.5 * ((points[:, None] - means) ** 2 / variances + np.log(variances))
        posterior = expit(log_densities[:, 0] - log_densities[:, 1])
        start = (means[0] - means[1]) / variances.mean() * np.array([-means.mean(), 1])
        intercept, slope = least_squares(
            lambda betas: emphasis * (expit(betas[0] + betas[1] * points) - posterior), start
        ).x
        self.intercept_ = intercept - slope * center / scale
        self.slope_ = slope / scale * self._orientation

    def _strength(self, evidence: Evidence, accepted: np.ndarray) -> np.ndarray:
        log_odds = self.intercept_ + self.slope_ * self._orientation * evidence.score
        return np.where(accepted, log_odds, -log_odds)
