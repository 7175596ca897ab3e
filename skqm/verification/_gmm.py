"""A Gaussian mixture with diagonal covariances, for millions of frames."""

import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.cluster import kmeans_plusplus
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from skqm.utils._parallel import map_chunks, slices
from skqm.utils._validation import validate_data
from skqm.verification._gaussians import Gaussians

FLOAT_TYPES = [np.float64, np.float32]
_CHUNK = 1 << 15  # frames; fixed, so that sums do not depend on the number of jobs
_WARM_UP = ((30, 10), (120, 20), (400, 15))  # frames a Gaussian, and passes over them
_PRIOR_FRAMES = 10.0
_STARVED = 0.3  # of a fair share of the frames
_EMPTY = 1e-3  # frames


class DiagonalGMM(DensityMixin, BaseEstimator):
    """A Gaussian mixture with diagonal covariances, trained by blockwise EM.

    Memory does not grow with frames x Gaussians, and float32 or memory-mapped frames are not
    copied. Training starts from k-means++ seeds with cheap passes over growing random samples, so
    few passes over all frames remain. Names are those of scikit-learn's `GaussianMixture`.

    Parameters
    ----------
    n_components : int, default=1
    tol : float, default=1e-3
        EM stops when a pass gains less than this in mean log-likelihood.
    reg_covar : float, default=1e-6
        Added to every variance.
    variance_floor : float, default=1e-3
        No variance falls below this share of the data's variance in its dimension.
    max_iter : int, default=100
        The most passes over all frames.
    weights_init, means_init, precisions_init : array-like, optional
        A start, of shapes (n_components,) and twice (n_components, n_features). Giving the means
        skips the passes over samples.
    random_state : int, RandomState or None
    n_jobs : int, optional
        How many chunks of frames joblib works on at once. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
    means_, covariances_, precisions_, precisions_cholesky_ : ndarray of shape \
(n_components, n_features)
    converged_ : bool
    n_iter_ : int
    lower_bound_ : float
        The mean log-likelihood in the last pass.

    Examples
    --------
    >>> X = [[0.0], [0.2], [9.8], [10.0]]
    >>> sorted(DiagonalGMM(2, random_state=0).fit(X).means_.round(1).ravel().tolist())
    [0.1, 9.9]
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        variance_floor: float = 1e-3,
        max_iter: int = 100,
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.tol = tol
        self.reg_covar = reg_covar
        self.variance_floor = variance_floor
        self.max_iter = max_iter
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Train on frames of shape (n_frames, n_features); `y` is ignored."""
        for name in ("n_components", "max_iter"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name in ("tol", "reg_covar", "variance_floor"):
            check_scalar(getattr(self, name), name, Real, min_val=0)
        frames = validate_data(self, X, dtype=FLOAT_TYPES)
        if len(frames) < self.n_components:
            raise ValueError(
                f"n_components={self.n_components} needs as many frames, but X has "
                f"n_samples={len(frames)}."
            )
        self._start(frames, check_random_state(self.random_state))
        self.lower_bound_, self.n_iter_, self.converged_ = -np.inf, 0, False
        with tqdm(desc="EM", unit="pass", disable=not self.verbose, leave=False) as progress:
            while self.n_iter_ < self.max_iter and not self.converged_:
                previous, self.lower_bound_ = self.lower_bound_, self._improve(frames)
                self.converged_ = bool(abs(self.lower_bound_ - previous) < self.tol)
                self.n_iter_ += 1
                progress.update()
        if not self.converged_:
            message = f"EM did not converge in max_iter={self.max_iter} passes; raise it or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _start(self, frames: np.ndarray, rng: np.random.RandomState) -> None:
        generator = np.random.default_rng(rng.randint(2**31))

        def sample(size: int) -> np.ndarray:
            return frames[
                np.sort(generator.choice(len(frames), min(size, len(frames)), replace=False))
            ]

        shape = (self.n_components, frames.shape[1])
        seeds = sample(max(10 * self.n_components, 1000)).astype(float)
        variances = seeds.var(axis=0) + self.reg_covar + np.finfo(np.float32).tiny
        self.weights_ = self._given("weights_init", np.ones(self.n_components), positive=True)
        self.weights_ /= self.weights_.sum()
        self.covariances_ = 1 / self._given(
            "precisions_init", np.ones(shape) / variances, positive=True
        )
        if self.means_init is not None:
            self.means_ = self._given("means_init", np.zeros(shape), positive=False)
            return
        _, chosen = kmeans_plusplus(seeds / np.sqrt(variances), self.n_components, random_state=rng)
        self.means_ = seeds[chosen]
        if self.precisions_init is None:
            self.covariances_ /= 10  # narrow seeds split the frames as k-means would
        for frames_each, n_passes in _WARM_UP:
            if 2 * frames_each * self.n_components < len(frames):
                subset = sample(max(frames_each * self.n_components, 5000))
                for _ in range(n_passes):
                    self._improve(subset, _PRIOR_FRAMES)
                    self._split_heaviest(
                        self.weights_ * len(subset) < _STARVED * frames_each, generator
                    )

    def _split_heaviest(self, starved: np.ndarray, generator: np.random.Generator) -> None:
        """Move each Gaussian that holds only a few outliers to halve one of the heaviest."""
        donors = np.argsort(-self.weights_)[: min(starved.sum(), (~starved).sum())]
        takers = np.flatnonzero(starved)[: len(donors)]
        nudges = (
            0.2
            * np.sqrt(self.covariances_[donors])
            * generator.standard_normal(self.means_[donors].shape)
        )
        self.means_[takers], self.means_[donors] = (
            self.means_[donors] + nudges,
            self.means_[donors] - nudges,
        )
        self.weights_[takers] = self.weights_[donors] = (
            self.weights_[takers] + self.weights_[donors]
        ) / 2
        self.covariances_[takers] = self.covariances_[donors]

    def _given(self, name: str, default: np.ndarray, *, positive: bool) -> np.ndarray:
        if getattr(self, name) is None:
            return default
        value = check_array(
            getattr(self, name), dtype=float, ensure_2d=False, copy=True, input_name=name
        )
        if value.shape != default.shape or (positive and (value <= 0).any()):
            raise ValueError(
                f"{name} must have shape {default.shape}" + positive * " and be positive"
            )
        return value

    def _improve(self, frames: np.ndarray, prior_frames: float = 0.0) -> float:
        """Run one EM pass, and return the mean log-likelihood before it.

        `prior_frames` of the average variance keep Gaussians from collapsing on a small sample.
        """
        gaussians = self._gaussians(frames.dtype)
        chunks = ((frames[part],) for part in slices(len(frames), _CHUNK))
        totals, log_likelihood = np.zeros(gaussians.coefficients.shape), 0.0
        for part, part_likelihood in map_chunks(gaussians.statistics, chunks, self.n_jobs):
            totals += part
            log_likelihood += part_likelihood
        counts = totals[:, 0] + np.finfo(np.float32).eps ** 2
        means, squares = np.hsplit(totals[:, 1:] / counts[:, None], 2)
        self.weights_ = counts / counts.sum()
        floor = self.variance_floor * np.abs(self.weights_ @ squares - (self.weights_ @ means) ** 2)
        variances = squares - means**2
        variances += (self.weights_ @ variances - variances) * (
            prior_frames / (counts + prior_frames)
        )[:, None]
        variances = np.maximum(variances, floor) + self.reg_covar
        # An empty Gaussian keeps its place, and may win frames later.
        alive = counts[:, None] > _EMPTY
        self.means_ = np.where(alive, means + gaussians.center, self.means_)
        self.covariances_ = np.where(alive & (variances > 0), variances, self.covariances_)
        return log_likelihood / len(frames)

    def _gaussians(self, dtype: np.dtype) -> Gaussians:
        return Gaussians.of(self.weights_, self.means_, self.covariances_, dtype)

    def _prepare(self, X: ArrayLike) -> tuple[Gaussians, np.ndarray]:
        check_is_fitted(self)
        frames = validate_data(self, X, dtype=FLOAT_TYPES, reset=False)
        return self._gaussians(frames.dtype), frames

    @property
    def precisions_(self) -> np.ndarray:
        return 1 / self.covariances_

    @property
    def precisions_cholesky_(self) -> np.ndarray:
        return np.sqrt(self.precisions_)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Return the log-likelihood of each frame."""
        gaussians, frames = self._prepare(X)
        return gaussians.log_likelihoods(frames)

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """Return the mean log-likelihood of the frames."""
        return float(self.score_samples(X).mean(dtype=np.float64))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each frame's posterior over the Gaussians."""
        gaussians, frames = self._prepare(X)
        return np.concatenate(
            [(density / sums).T for _, density, sums, _ in gaussians.blocks(frames)]
        )

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each frame's most probable Gaussian."""
        gaussians, frames = self._prepare(X)
        return np.concatenate(
            [density.argmax(axis=0) for _, density, *_ in gaussians.blocks(frames)]
        )

    def fit_predict(self, X: ArrayLike, y: Any = None) -> np.ndarray:
        """Train, and return each frame's most probable Gaussian."""
        return self.fit(X).predict(X)

    def bic(self, X: ArrayLike) -> float:
        """Return the Bayesian information criterion on the frames; lower is better."""
        log_likelihoods = self.score_samples(X)
        n_parameters = 2 * self.means_.size + len(self.weights_) - 1
        return n_parameters * np.log(len(log_likelihoods)) - 2 * log_likelihoods.sum(dtype=float)
