"""Small Gaussian mixtures over weighted trials, with missing values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skqm.utils._missing import missing_patterns
from skqm.utils._parallel import slices

_ROWS_PER_PARAMETER = 5
_PRIOR_ROWS = 1.0
_N_PASSES = 30
_BLOCK = 1 << 14


@dataclass(frozen=True)
class Mixture:
    """A mixture of Gaussians with full covariances."""

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    @classmethod
    def fit(
        cls, values: np.ndarray, weights: np.ndarray, n_components: int, scale: np.ndarray
    ) -> Self:
        """Run EM from slices of equal weight along the main axis; few rows get fewer Gaussians.

        The weights count rows, and `scale` is the least standard deviation in each column.
        """
        n_rows, n_columns = values.shape
        n_effective = weights.sum()
        n_components = int(
            np.clip(n_effective / (_ROWS_PER_PARAMETER * (n_columns + 1)), 1, n_components)
        )
        single = cls._maximize(values, weights[None], scale, prior=np.zeros(n_columns))
        if n_components == 1 or not n_columns:
            return single
        _, axes = np.linalg.eigh(single.covariances[0] / np.outer(scale, scale))
        order = np.argsort(values / scale @ axes[:, -1], kind="stable")
        posteriors = np.zeros((n_components, n_rows))
        shares = (weights[order].cumsum() - weights[order] / 2) / n_effective
        posteriors[(shares * n_components).astype(int), order] = 1
        for _ in range(_N_PASSES):
            mixture = cls._maximize(
                values, posteriors * weights, scale, single.covariances[0].diagonal()
            )
            joint = mixture._log_joint(values, np.ones(n_columns, bool))
            posteriors = np.exp(joint - _log_sum(joint))
        return mixture

    @classmethod
    def _maximize(
        cls, values: np.ndarray, weights: np.ndarray, scale: np.ndarray, prior: np.ndarray
    ) -> Self:
        """A made-up row with the `prior` variances keeps a Gaussian from collapsing."""
        weights = weights + 1e-300
        counts = weights.sum(axis=1)
        means = weights @ values / counts[:, None]
        deviations = values - means[:, None]
        scatter = (deviations * weights[..., None]).transpose(0, 2, 1) @ deviations
        covariances = (scatter + _PRIOR_ROWS * np.diag(prior)) / (
            counts + _PRIOR_ROWS * prior.any()
        )[:, None, None]
        # Raise only the directions that fall below the floor, so that others stay exact.
        variances, axes = np.linalg.eigh(covariances / np.outer(scale, scale))
        lift = (axes * (1 - variances).clip(0)[:, None]) @ axes.transpose(0, 2, 1)
        return cls(counts / counts.sum(), means, covariances + lift * np.outer(scale, scale))

    def log_density(self, values: np.ndarray) -> np.ndarray:
        """Return the log density of each row, with its NaN columns marginalized out."""
        densities = np.zeros(len(values))
        for block in slices(len(values), _BLOCK):
            for rows, known in missing_patterns(values[block]):
                densities[block][rows] = _log_sum(self._log_joint(values[block][rows], known))
        return densities

    def _log_joint(self, values: np.ndarray, known: np.ndarray) -> np.ndarray:
        factors = np.linalg.cholesky(self.covariances[:, known][:, :, known])
        whitened = np.linalg.inv(factors) @ (values.T[known] - self.means[:, known, None])
        log_volumes = np.log(factors.diagonal(axis1=1, axis2=2) * np.sqrt(2 * np.pi)).sum(axis=1)
        return (np.log(self.weights) - log_volumes)[:, None] - 0.5 * np.einsum(
            "kdn,kdn->kn", whitened, whitened
        )


def _log_sum(joint: np.ndarray) -> np.ndarray:
    largest = joint.max(axis=0)
    return largest + np.log(np.exp(joint - largest).sum(axis=0))
