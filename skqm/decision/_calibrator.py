"""Likelihood ratios from scores and quality."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from skqm.evidence._base import Evidence, EvidenceClassifier
from skqm.evidence._ratio_model import RatioModel
from skqm.metrics import bayes_threshold
from skqm.utils._missing import column_range


class QualityCalibrator(EvidenceClassifier):
    """Turn evidence into a calibrated likelihood ratio, and that into a decision.

    With scores `s` and quality `q` brought to unit scale, the natural-log ratio is
    `exp(b @ q) * (w @ s + v @ q + c)`. Quality moves both the slope and the offset, and since no
    `w` is negative, a higher score never lowers the ratio. The normalized scores of
    `CohortEvidence` are recognized by name and count among `s`. So do
    monotone warps of the score, which serve where it is skewed or saturates.

    Each quality weight gets its own penalty, set from the data, so useless columns drop out and
    200 client trials are enough. Quality is held to its training range, and a missing value is
    predicted from the other quality columns. No scaler is needed.

    Parameters
    ----------
    client_prior : float, default=0.5
    false_reject_cost, false_accept_cost : float, default=1.0
        With the prior, these set the decision's threshold. They leave `score_samples` alone, and
        `set_params` changes them on a fitted model.
    regularization : float, default=2.0
        The squared z-score that a quality weight needs in order to stay. Raise it to lean on the
        scores, as when the trials will hold conditions that training lacks.
    score_column : str, int or list of them, optional
        A list fuses several verifiers. By default, as for `ScoreThreshold`.
    greater_is_better, pos_label
        As for `ScoreThreshold`.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    client_label_ : label

    Notes
    -----
    `predict_proba` is the posterior under the prior, tilted by the costs if they differ, so that
    it agrees with `predict`.

    Examples
    --------
    >>> from skqm.datasets import load_trials
    >>> trials = load_trials("three_conditions")
    >>> evidence = trials.loc[:, "score":]
    >>> model = QualityCalibrator().fit(evidence, trials["is_client"])
    >>> trials["is_client"][:2].tolist(), (model.score_samples(evidence[:2]) > 0).tolist()
    ([True, False], [True, False])
    """

    _fuses_scores = True

    def __init__(
        self,
        *,
        client_prior: float = 0.5,
        false_reject_cost: float = 1.0,
        false_accept_cost: float = 1.0,
        regularization: float = 2.0,
        score_column: str | int | Sequence[str | int] | None = None,
        greater_is_better: bool = True,
        pos_label: Any = None,
    ) -> None:
        self.client_prior = client_prior
        self.false_reject_cost = false_reject_cost
        self.false_accept_cost = false_accept_cost
        self.regularization = regularization
        self.score_column = score_column
        self.greater_is_better = greater_is_better
        self.pos_label = pos_label

    @property
    def decision_threshold(self) -> float:
        """The log likelihood ratio from which a claim is accepted."""
        return bayes_threshold(self.client_prior, self.false_reject_cost, self.false_accept_cost)

    def _fit(self, evidence: Evidence, is_client: np.ndarray) -> np.ndarray:
        check_scalar(
            self.regularization, "regularization", Real, min_val=0, include_boundaries="neither"
        )
        self._model = RatioModel.fit(
            evidence, is_client, self._normalized_scores(), self.regularization
        )
        self._range = column_range(evidence.quality)
        return self._margin(evidence)

    def _margin(self, evidence: Evidence) -> np.ndarray:
        return self._log_ratios(evidence) - self.decision_threshold

    def _log_ratios(self, evidence: Evidence) -> np.ndarray:
        return self._model(evidence)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return natural-log likelihood ratios, client over impostor; NaN for a NaN score."""
        return self._per_trial(self._log_ratios, X, np.nan)

    def out_of_range(self, X: Any) -> np.ndarray:
        """Flag the trials with a quality value outside the range seen in training.

        Nothing has validated their ratios.
        """
        quality = np.delete(self._table(X), self.score_positions_, axis=1)
        outside = (quality < self._range[0]) | (quality > self._range[1])
        return outside[:, ~self._normalized_scores()].any(axis=1)
