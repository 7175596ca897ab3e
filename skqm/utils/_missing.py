"""Quality columns with gaps, outliers and any scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from skqm.utils._distribution import Distribution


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


def known_values(column: np.ndarray, weights: np.ndarray) -> Distribution:
    """Return a weighted column without its gaps."""
    known = ~np.isnan(column)
    return Distribution(column[known], weights[known])


def column_quantiles(values: np.ndarray, weights: np.ndarray, shares: list[float]) -> np.ndarray:
    """Return a row of weighted quantiles for each share; 0 for a column that is all gaps."""
    quantiles = np.zeros((len(shares), values.shape[1]))
    for index, column in enumerate(values.T):
        if known := known_values(column, weights):
            quantiles[:, index] = known.quantile(shares)
    return quantiles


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
    def fit(cls, values: np.ndarray, weights: np.ndarray | None = None, tail: float = 0.0) -> Self:
        """Learn from rows; a share `tail` at each end of a column counts as outliers."""
        weights = np.ones(len(values)) if weights is None else weights
        bounds = column_quantiles(values, weights, [tail, 1 - tail])
        shares = weights[:, None] * ~np.isnan(values)
        shares /= shares.sum(axis=0).clip(np.finfo(float).tiny)
        values = values.clip(*bounds)
        center = np.nansum(shares * values, axis=0)
        deviations = np.nan_to_num(values - center)
        spread = np.sqrt((shares * deviations**2).sum(axis=0))
        scale = np.where(bounds[1] > bounds[0], spread, np.inf)
        standard = deviations / scale
        return cls(bounds, center, scale, standard.T * weights @ standard / weights.sum())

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
