"""What every verifier shares: enrollment, scores, identification."""

import copy
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from skqm.audio._recordings import distinct_cells
from skqm.utils._params import output_names
from skqm.verification._inputs import as_matrices, group_by_speaker, listed


class Verifier(ClassifierMixin, TransformerMixin, BaseEstimator, ABC):
    """The base of verifiers.

    A subclass sees each recording as a matrix of shape (n_vectors, n_dimensions), and each
    speaker as one row of `models_`. It writes `_fit_world`, `_models` and `_score`.
    """

    models_: np.ndarray
    classes_: np.ndarray
    takes_matrices_: bool
    n_dimensions_: int

    @abstractmethod
    def _fit_world(self, matrices: np.ndarray) -> None:
        """Learn what all speakers have in common."""

    @abstractmethod
    def _models(self, speakers: list[np.ndarray]) -> np.ndarray:
        """Return one model for each speaker's recordings."""

    @abstractmethod
    def _score(self, matrices: np.ndarray, wanted: list[np.ndarray]) -> list[np.ndarray]:
        """Return each recording's scores against the models at its sorted `wanted` places."""

    @abstractmethod
    def _world_likelihood(self, matrix: np.ndarray) -> float:
        """Return how typical a recording is of the training data."""

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train the world model on all recordings, and enroll each speaker.

        Parameters
        ----------
        X : a front end's column, a list of matrices, or a table with one vector a recording
            Recordings without speech are left out.
        y : array-like of shape (n_recordings,)
            The speaker of each recording.

        Returns
        -------
        self
        """
        matrices = as_matrices(self, X, reset=True)
        speakers, groups = group_by_speaker(matrices, y)
        self._fit_world(np.concatenate(groups))
        self.classes_, self.models_ = speakers, self._models(groups)
        return self

    def enroll(self, X: Any, y: ArrayLike) -> Self:
        """Add speakers, leaving the world model and the other speakers as they are.

        The arguments are those of `fit`. To replace a speaker, `remove` them first.
        """
        speakers, groups = group_by_speaker(self._matrices(X), y)
        if len(known := speakers[pd.Index(speakers).isin(self.classes_)]):
            raise ValueError(
                f"Already enrolled: {listed(known)}. To replace a speaker, remove them first."
            )
        if len(self.classes_) and isinstance(speakers[0], str) != isinstance(self.classes_[0], str):
            raise TypeError(
                f"Speaker {listed(speakers[:1])} is not of the type of {listed(self.classes_[:1])}."
            )
        names = np.concatenate([self.classes_, speakers]) if len(self.classes_) else speakers
        order = names.argsort()
        self.classes_, self.models_ = (
            names[order],
            np.concatenate([self.models_, self._models(groups)])[order],
        )
        return self

    def remove(self, speakers: Any) -> Self:
        """Forget one speaker or several. The world model keeps what it learned from them."""
        places = self._places(np.atleast_1d(speakers))
        self.classes_ = np.delete(self.classes_, places)
        self.models_ = np.delete(self.models_, places, axis=0)
        return self

    def _with_models(self, models: np.ndarray) -> Self:
        """Return a verifier with the same world and other models, numbered from 0."""
        other = copy.copy(self)
        other.classes_, other.models_ = np.arange(len(models)), models
        return other

    def transform(self, X: Any) -> np.ndarray:
        """Score every recording against every speaker.

        Returns
        -------
        ndarray of shape (n_recordings, n_speakers)
            Columns follow `classes_`. A recording without speech gets NaN.
        """
        matrices = self._matrices(X)
        first, inverse = distinct_cells(matrices)
        return np.stack(
            self._scores(matrices[first], [np.arange(len(self.classes_))] * len(first))
        )[inverse]

    def score_trials(self, X: Any, claims: ArrayLike) -> np.ndarray:
        """Score each recording against the speaker it claims to be, and no other.

        Returns
        -------
        ndarray of shape (n_trials,)
            A recording without speech gets NaN.
        """
        matrices, places = self._matrices(X), self._places(column_or_1d(claims))
        check_consistent_length(matrices, places)
        first, inverse = distinct_cells(matrices)
        return self._score_pairs(matrices[first], inverse, places)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each recording's mean log-likelihood under the world model, or NaN."""
        return self._world_likelihoods(self._matrices(X))

    def _world_likelihoods(self, matrices: np.ndarray) -> np.ndarray:
        return np.array([self._world_likelihood(m) if len(m) else np.nan for m in matrices])

    def predict(self, X: Any) -> np.ndarray:
        """Identify the enrolled speaker with the highest score."""
        best = self._identification_scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the softmax of the scores. It ranks the speakers, but is not calibrated."""
        return softmax(self._identification_scores(X).astype(float), axis=1)

    def _identification_scores(self, X: Any) -> np.ndarray:
        scores = np.asarray(self.transform(X))
        if len(blank := np.flatnonzero(np.isnan(scores).any(axis=1))):
            raise ValueError(f"No speech to identify in row(s) {listed(blank)}; leave them out.")
        return scores

    def _score_pairs(
        self, matrices: np.ndarray, recordings: np.ndarray, places: np.ndarray
    ) -> np.ndarray:
        """Score the trials (matrices[recordings], models_[places]), each distinct one once."""
        pairs, inverse = np.unique(recordings * len(self.classes_) + places, return_inverse=True)
        recordings, places = np.divmod(pairs, len(self.classes_))
        wanted = np.split(places, np.searchsorted(recordings, np.arange(1, len(matrices))))
        return np.concatenate(self._scores(matrices, wanted))[inverse]

    def _scores(self, matrices: np.ndarray, wanted: list[np.ndarray]) -> list[np.ndarray]:
        spoken = [row for row, matrix in enumerate(matrices) if len(matrix) and len(wanted[row])]
        found = dict(
            zip(
                spoken,
                self._score(matrices[spoken], [wanted[row] for row in spoken]) if spoken else [],
                strict=True,
            )
        )
        return [
            found[row] if row in found else np.full(len(places), np.nan, np.float32)
            for row, places in enumerate(wanted)
        ]

    def _places(self, claims: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        places = pd.Index(self.classes_, dtype=object).get_indexer(claims.astype(object))
        if (places < 0).any():
            raise ValueError(
                f"Not enrolled: {listed(pd.unique(claims[places < 0]))}. "
                f"The enrolled speakers are {listed(self.classes_)}."
            )
        return places

    def _matrices(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return as_matrices(self, X, reset=False)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the enrolled speakers, which name the columns of `transform`."""
        check_is_fitted(self)
        return output_names(self, [str(speaker) for speaker in self.classes_], input_features)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "models_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
