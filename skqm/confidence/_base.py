"""What every confidence measure shares."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from skqm.evidence._base import Evidence, EvidenceClassifier
from skqm.metrics._roc import Roc
from skqm.metrics._thresholds import fit_threshold
from skqm.utils._params import check_fraction, output_names

_EDGE = 1e-6  # keeps calibrated chances inside (1/2, 1)


class ConfidenceEstimator(TransformerMixin, EvidenceClassifier):
    """Judge the decision `score >= threshold`, and never change it.

    A subclass writes `_fit_measure` and `_strength`. The strength is any number that, on each
    side of the threshold, rises with the confidence; `_confidence` maps it to [0, 1], by
    default as log odds.
    """

    def __init__(
        self,
        threshold: float | str = "eer",
        *,
        min_confidence: float = 0.5,
        score_column: str | int | None = None,
        greater_is_better: bool = True,
        pos_label: Any = None,
    ) -> None:
        self.threshold = threshold
        self.min_confidence = min_confidence
        self.score_column = score_column
        self.greater_is_better = greater_is_better
        self.pos_label = pos_label

    @abstractmethod
    def _fit_measure(self, evidence: Evidence, is_client: np.ndarray, accepted: np.ndarray) -> None:
        """Learn the measure from trials and the base decisions on them."""

    @abstractmethod
    def _strength(self, evidence: Evidence, accepted: np.ndarray) -> np.ndarray:
        """Return how strongly the evidence backs each base decision."""

    def _confidence(self, strength: np.ndarray, accepted: np.ndarray) -> np.ndarray:
        return expit(strength)

    def _fit(self, evidence: Evidence, is_client: np.ndarray) -> np.ndarray:
        check_fraction(self.min_confidence, "min_confidence", closed=True)
        self.threshold_ = fit_threshold(
            self.threshold, evidence.score, is_client, self.greater_is_better
        )
        accepted = self._accepts(evidence)
        self._fit_measure(evidence, is_client, accepted)
        strength, n_clients = self._strength(evidence, accepted), np.count_nonzero(is_client)
        weights = {True: 1 / n_clients, False: 1 / (len(is_client) - n_clients)}
        self._calibration = {
            side: _isotonic(
                strength[(accepted == side) & (is_client == side)],
                strength[(accepted == side) & (is_client != side)],
                weights[side] / weights[not side],
            )
            for side in (True, False)
        }
        return -logit(self._calibration[False][1])

    def _accepts(self, evidence: Evidence) -> np.ndarray:
        return evidence.score >= self.threshold_ * self._orientation

    def _margin(self, evidence: Evidence) -> np.ndarray:
        accepted = self._accepts(evidence)
        strength, margin = self._strength(evidence, accepted), np.empty(len(accepted))
        for side, (edges, chances) in self._calibration.items():
            log_odds = logit(chances) if side else -logit(chances)
            margin[accepted == side] = log_odds[
                np.searchsorted(edges, strength[accepted == side], "right")
            ]
        return margin

    def _judge(self, evidence: Evidence) -> np.ndarray:
        accepted = self._accepts(evidence)
        return np.column_stack(
            [accepted, self._confidence(self._strength(evidence, accepted), accepted)]
        )

    def score_samples(self, X: Any) -> np.ndarray:
        """Return the confidence in each decision, in [0, 1]; it is 0 for a NaN score."""
        return self._per_trial(self._judge, X, [0.0, 0.0])[:, 1]

    def transform(self, X: Any) -> np.ndarray:
        """Return the columns `decision` (1 accepts), `confidence` and `reliable` (1 or 0)."""
        accepted, confidence = self._per_trial(self._judge, X, [0.0, np.nan]).T
        return np.column_stack(
            [accepted, np.nan_to_num(confidence), confidence >= self.min_confidence]
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        check_is_fitted(self)
        return output_names(self, ["decision", "confidence", "reliable"], input_features)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # the decision rests on the score alone
        return tags


def _isotonic(right: np.ndarray, wrong: np.ndarray, weight: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the edges of steps in strength, and the chance of being right on each step."""
    if not len(right) or not len(wrong):
        return np.empty(0), np.array([1 - _EDGE if len(right) else 0.5 + _EDGE])
    hull = Roc.of(right, wrong).hull()
    rights = weight * np.diff(hull.false_rejects)
    chances = rights / (rights + np.diff(hull.correct_rejects))
    return hull.thresholds[1:-1], chances.clip(0.5 + _EDGE, 1 - _EDGE)
