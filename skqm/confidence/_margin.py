"""Poh and Bengio's confidence."""

import numpy as np

from skqm.confidence._base import ConfidenceEstimator
from skqm.confidence._outcomes import Outcomes
from skqm.evidence._columns import Evidence


class MarginConfidence(ConfidenceEstimator):
    """The gap between the two error rates at the score (reliability paper, eq. 5).

    The confidence is `|FAR - FRR|` on the training trials, with the trial's own score as their
    threshold. It is 0 at the point of equal errors, and 1 beyond all training scores.

    The parameters are those of `LogisticConfidence`.

    Attributes
    ----------
    threshold_ : float

    Examples
    --------
    >>> model = MarginConfidence().fit([[0.0], [2.0], [1.0], [3.0]], [0, 0, 1, 1])
    >>> model.score_samples([[1.5], [2.5], [9.0]])
    array([0. , 0.5, 1. ])
    """

    def _fit_measure(self, outcomes: Outcomes) -> None:
        self._clients, self._impostors = outcomes.clients.scores(), outcomes.impostors.scores()

    def _strength(self, evidence: Evidence, accepted: np.ndarray) -> np.ndarray:
        order = evidence.score.argsort()  # sorted look-ups stay in the cache
        score, margin = evidence.score[order], np.empty(len(order))
        false_accepts = 1 - self._impostors.share_below(score)
        margin[order] = np.abs(false_accepts - self._clients.share_below(score))
        return margin

    def _confidence(self, strength: np.ndarray, accepted: np.ndarray) -> np.ndarray:
        return strength
