"""The arithmetic of a mixture of diagonal Gaussians, as matrix products on blocks of frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from skqm.utils._parallel import slices

_BLOCK_CELLS = 1 << 17  # frames x Gaussians; half a megabyte stays in the cache
_NEGLIGIBLE = -40.0  # exponents below this would only make slow, subnormal numbers


@dataclass(frozen=True)
class Gaussians:
    """A mixture whose log densities are `coefficients @ [1, x, x**2]`, with `x` centered.

    Centering on the mixture's mean keeps float32 accurate.
    """

    center: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def of(
        cls, weights: np.ndarray, means: np.ndarray, variances: np.ndarray, dtype: np.dtype
    ) -> Self:
        """Prepare a mixture for frames of the given precision."""
        center = (weights @ means).astype(dtype)
        means = means - center
        constant = np.log(weights) - 0.5 * (
            np.log(2 * np.pi * variances) + means**2 / variances
        ).sum(1)
        return cls(
            center, np.column_stack([constant, means / variances, -0.5 / variances]).astype(dtype)
        )

    def expand(self, frames: np.ndarray) -> np.ndarray:
        """Return `[1, x, x**2]` with one column a frame."""
        n_dimensions = len(self.center)
        terms = np.empty((1 + 2 * n_dimensions, len(frames)), self.center.dtype)
        terms[0] = 1
        linear = np.subtract(frames.T, self.center[:, None], out=terms[1 : 1 + n_dimensions])
        np.square(linear, out=terms[1 + n_dimensions :])
        return terms

    def blocks(
        self, frames: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """Yield each block's terms, densities (Gaussians x frames), their sums and log-likelihoods.

        A frame's densities are relative to its largest.
        """
        n_components = len(self.coefficients)
        ones = np.ones(n_components, self.center.dtype)
        for block in slices(len(frames), 16 * max(_BLOCK_CELLS // (16 * n_components), 16)):
            terms = self.expand(frames[block])
            densities = self.coefficients @ terms
            largest = densities.max(axis=0)
            densities -= largest
            np.exp(densities.clip(_NEGLIGIBLE, 0, out=densities), out=densities)
            sums = ones @ densities
            yield terms, densities, sums, largest + np.log(sums)

    def log_likelihoods(self, frames: np.ndarray) -> np.ndarray:
        """Return the log-likelihood of each frame."""
        return np.concatenate([block[-1] for block in self.blocks(frames)])

    def statistics(self, frames: np.ndarray) -> tuple[np.ndarray, float]:
        """Return each Gaussian's posterior sums of `[1, x, x**2]`, and the total log-likelihood."""
        totals, log_likelihood = np.zeros(self.coefficients.shape), 0.0
        for terms, densities, sums, log_likelihoods in self.blocks(frames):
            terms /= sums  # the smaller of the two factors takes the normalization
            totals += densities @ terms.T
            log_likelihood += log_likelihoods.sum(dtype=np.float64)
        return totals, log_likelihood
