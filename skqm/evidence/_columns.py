"""Which columns of a table of evidence hold scores."""

from numbers import Integral
from typing import Any

import numpy as np

NORMALIZED_SCORES = ("z_norm", "t_norm", "s_norm", "zt_norm")


def is_named(column: Any, name: str) -> bool:
    """Whether a column has this name, with or without a ColumnTransformer's prefix."""
    return str(column).rsplit("__", 1)[-1] == name


def score_positions(score_column: Any, names: Any, n_columns: int) -> list[int]:
    """Find the score columns of a table whose `names` may be None."""
    names = [] if names is None else list(names)
    if score_column is None:
        found = [place for place, name in enumerate(names) if is_named(name, "score")]
        if len(found) > 1:
            raise ValueError(
                f"Several columns look like the score, {[names[p] for p in found]}; set "
                "score_column."
            )
        return found or [0]
    positions = []
    for column in (
        score_column if isinstance(score_column, list | tuple | np.ndarray) else [score_column]
    ):
        if isinstance(column, Integral) and -n_columns <= int(column) < n_columns:
            positions.append(int(column) % n_columns)
        elif column in names:
            positions.append(names.index(column))
        else:
            raise ValueError(
                f"score_column={column!r} is not among the columns of X: "
                f"{names or f'{n_columns}, unnamed'}."
            )
    if not positions or len(set(positions)) < len(positions):
        raise ValueError(f"score_column={score_column!r} must name one or more columns, each once.")
    return positions
