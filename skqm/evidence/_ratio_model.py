"""A log likelihood ratio whose slope and offset follow the quality."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear
from scipy.special import expit

from skqm.evidence._base import Evidence
from skqm.evidence._scaling import Scaler

_MAX_ROWS = 3000  # of each class's hardest trials, and again of its others
_SCORE_PENALTY = 0.1
_WARP_PENALTY = 1.0  # this and the next two are the least; the data may raise them
_OFFSET_PENALTY = 5.0
_SLOPE_PENALTY = 100.0
_MAX_PENALTY = 1e6
_MAX_LOG_SLOPE = 2.0
_ADAPT_FROM = 4  # steps before the penalties may move
_MAX_STEPS = 40
_TOLERANCE = 2e-3


def balanced_sample(score: np.ndarray, is_client: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a few thousand rows that stand for all, and weights that give each class a sum of 1.

    A large class keeps all its hardest trials, which carry nearly all the information, and a
    random sample of the rest.
    """
    rng, rows, weights = np.random.default_rng(0), [], []
    for members, sign in ((np.flatnonzero(is_client), 1), (np.flatnonzero(~is_client), -1)):
        weight = np.full(min(len(members), 2 * _MAX_ROWS), 1 / len(members))
        if len(members) > 2 * _MAX_ROWS:
            hard, easy = np.split(
                members[np.argpartition(sign * score[members], _MAX_ROWS)], [_MAX_ROWS]
            )
            members = np.concatenate([hard, rng.choice(easy, _MAX_ROWS, replace=False)])
            weight[_MAX_ROWS:] *= len(easy) / _MAX_ROWS
        rows.append(members)
        weights.append(weight)
    return np.concatenate(rows), np.concatenate(weights)


@dataclass(frozen=True)
class RatioModel:
    """`exp(quality @ slopes) * (scores @ score_weights + quality @ offsets + intercept)`.

    No score weight is negative, so the ratio never falls as a score rises.
    """

    scaler: Scaler
    parameters: np.ndarray

    @classmethod
    def fit(
        cls, evidence: Evidence, is_client: np.ndarray, rising: np.ndarray, support: float
    ) -> Self:
        """Minimize the cross-entropy with both classes weighing as much as the smaller one.

        A warp's or a measure's weight survives if its square is about `support` times its variance
        or more. With 0, all survive under a fixed penalty.
        """
        scaler = Scaler.fit(evidence, is_client, rising)
        rows, weights = balanced_sample(evidence.score, is_client)
        weights *= min(np.count_nonzero(is_client), np.count_nonzero(~is_client))
        sample, n_plain = scaler(evidence.rows(rows)), len(scaler.scale)
        return cls(scaler, _minimize(sample, is_client[rows], weights, n_plain, support))

    def __call__(self, evidence: Evidence) -> np.ndarray:
        return _ratios(self.scaler(evidence), self.parameters)[0]


def _ratios(evidence: Evidence, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the log ratios, and the factor by which quality has scaled each."""
    n_scores = evidence.scores.shape[1]
    offsets, slopes = parameters[1 + n_scores :].reshape(2, -1)
    factor = np.exp((evidence.quality @ slopes).clip(-_MAX_LOG_SLOPE, _MAX_LOG_SLOPE))
    intercept, score_weights = parameters[0], parameters[1 : 1 + n_scores]
    return factor * (
        evidence.scores @ score_weights + evidence.quality @ offsets + intercept
    ), factor


def _minimize(
    evidence: Evidence, is_client: np.ndarray, weights: np.ndarray, n_plain: int, support: float
) -> np.ndarray:
    """Take Gauss-Newton steps, and between them raise the penalty of each optional weight that
    the data do not support (MacKay's evidence rule). So useless columns drop out.
    """
    n_warps, n_measures = evidence.scores.shape[1] - n_plain, evidence.quality.shape[1]
    sizes, *settings = zip(
        # how many, start, lower bound, least penalty
        (1, 0.0, -np.inf, 1e-3),
        (n_plain, 1 / n_plain, 0.0, _SCORE_PENALTY),
        (n_warps, 0.0, 0.0, _WARP_PENALTY),
        (n_measures, 0.0, -np.inf, _OFFSET_PENALTY),
        (n_measures, 0.0, -np.inf, _SLOPE_PENALTY),
        strict=True,
    )
    parameters, lower, least = np.array(settings).repeat(np.array(sizes), axis=1)
    penalties, optional = least.copy(), slice(1 + n_plain, None)
    linear = np.column_stack([np.ones(len(weights)), *evidence]).T.copy()
    signs = np.where(is_client, -1, 1)

    def cost(candidate: np.ndarray) -> float:
        errors = signs * _ratios(evidence, candidate)[0]
        return (
            weights @ (errors.clip(0) + np.log1p(np.exp(-np.abs(errors))))
            + penalties @ candidate**2 / 2
        )

    for step in range(_MAX_STEPS):
        ratios, factor = _ratios(evidence, parameters)
        jacobian = np.vstack([linear * factor, evidence.quality.T * ratios])
        posterior = expit(ratios)
        gradient = jacobian @ (weights * (posterior - is_client))
        jacobian *= np.sqrt(weights * posterior * (1 - posterior))
        curvature = jacobian @ jacobian.T
        if step >= _ADAPT_FROM:
            variances = np.linalg.inv(curvature + np.diag(penalties)).diagonal()
            wanted = support * (1 - penalties * variances + 1e-6) / (parameters**2 + 1e-12)
            penalties[optional] = wanted.clip(least, _MAX_PENALTY)[optional]
        root = cholesky(curvature + np.diag(penalties))
        target = solve_triangular(root, curvature @ parameters - gradient, trans="T")
        move = lsq_linear(root, target, (lower, np.inf), method="bvls").x.clip(lower) - parameters
        before = cost(parameters)
        while cost(parameters + move) > before and np.abs(move).max() > _TOLERANCE / 10:
            move /= 2
        parameters = parameters + move
        if step > _ADAPT_FROM and np.abs(move).max() < _TOLERANCE:
            break
    return parameters
