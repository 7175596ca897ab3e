"""Poh and Bengio's confidence."""

import numpy as np

from skqm.confidence._base import ConfidenceEstimator
from skqm.evidence._base import Evidence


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

    def _fit_measure(self, evidence: Evidence, is_client: np.ndarray, accepted: np.ndarray) -> None:
        self._clients = np.sort(evidence.score[is_client])
        self._impostors = np.sort(evidence.score[~is_client])

    def _strength(self, evidence: Evidence, accepted: np.ndarray) -> np.ndarray:
        order = evidence.score.argsort()  # sorted look-ups stay in the cache
        score, margin = evidence.score[order], np.empty(len(order))
        false_rejects = np.searchsorted(self._clients, score) / len(self._clients)
        false_accepts = 1 - np.searchsorted(self._impostors, score) / len(self._impostors)
        margin[order] = np.abs(false_accepts - false_rejects)
        return margin

    def _confidence(self, strength: np.ndarray, accepted: np.ndarray) -> np.ndarray:
        return strength
