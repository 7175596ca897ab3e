"""The base of every estimator that listens to recordings."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import chain
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import validate_data
from tqdm import tqdm

from skqm.audio._frames import Frames
from skqm.audio._recordings import (
    as_cells,
    distinct_cells,
    load_recording,
    object_column,
    recording_name,
    with_absolute_path,
)
from skqm.utils._parallel import map_chunks, slices
from skqm.utils._params import check_option, forget_columns, output_names

_CHUNK = 32
_MANY_SAMPLES, _MAX_CHANNELS = 1000, 8


class NoSpeechWarning(UserWarning):
    """Some recordings held no speech, and gave NaN."""


class BadRecordingWarning(UserWarning):
    """Some recordings could not be read, and gave NaN, as `on_error="nan"` allows."""


class RecordingTransformer(TransformerMixin, BaseEstimator, ABC):
    """Analyze each distinct recording once, as a stream. Nothing is learned in `fit`."""

    def __init__(
        self,
        *,
        sample_rate: int = 16000,
        channel: int | None = None,
        on_error: str = "raise",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.sample_rate = sample_rate
        self.channel = channel
        self.on_error = on_error
        self.n_jobs = n_jobs
        self.verbose = verbose

    @abstractmethod
    def _columns(self) -> Sequence[str]:
        """Name the output's columns."""

    @abstractmethod
    def _analyze(self, frames: Frames) -> Sequence[Any]:
        """Return one recording's row: for each column a number, a matrix or NaN."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and the form of `X`; no audio is read.

        Parameters
        ----------
        X : collection of paths or 1-D arrays, or array of shape (n_recordings, n_samples)
        y : ignored

        Returns
        -------
        self
        """
        self._check_params()
        self._recordings(X, reset=True)
        self.n_features_out_ = len(self._columns())
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Analyze recordings.

        Parameters
        ----------
        X : collection of paths or 1-D arrays, or array of shape (n_recordings, n_samples)

        Returns
        -------
        ndarray of shape (n_recordings, n_columns)
            NaN where a recording holds no speech.
        """
        self._check_params()
        recordings = self._recordings(X, reset=False)
        first, inverse = distinct_cells(recordings)
        table = np.full((len(first), len(self._columns())), np.nan, object)
        failures, blank = [], []
        for place, result in enumerate(self._analyze_all(recordings[first], first)):
            if isinstance(result, str):
                failures.append(result)
                continue
            table[place] = object_column(result)
            if any(np.ndim(value) == 0 and np.isnan(value) for value in result):
                blank.append(recording_name(recordings[first[place]], first[place]))
        _warn(failures, blank)
        has_matrices = any(isinstance(cell, np.ndarray) for cell in table[:, 0])
        return (table if has_matrices else table.astype(float))[inverse]

    def _analyze_all(self, recordings: np.ndarray, rows: np.ndarray) -> Iterable[Sequence[Any]]:
        n_jobs = effective_n_jobs(self.n_jobs) if len(rows) > 1 else 1
        if n_jobs > 1:  # a reused worker is still in the folder where it started
            recordings = object_column([with_absolute_path(each) for each in recordings])
        size = min(_CHUNK, math.ceil(len(rows) / n_jobs))
        chunks = ((recordings[part], rows[part]) for part in slices(len(rows), size))
        results = chain.from_iterable(map_chunks(self._analyze_chunk, chunks, n_jobs, "processes"))
        return tqdm(results, type(self).__name__, len(rows), leave=False, disable=not self.verbose)

    def _analyze_chunk(self, recordings: np.ndarray, rows: np.ndarray) -> list[Sequence[Any]]:
        """Return each recording's row, or the reason why it could not be read."""
        results: list[Sequence[Any]] = []
        for recording, row in zip(recordings, rows, strict=True):
            name = recording_name(recording, row)
            try:
                signal = load_recording(
                    recording, self.sample_rate, channel=self.channel, name=name
                )
            except (OSError, ValueError) as error:
                if self.on_error == "raise":
                    raise
                results.append(str(error))
                continue
            frames = Frames(signal, self.sample_rate)
            results.append(
                [np.nan] * len(self._columns()) if frames.is_blank else self._analyze(frames)
            )
        return results

    def _check_params(self) -> None:
        check_scalar(self.sample_rate, "sample_rate", Integral, min_val=4000, max_val=384000)
        check_option(self.on_error, "on_error", ["raise", "nan"])

    def _recordings(self, X: Any, *, reset: bool) -> np.ndarray:
        cells = as_cells(X)
        if cells is None:
            shape = np.shape(X) if isinstance(X, np.ndarray) else ()
            if shape and shape[0] > _MANY_SAMPLES and np.prod(shape[1:]) <= _MAX_CHANNELS:
                raise ValueError(
                    f"X of shape {shape} looks like a single recording, but each row counts as "
                    "one. Pass [signal], with one channel."
                )
            signals = validate_data(self, X, reset=reset, ensure_all_finite=False)
            if reset and self.on_error == "raise":  # fit must refuse NaN, as any estimator's does
                for row, signal in enumerate(signals):
                    load_recording(signal, self.sample_rate, name=recording_name(signal, row))
            return object_column(signals)
        if reset:
            forget_columns(self)
        return cells

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output's columns."""
        return output_names(self, self._columns(), input_features)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def _warn(failures: list[str], blank: list[str]) -> None:
    if failures:
        heading = f"{len(failures)} recording(s) could not be read and gave NaN:"
        warnings.warn("\n".join([heading, *failures]), BadRecordingWarning, stacklevel=4)
    if blank:
        names = ", ".join(blank[:5]) + (", ..." if len(blank) > 5 else "")
        message = f"No speech was found in {len(blank)} recording(s), which gave NaN: {names}"
        warnings.warn(message, NoSpeechWarning, stacklevel=4)
