"""Likelihood ratios of trials that the calibrator has not seen."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.utils import check_consistent_length

from skqm.metrics._scorers import log_ratios
from skqm.model_selection._split import SpeakerKFold
from skqm.utils._parallel import map_chunks
from skqm.utils._pipelines import final_input


def cross_val_log_ratios(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    groups: Any = None,
    cv: Any = None,
    params: dict[str, ArrayLike] | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Return each trial's natural-log likelihood ratio from the fold that did not train on it.

    Unlike a cross-validated `decision_function`, the ratios do not depend on the order of the
    labels, the prior or the costs, and a trial without a score gets none.

    Parameters
    ----------
    estimator : QualityCalibrator, or a Pipeline that ends in one
    X : table of shape (n_trials, n_columns)
    y : array-like of shape (n_trials,)
        The truth: client or impostor.
    groups : array-like of shape (n_trials, 2) or (n_trials,)
        Each trial's voice and claimed speaker, or whatever `cv` groups by.
    cv : int, splitter or iterable of folds, optional
        A number is that of `SpeakerKFold`'s folds, by default 5.
    params : dict, optional
        Arguments of `fit` with one value a trial, such as `sample_weight`.
    n_jobs : int, optional
        How many folds to fit at once.

    Returns
    -------
    ndarray of shape (n_trials,)
        NaN for a trial that has no score, or that no fold tests.

    Examples
    --------
    >>> from skqm import QualityCalibrator
    >>> from skqm.datasets import load_trials
    >>> from skqm.metrics import cllr
    >>> trials = load_trials()
    >>> X, y, groups = trials[["score"]], trials["is_client"], trials[["speaker", "claim"]]
    >>> round(cllr(y, cross_val_log_ratios(QualityCalibrator(), X, y, groups=groups)), 1)
    0.2
    """
    check_consistent_length(X, y, groups, *(params or {}).values())
    splitter = (
        SpeakerKFold(int(cv or 5)) if cv is None or isinstance(cv, Integral) else check_cv(cv)
    )
    folds = [(train, test) for train, test in splitter.split(X, y, groups) if len(test)]
    if not folds or np.bincount(np.concatenate([test for _, test in folds])).max() > 1:
        raise ValueError(f"cv={cv!r} must test some trials, and none of them twice.")
    chunks = ((clone(estimator), X, y, params or {}, *fold) for fold in folds)
    ratios = np.full(np.shape(y)[0], np.nan)
    for (_, test), part in zip(folds, map_chunks(_fold, chunks, n_jobs, "processes"), strict=True):
        ratios[test] = part
    return ratios


def _fold(
    estimator: Any, X: Any, y: Any, params: dict[str, Any], train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    options = {name: _rows(values, train) for name, values in params.items()}
    estimator.fit(_rows(X, train), _rows(y, train), **options)
    return log_ratios(*final_input(estimator, _rows(X, test)))


def _rows(table: Any, rows: np.ndarray) -> Any:
    if isinstance(table, list | tuple):
        return [table[row] for row in rows]
    return table.iloc[rows] if isinstance(table, pd.DataFrame | pd.Series) else table[rows]
