"""Which columns of a table hold scores."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from skqm.utils._labels import plain_name

SCORE_SYNONYMS = ("scores", "llr", "similarity", "yscore")


def score_positions(score_column: Any, names: Sequence[Any], default: int = 0) -> list[int]:
    """Return the positions that `score_column` gives, else that of a known name, else `default`."""
    if score_column is None:
        return named_score(names) or [default]
    positions = column_positions(score_column, names, "score_column")
    if not positions:
        raise ValueError(f"score_column={score_column!r} must name one or more columns, each once.")
    return positions


def named_score(names: Sequence[Any]) -> list[int]:
    """Return the position of the column that is named as a score, if there is one."""
    # A ColumnTransformer puts its step's name and two underscores first.
    words = [plain_name(str(name).rsplit("__", 1)[-1]) for name in names]
    found = [position for position, word in enumerate(words) if word == "score"]
    if not found:
        found = [position for position, word in enumerate(words) if word in SCORE_SYNONYMS]
        found = [0] if 0 in found else found
    if len(found) > 1:
        raise ValueError(
            f"Several columns look like the score, {[names[p] for p in found]}; set score_column."
        )
    return found


def column_positions(columns: Any, names: Sequence[Any], parameter: str) -> list[int]:
    """Return the positions of one column or several, each given by name or by position."""
    names, positions = list(names), []
    for column in columns if isinstance(columns, list | tuple | np.ndarray) else [columns]:
        if isinstance(column, Integral) and -len(names) <= int(column) < len(names):
            positions.append(int(column) % len(names))
        elif column in names:
            positions.append(names.index(column))
        else:
            raise ValueError(f"{parameter}={column!r} is not among the columns of X: {names}.")
    if len(set(positions)) < len(positions):
        raise ValueError(f"{parameter}={columns!r} must name one or more columns, each once.")
    return positions
