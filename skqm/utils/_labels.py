"""The one place that says which label is the client."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

CLIENT_WORDS = frozenset({"client", "target", "genuine", "true"})
IMPOSTOR_WORDS = frozenset({"impostor", "imposter", "nontarget", "non-target", "false"})


def client_label(labels: ArrayLike, pos_label: Any = None) -> Any:
    """Return the one of two distinct labels that marks clients.

    It is `pos_label`, else the label that a known word points to, else the greater one.
    """
    pair = sorted(np.asarray(labels).tolist())
    if pos_label is not None:
        if pos_label not in pair:
            raise ValueError(f"pos_label={pos_label!r} is not one of the labels {pair}.")
        return pos_label
    lesser, greater = (str(label).strip().lower() for label in pair)
    return pair[0] if lesser in CLIENT_WORDS or greater in IMPOSTOR_WORDS else pair[1]


def binary_labels(y: ArrayLike, name: str = "y") -> np.ndarray:
    """Return the two labels of `y`, sorted."""
    y = np.asarray(y)
    if y.ndim != 1:
        raise ValueError(f"{name} must hold one label a trial, but has shape {y.shape}.")
    labels = np.array([False, True]) if y.dtype == bool and y.any() != y.all() else pd.unique(y)
    if pd.isna(labels).any():
        raise ValueError(f"{name} has missing labels; drop those trials.")
    if len(labels) < 2:
        found = f"only one class, {labels.tolist()[0]!r}" if len(labels) else "no trial"
        raise ValueError(f"{name} holds {found}; both client and impostor trials are needed.")
    if len(labels) > 2:
        raise ValueError(
            f"Only binary classification is supported. {name} must say client or impostor, "
            f"but holds {len(labels)} labels, such as {labels[:3].tolist()}."
        )
    return np.sort(labels).astype(y.dtype)


def client_mask(y: ArrayLike, pos_label: Any = None, name: str = "y_true") -> np.ndarray:
    """Return True for the client trials of `y`."""
    y = np.asarray(y)
    return y == client_label(binary_labels(y, name), pos_label)
