"""From (claim, recording) rows to scores."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_consistent_length

from skqm.audio._recordings import as_cells, distinct_cells, object_column
from skqm.audio._transformer import RecordingTransformer
from skqm.utils._params import output_names
from skqm.utils._pipelines import final_input, unwrap
from skqm.verification._base import Verifier


class VerificationScore(TransformerMixin, BaseEstimator):
    """Turn `(claim, recording)` rows into a `score` column.

    Each recording is analyzed once and scored only against the speakers that it claims to be.
    Nothing is learned in `fit`.

    Parameters
    ----------
    verifier : FrozenEstimator
        A fitted verifier, or a fitted Pipeline that ends in one. Freezing keeps cross-validation
        from cloning it into an unfitted one.

    Examples
    --------
    >>> from sklearn.frozen import FrozenEstimator
    >>> from sklearn.pipeline import make_pipeline
    >>> from skqm import MFCC, GMMUBMVerifier
    >>> from skqm.datasets import make_speakers
    >>> corpus = make_speakers(4, 6, random_state=0)
    >>> verifier = make_pipeline(MFCC(), GMMUBMVerifier(8))
    >>> verifier = verifier.fit(corpus["recording"][1:], corpus["speaker"][1:])
    >>> trials = [("s000", corpus["recording"][0]), ("s001", corpus["recording"][0])]
    >>> client, impostor = VerificationScore(FrozenEstimator(verifier)).transform(trials)[:, 0]
    >>> bool(client > impostor)
    True
    """

    def __init__(self, verifier: Any) -> None:
        self.verifier = verifier

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check that the verifier is fitted and knows every claim."""
        fitted_verifier(self.verifier)._places(claims_and_recordings(X)[0])
        self.n_features_in_ = 2
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Score trials.

        Parameters
        ----------
        X : table of shape (n_trials, 2)
            The claimed speaker, then the recording. Columns named `claim` and `recording` may
            stand in any order, among others.

        Returns
        -------
        ndarray of shape (n_trials, 1)
            NaN where the recording holds no speech.
        """
        claims, recordings = claims_and_recordings(X)
        verifier = fitted_verifier(self.verifier)
        places, (first, inverse) = verifier._places(claims), distinct_cells(recordings)
        matrices = verifier._matrices(features_of(self.verifier, recordings[first]))
        return verifier._score_pairs(matrices, inverse, places).astype(float)[:, None]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return `["score"]`."""
        return output_names(self, ["score"], None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string = True
        return tags


def score_pairs(
    verifier: Any, enrollments: Any, tests: Any, *, quality: Any = None
) -> pd.DataFrame:
    """Score pairs of recordings, as VoxCeleb lists them.

    Each distinct enrollment recording becomes a model of its own; `verifier` is left unchanged.

    Parameters
    ----------
    verifier : estimator
        A fitted verifier, or a fitted Pipeline that ends in one. Only its world model is used.
    enrollments, tests : collections of shape (n_trials,)
        The two recordings of each trial.
    quality : transformer, optional
        Such as `SpeechQuality()`. Each of its columns is added for both sides, as `enroll_<name>`
        and `test_<name>`.

    Returns
    -------
    DataFrame
        The evidence. `score` is NaN if either side holds no speech.

    Examples
    --------
    >>> from skqm import CosineVerifier
    >>> verifier = CosineVerifier(center=False).fit([[1.0, 0.0]], ["anyone"])
    >>> score_pairs(verifier, [[1.0, 0.0]], [[3.0, 4.0]])["score"].tolist()
    [0.6]
    """
    check_consistent_length(enrollments, tests)
    both = np.concatenate([_cells(enrollments), _cells(tests)])
    first, inverse = distinct_cells(both)
    enrolled, tested = inverse.reshape(2, -1)
    scorer = fitted_verifier(verifier)
    matrices = scorer._matrices(features_of(verifier, both[first]))
    scored = np.array([len(matrix) > 0 for matrix in matrices])[enrolled]
    scores = np.full(len(enrolled), np.nan)
    if scored.any():
        rows, places = np.unique(enrolled[scored], return_inverse=True)
        scorer = scorer._with_models(scorer._models([matrices[[row]] for row in rows]))
        scores[scored] = scorer._score_pairs(matrices, tested[scored], places)
    evidence = pd.DataFrame(
        {"score": scores}, index=tests.index if isinstance(tests, pd.Series) else None
    )
    if quality is not None:
        measures = clone(quality).set_output(transform="pandas").fit_transform(both[first])
        for side, rows in (("enroll", enrolled), ("test", tested)):
            evidence[[f"{side}_{name}" for name in measures]] = measures.to_numpy()[rows]
    return evidence


def fitted_verifier(estimator: Any) -> Verifier:
    """Return the verifier at the end of `estimator`, which must be fitted."""
    _, verifier = unwrap(estimator)
    if not isinstance(verifier, Verifier):
        raise TypeError(
            f"verifier must end in a verifier such as GMMUBMVerifier, not in {verifier!r}."
        )
    if not verifier.__sklearn_is_fitted__():
        raise NotFittedError(
            "The verifier is not fitted. Fit it, then pass FrozenEstimator(verifier): pipelines "
            "and cross-validation clone a bare estimator, which drops what it has learned."
        )
    return verifier


def features_of(verifier: Any, recordings: np.ndarray) -> Any:
    """Run recordings through the verifier's front end."""
    on_embeddings = unwrap(verifier)[0] and audio_front_end(verifier) is None
    return final_input(verifier, np.stack(list(recordings)) if on_embeddings else recordings)[1]


def audio_front_end(verifier: Any) -> Any:
    """Return the verifier's first step if it takes audio, and None if it takes embeddings."""
    for first in unwrap(verifier)[0][:1]:
        if isinstance(first, RecordingTransformer) or getattr(first, "n_features_in_", 1) == 1:
            return first
    return None


def claims_and_recordings(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the two columns of a table of trials."""
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, dtype=object)
    if {"claim", "recording"} <= set(table.columns):
        claims, recordings = table["claim"], table["recording"]
    elif table.shape[1] == 2:
        claims, recordings = table.iloc[:, 0], table.iloc[:, 1]
    else:
        raise ValueError(
            f"X must have the two columns (claim, recording), but has shape {table.shape}."
        )
    if not len(table):
        raise ValueError("X holds no trial.")
    return claims.to_numpy(object), recordings.to_numpy(object)


def _cells(recordings: Any) -> np.ndarray:
    cells = as_cells(recordings)
    return object_column(np.asarray(recordings)) if cells is None else cells
