"""The base of every estimator that judges trials from a table of evidence."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils import Tags, assert_all_finite, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from skqm.evidence._columns import NORMALIZED_SCORES, is_named, score_positions
from skqm.metrics import half_total_error_rate
from skqm.utils._labels import binary_labels, client_label

_TIE = 1e-9  # a margin that survives the sigmoid


class Evidence(NamedTuple):
    """Trials' scores, turned so that higher favors the client, and their other columns."""

    scores: np.ndarray
    quality: np.ndarray

    @property
    def score(self) -> np.ndarray:
        return self.scores[:, 0]

    def rows(self, selection: Any) -> Self:
        return type(self)(self.scores[selection], self.quality[selection])


class EvidenceClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Keep the contracts on labels, score columns and NaN in one place.

    A subclass writes `_fit` and `_margin`, and sees only trials that have a score.
    """

    score_column: Any
    greater_is_better: bool
    pos_label: Any
    _fuses_scores = False

    @abstractmethod
    def _fit(self, evidence: Evidence, is_client: np.ndarray) -> np.ndarray:
        """Learn from the trials, and return their margins."""

    @abstractmethod
    def _margin(self, evidence: Evidence) -> np.ndarray:
        """Return a number for each trial that is at least 0 exactly where it is accepted."""

    def _log_odds(self, margin: np.ndarray) -> np.ndarray:
        return margin

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Learn from trials.

        Parameters
        ----------
        X : array-like of shape (n_trials, n_columns)
            A score and any quality columns. Trials with a NaN score are left out; a NaN in
            another column is a missing value.
        y : array-like of shape (n_trials,)
            The truth: client or impostor.

        Returns
        -------
        self
        """
        table = self._table(X, reset=True)
        is_client = self._learn_labels(y)
        check_consistent_length(table, is_client)
        names = getattr(self, "feature_names_in_", None)
        self.score_positions_ = score_positions(self.score_column, names, table.shape[1])
        if len(self.score_positions_) > 1 and not self._fuses_scores:
            raise ValueError(
                f"{type(self).__name__} takes one score, not score_column={self.score_column!r}. "
                "QualityCalibrator fuses several."
            )
        evidence, scored = self._split(table)
        is_client = is_client[scored]
        if is_client.all() or not is_client.any():
            raise ValueError(
                "Without the trials whose score is NaN, both classes are no longer there."
            )
        if (
            evidence.scores[is_client].mean(axis=0) < evidence.scores[~is_client].mean(axis=0)
        ).any():
            warnings.warn(
                f"Clients (label {self.client_label_!r}) score worse than impostors on average. "
                "Check greater_is_better (False for distances), pos_label and score_column.",
                stacklevel=2,
            )
        self.lowest_margin_ = min(float(self._fit(evidence, is_client).min()), -_TIE)
        return self

    def _learn_labels(self, y: Any) -> np.ndarray:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y[:: max(1, len(y) // 1000)])  # a sample shows the type
        self.classes_ = binary_labels(y)
        self.client_label_ = client_label(self.classes_, self.pos_label)
        return y == self.client_label_

    def _table(self, X: Any, *, reset: bool = False) -> np.ndarray:
        if not reset:
            check_is_fitted(self, "lowest_margin_")
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")

    def _split(self, table: np.ndarray) -> tuple[Evidence, Any]:
        """Return the evidence of the trials that have a score, and an index of those trials."""
        scores = table[:, self.score_positions_] * self._orientation
        missing = np.isnan(scores).any(axis=1)
        scored = ~missing if missing.any() else slice(None)
        quality = np.delete(table, self.score_positions_, axis=1)
        if not self.greater_is_better:
            quality[:, self._normalized_scores()] *= -1
        return Evidence(scores, quality).rows(scored), scored

    def _quality_names(self) -> np.ndarray:
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        return np.delete(names, self.score_positions_)

    def _normalized_scores(self) -> np.ndarray:
        """Flag the other columns that rise with the score, and so must never count against it."""
        return np.array(
            [
                any(is_named(column, name) for name in NORMALIZED_SCORES)
                for column in self._quality_names()
            ],
            bool,
        )

    def _per_trial(self, function: Any, X: Any, unscored: Any) -> np.ndarray:
        """Apply a function of evidence; trials without a score get `unscored`."""
        table = self._table(X)
        evidence, scored = self._split(table)
        values = np.full((len(table), *np.shape(unscored)), unscored)
        if len(evidence.scores):
            values[scored] = function(evidence)
        return values

    def _client_margin(self, X: Any) -> np.ndarray:
        margin = self._per_trial(self._margin, X, np.nan)
        margin[margin == 0] = np.finfo(float).tiny
        return np.nan_to_num(margin, nan=max(self.lowest_margin_, np.finfo(float).min))

    @property
    def _orientation(self) -> int:
        return 1 if self.greater_is_better else -1

    @property
    def _client_sign(self) -> int:
        return 1 if self.classes_[1] == self.client_label_ else -1

    def decision_function(self, X: Any) -> np.ndarray:
        """Return a margin that is positive exactly where `predict` gives `classes_[1]`.

        A trial with a NaN score gets that of the most firmly rejected training trial.
        """
        return self._client_margin(X) * self._client_sign

    def predict(self, X: Any) -> np.ndarray:
        """Decide between client and impostor; a NaN score is always rejected."""
        is_second_class = self.decision_function(X) > 0
        return self.classes_[is_second_class.astype(int)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities that follow `classes_` and agree with `predict`."""
        margin = self.decision_function(X)
        log_odds = np.copysign(np.abs(self._log_odds(margin)).clip(_TIE), margin)
        return expit(np.column_stack([-log_odds, log_odds]))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return 1 - HTER, which weighs clients and impostors the same."""
        if sample_weight is not None:
            return balanced_accuracy_score(y, self.predict(X), sample_weight=sample_weight)
        return 1 - half_total_error_rate(column_or_1d(y), self.predict(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags
