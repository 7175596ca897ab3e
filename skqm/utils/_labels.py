"""The one place that says which label is the client."""

import os
import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

CLIENT_WORDS = frozenset(
    {"client", "target", "tgt", "tar", "genuine", "true", "match", "mated", "accept", "same"}
)
IMPOSTOR_WORDS = frozenset(
    {"impostor", "imposter", "imp", "nontarget", "nontgt", "non", "false", "nonmatch", "nomatch"}
    | {"mismatch", "nonmated", "reject", "different", "diff"}
)


def plain_name(name: Any) -> str:
    """Return a name without regard to letter case and to how words are joined."""
    return re.sub(r"[\s_-]+", "", str(name).lower())


def client_label(labels: ArrayLike, pos_label: Any = None) -> Any:
    """Return the one of two distinct labels that marks clients.

    It is `pos_label`, else the label that a known word points to, else the greater number.
    """
    pair = sorted(np.asarray(labels).tolist())
    if pos_label is not None:
        if pos_label not in pair:
            raise ValueError(f"pos_label={pos_label!r} is not one of the labels {pair}.")
        return pos_label
    if (client := _self_evident_client(pair)) is None:
        raise ValueError(
            f"The labels {pair} do not say which marks the clients. Name it with pos_label."
        )
    return client


def stated_client(y: Any, labels: np.ndarray, pos_label: Any) -> Any:
    """Return an estimator's client label, or None if only the scores can tell.

    That is so for unknown words, and for an array of the codes 0 and 1. scikit-learn passes those
    to estimators in place of any labels, in sorted order, which makes "client" the 0.
    """
    pair = labels.tolist()
    if pos_label not in pair and may_be_codes(y, labels):
        return None
    return _self_evident_client(pair) if pos_label is None else client_label(labels, pos_label)


def may_be_codes(y: Any, labels: np.ndarray) -> bool:
    """Whether `y` looks like what scikit-learn makes of two labels when it encodes them."""
    return isinstance(y, np.ndarray) and y.dtype == np.intp and labels.tolist() == [0, 1]


def _self_evident_client(pair: list[Any]) -> Any:
    if not isinstance(pair[0], str | bytes):
        return pair[1]
    words = [os.fsdecode(label) for label in pair]
    numbers = pd.to_numeric(pd.Series(words, dtype=object), errors="coerce").to_numpy(float)
    if not np.isnan(numbers).any():
        return pair[numbers.argmax()]
    first, second = (
        (word in CLIENT_WORDS) - (word in IMPOSTOR_WORDS) for word in map(plain_name, words)
    )
    return None if first == second else pair[second > first]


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
