"""Collections of recordings, in whatever container they come."""

import os
import reprlib
from dataclasses import replace
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skqm.audio._read import Segment, as_signal, read_audio

FILE_TYPES = (str, os.PathLike, Segment)


def as_cells(X: Any) -> np.ndarray | None:
    """Return one object a row, or None if `X` is a table of numbers, or nothing we know."""
    if isinstance(X, FILE_TYPES):
        raise TypeError(f"X must be a collection of recordings; put {str(X)!r} in a list.")
    if isinstance(X, list | tuple):
        if all(isinstance(row, list | tuple) and len(row) == 1 for row in X):
            return as_cells(object_column([row[0] for row in X]))
        X = object_column(X)
    elif sparse.issparse(X):
        return None
    table = np.asarray(X)
    if table.ndim == 0 or table.size == 0 or table.dtype.kind not in "OUT":
        return None
    if table.ndim == 3:
        return object_column(table)
    if not any(
        isinstance(cell, (*FILE_TYPES, np.ndarray, list, tuple, bytes)) for cell in table.flat
    ):
        return None
    if table.ndim == 2 and table.shape[1] != 1:
        raise ValueError(
            f"X has {table.shape[1]} columns; select the one that holds the recordings."
        )
    return table.astype(object, copy=False).ravel()


def object_column(items: Any) -> np.ndarray:
    """Return a 1-D object array, even of arrays that NumPy could stack."""
    return np.fromiter(items, object, len(items))


def distinct_cells(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each distinct recording, and each row's place among those.

    Files are the same by name, and arrays by identity.
    """
    # Rows mostly share their objects, so names are compared only among distinct objects.
    by_identity, _ = pd.factorize(np.fromiter(map(id, cells), np.uint64, len(cells)))
    first = _first_rows(by_identity)
    keys = [cell if isinstance(cell, FILE_TYPES) else id(cell) for cell in cells[first]]
    by_name, _ = pd.factorize(object_column(keys))
    return first[_first_rows(by_name)], by_name[by_identity]


def _first_rows(codes: np.ndarray) -> np.ndarray:
    """Codes count up in order of appearance, so each is new where the running maximum rises."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def load_recording(
    recording: Any, sample_rate: int, *, channel: int | None = None, name: str = "recording"
) -> np.ndarray:
    """Return the signal of a file or an array; `name` stands for an array in errors."""
    if isinstance(recording, FILE_TYPES):
        return read_audio(recording, sample_rate, channel=channel)
    is_pair = isinstance(recording, tuple) and len(recording) == 2  # as soundfile.read returns
    if recording is None or is_pair or isinstance(recording, Number | bytes):
        raise ValueError(
            f"{name} must be a path or a 1-D array of samples, not {reprlib.repr(recording)}."
        )
    return as_signal(recording, name)


def with_absolute_path(recording: Any) -> Any:
    """Return a recording that means the same from any working folder."""
    if isinstance(recording, Segment):
        return replace(recording, path=Path(recording.path).absolute())
    return Path(recording).absolute() if isinstance(recording, str | os.PathLike) else recording


def recording_name(recording: Any, row: int) -> str:
    """Name a recording in a message."""
    return str(recording) if isinstance(recording, FILE_TYPES) else f"the recording in row {row}"
