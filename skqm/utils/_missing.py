"""Quality columns with gaps, outliers and any scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd


def missing_patterns(values: np.ndarray) -> Iterator[tuple[Any, np.ndarray]]:
    """Yield an index of the rows that lack the same columns, and the columns that they have."""
    known = ~np.isnan(values)
    if known.all():
        yield slice(None), np.ones(values.shape[1], bool)
        return
    packed = pd.DataFrame(np.packbits(known, axis=1))
    for rows in packed.groupby(list(packed)).indices.values():
        yield rows, known[rows[0]]


def column_range(values: np.ndarray) -> np.ndarray:
    """Return each column's lowest and highest known value, as two rows; NaN if it has none."""
    return np.array([np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)])


@dataclass(frozen=True)
class Standardizer:
    """Bring columns to unit scale, hold them to the training range, and fill their gaps.

    A gap gets the value that the row's other columns predict, so a model with large opposite
    weights on related columns is not thrown off. Constant columns become 0.
    """

    bounds: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    correlations: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, tail: float = 0.0) -> Self:
        """Learn from rows; a share `tail` at each end of a column counts as outliers."""
        table = pd.DataFrame(values)
        bounds = table.quantile([tail, 1 - tail]).fillna(0).to_numpy()
        table = pd.DataFrame(values.clip(*bounds))
        center = table.mean().fillna(0).to_numpy()
        scale = np.where(bounds[1] > bounds[0], table.std(ddof=0), np.inf)
        standard = np.nan_to_num((table.to_numpy() - center) / scale)
        return cls(bounds, center, scale, standard.T @ standard / len(values))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        standard = values.clip(*self.bounds)
        standard -= self.center
        standard /= self.scale
        for rows, known in missing_patterns(standard):
            if not known.all():
                among = self.correlations[np.ix_(known, known)] + 1e-3 * np.eye(known.sum())
                weights = np.linalg.solve(among, self.correlations[np.ix_(known, ~known)])
                standard[np.ix_(rows, ~known)] = standard[np.ix_(rows, known)] @ weights
        return standard

    def fill(self, values: np.ndarray) -> np.ndarray:
        """Fill the gaps, and leave everything else as it is."""
        scale = np.where(np.isfinite(self.scale), self.scale, 0)
        return np.where(np.isnan(values), self.center + self(values) * scale, values)
