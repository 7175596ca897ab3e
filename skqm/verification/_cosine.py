"""A verifier on embeddings."""

from typing import Any

import numpy as np

from skqm.verification._base import Verifier


class CosineVerifier(Verifier):
    """Score claims by the cosine between a recording's embedding and the speaker's mean one.

    `X` holds one embedding a row, as `SpeakerEncoder` and `Embedding` give them. A
    row of NaN stands for no speech. A cell may also hold a matrix of embeddings, one a window,
    which are averaged. The methods are those of `GMMUBMVerifier`.

    Parameters
    ----------
    center : bool, default=True
        Subtract the mean training embedding first, which sharpens most models' scores. With very
        few training speakers, turn it off.

    Attributes
    ----------
    classes_ : ndarray of shape (n_speakers,)
    models_ : ndarray of shape (n_speakers, n_dimensions)
        Each speaker's unit vector.
    mean_, variances_ : ndarray of shape (n_dimensions,)
        The world model: one Gaussian over the training embeddings.

    Examples
    --------
    >>> verifier = CosineVerifier(center=False).fit([[1.0, 0.0], [0.0, 2.0]], ["ann", "bob"])
    >>> verifier.score_trials([[3.0, 4.0], [3.0, 4.0]], ["ann", "bob"])
    array([0.6, 0.8])
    """

    def __init__(self, *, center: bool = True) -> None:
        self.center = center

    def _fit_world(self, matrices: np.ndarray) -> None:
        embeddings = _embeddings(matrices)
        variances = embeddings.var(axis=0)
        self.mean_ = embeddings.mean(axis=0)
        self.variances_ = variances + (0.01 * variances.mean() or 1.0)

    def _directions(self, matrices: np.ndarray) -> np.ndarray:
        return _unit(_embeddings(matrices) - self.center * self.mean_).astype(self.mean_.dtype)

    def _models(self, speakers: list[np.ndarray]) -> np.ndarray:
        return _unit(np.array([self._directions(matrices).mean(axis=0) for matrices in speakers]))

    def _score(self, matrices: np.ndarray, wanted: list[np.ndarray]) -> list[np.ndarray]:
        directions = self._directions(matrices)
        if all(len(places) == len(self.models_) for places in wanted):
            return list(directions @ self.models_.T)
        return [
            self.models_[places] @ direction
            for places, direction in zip(wanted, directions, strict=True)
        ]

    def _export_world(self) -> dict[str, np.ndarray]:
        return {"mean": self.mean_, "variances": self.variances_}

    def _restore_world(self, state: dict[str, Any]) -> tuple[int, ...]:
        self.mean_, self.variances_ = state["mean"], state["variances"]
        self.n_dimensions_ = len(self.mean_)
        return (self.n_dimensions_,)

    def _world_likelihood(self, matrix: np.ndarray) -> float:
        squares = (matrix.mean(axis=0) - self.mean_) ** 2 / self.variances_
        return float(-0.5 * (squares + np.log(2 * np.pi * self.variances_)).sum())


def _embeddings(matrices: np.ndarray) -> np.ndarray:
    return np.array([matrix[0] if len(matrix) == 1 else matrix.mean(axis=0) for matrix in matrices])


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)
