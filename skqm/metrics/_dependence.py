"""Judging a quality measure by what it tells of scores and errors (quality paper, section 2)."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import entr
from sklearn.utils import check_consistent_length, check_scalar

from skqm.metrics._roc import split_classes
from skqm.metrics._thresholds import fit_threshold
from skqm.utils._labels import client_mask
from skqm.utils._params import check_option
from skqm.utils._score_column import score_positions

_ROWS_PER_CELL = 5


def partial_correlation(x: ArrayLike, y: ArrayLike, z: ArrayLike | None = None) -> float:
    """Return the correlation of `x` and `y` with `z` held constant (quality paper, eq. 2).

    Without `z` it is the plain correlation. Rows with NaN are left out, and a constant gives NaN.

    Examples
    --------
    >>> round(partial_correlation([0, 1, 10, 11], [1, 0, 11, 10], z=[0, 0, 1, 1]), 6)
    -1.0
    """
    columns = _complete_rows(x, y, z)
    if not columns.size or (np.ptp(columns[:2], axis=1) == 0).any():
        return np.nan
    columns -= columns.mean(axis=1, keepdims=True)
    pair, control = columns[:2], columns[2]
    pair = pair - np.outer(pair @ control / (control @ control or 1.0), control)
    return float(pair[0] @ pair[1] / (np.linalg.norm(pair, axis=1).prod() or np.nan))


def normalized_mutual_information(
    x: ArrayLike, y: ArrayLike, z: ArrayLike | None = None, *, n_bins: int = 10
) -> float:
    """Return `I(x; y | z) / sqrt(H(x | z) H(y | z))` (quality paper, eqs. 1 and 7).

    Eq. 7 prints `I(X; Y)` on top, where the conditional information is meant. Entropies are
    plug-in estimates over bins of equal frequency, with the Miller-Madow correction of their bias.

    Parameters
    ----------
    x, y : array-like of shape (n_trials,)
        Rows with NaN are left out.
    z : array-like of shape (n_trials,), optional
        A discrete condition in numbers, such as the class.
    n_bins : int, default=10
        The most bins for each variable. Few rows get fewer, to keep five rows a cell.

    Returns
    -------
    float
        In [0, 1], or NaN for a constant.

    Examples
    --------
    >>> normalized_mutual_information([0, 1] * 50, [5, 3] * 50)
    1.0
    """
    check_scalar(n_bins, "n_bins", Integral, min_val=2)
    columns, entropies = _complete_rows(x, y, z), np.zeros(3)
    for condition in np.unique(columns[2]):
        group = columns[:2, columns[2] == condition]
        bins = int(np.clip(np.sqrt(group.shape[1] / _ROWS_PER_CELL), 2, n_bins))
        first, second = (_discretize(values, bins) for values in group)
        entropies += group.shape[1] * np.array(
            [_entropy(first), _entropy(second), _entropy(first * bins + second)]
        )
    of_x, of_y, joint = entropies
    return float(np.clip((of_x + of_y - joint) / (np.sqrt(of_x * of_y) or np.nan), 0, 1))


def quality_dependence(
    X: Any,
    y: ArrayLike,
    *,
    threshold: float | str = "eer",
    score_column: str | int | None = None,
    greater_is_better: bool = True,
    pos_label: Any = None,
) -> pd.DataFrame:
    """Return Tables 2 and 3 of the quality paper for any table of evidence.

    Parameters
    ----------
    X : table of shape (n_trials, n_columns)
        A score and quality measures. Trials with a NaN score are left out.
    y : array-like of shape (n_trials,)
        The truth: client or impostor.
    threshold, score_column, greater_is_better, pos_label
        As for `ScoreThreshold`.

    Returns
    -------
    DataFrame
        One row a measure. The columns have three levels: against the `score` or the decision's
        `correctness`; by `correlation` or normalized mutual `information`; and over the
        `impostors`, the `clients`, `all` trials, or all with the class held constant,
        `given_class` (eqs. 3-6).

    Examples
    --------
    >>> from skqm.datasets import load_trials
    >>> trials = load_trials("three_conditions")
    >>> table = quality_dependence(trials[["score", "energy_snr"]], trials["is_client"])
    >>> bool(table.loc["energy_snr", ("score", "correlation", "clients")] > 0.3)
    True
    """
    table, position, targets, is_client = _targets(
        X, y, threshold, score_column, greater_is_better, pos_label
    )
    measures = table.drop(columns=table.columns[position])
    statistics: dict[str, Callable[..., float]] = {
        "correlation": partial_correlation,
        "information": normalized_mutual_information,
    }
    groups: dict[str, Any] = {
        "impostors": ~is_client,
        "clients": is_client,
        "all": slice(None),
        "given_class": slice(None),
    }
    columns = {
        (against, name, group): [
            statistic(
                measure.to_numpy()[rows],
                target[rows],
                is_client if group == "given_class" else None,
            )
            for _, measure in measures.items()
        ]
        for against, target in targets.items()
        for name, statistic in statistics.items()
        for group, rows in groups.items()
    }
    return pd.DataFrame(columns, index=measures.columns.rename("measure")).sort_index(axis=1)


def dependence_scores(
    X: Any,
    y: ArrayLike,
    *,
    against: str = "score",
    threshold: float | str = "eer",
    score_column: int = 0,
    greater_is_better: bool = True,
    pos_label: Any = None,
) -> np.ndarray:
    """Score the columns of evidence for `SelectKBest`.

    A measure gets its normalized mutual information with the `score` or with the decision's
    `correctness`, averaged over clients and impostors. The score itself gets 2, so it is always
    kept and counts toward `k`. `SelectKBest` drops names, so `score_column` is a position.

    Examples
    --------
    >>> from sklearn.feature_selection import SelectKBest
    >>> from skqm.datasets import load_trials
    >>> trials = load_trials("three_conditions")
    >>> evidence = trials[["score", "skewness", "energy_snr"]]
    >>> selector = SelectKBest(dependence_scores, k=2).fit(evidence, trials["is_client"])
    >>> selector.get_feature_names_out().tolist()
    ['score', 'energy_snr']
    """
    table, position, targets, is_client = _targets(
        X, y, threshold, score_column, greater_is_better, pos_label
    )
    check_option(against, "against", targets)
    information = [
        [
            normalized_mutual_information(measure[rows], targets[against][rows])
            for rows in (is_client, ~is_client)
        ]
        for measure in table.to_numpy().T
    ]
    scores = np.nan_to_num(information).mean(axis=1)
    scores[position] = 2
    return scores


def _targets(
    X: Any,
    y: ArrayLike,
    threshold: float | str,
    score_column: Any,
    greater_is_better: bool,
    pos_label: Any,
) -> tuple[pd.DataFrame, int, dict[str, np.ndarray], np.ndarray]:
    check_consistent_length(X, y)
    table = pd.DataFrame(X).astype(float)
    position = score_positions(score_column, table.columns)[0]
    scored, sign = table.iloc[:, position].notna().to_numpy(), 1 if greater_is_better else -1
    table, is_client = table[scored], client_mask(np.asarray(y)[scored], pos_label, "y")
    score = table.iloc[:, position].to_numpy()
    accepted = sign * score >= sign * fit_threshold(
        threshold, *split_classes(is_client, sign * score), greater_is_better
    )
    return table, position, {"score": score, "correctness": accepted == is_client}, is_client


def _complete_rows(x: ArrayLike, y: ArrayLike, z: ArrayLike | None) -> np.ndarray:
    check_consistent_length(x, y, z)
    columns = np.array([x, y, np.zeros(np.shape(x)) if z is None else z], float)
    return columns.compress(~np.isnan(columns).any(axis=0), axis=1)


def _discretize(values: np.ndarray, n_bins: int) -> np.ndarray:
    distinct = np.unique(values)
    if len(distinct) <= n_bins:
        return np.searchsorted(distinct, values)
    return np.searchsorted(np.quantile(values, np.arange(1, n_bins) / n_bins), values)


def _entropy(codes: np.ndarray) -> float:
    counts = np.bincount(codes)
    return entr(counts / len(codes)).sum() + (np.count_nonzero(counts) - 1) / (2 * len(codes))
