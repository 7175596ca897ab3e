"""Intervals that respect who spoke."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length, check_scalar

from skqm.utils._params import check_fraction
from skqm.utils._speakers import resample_speakers


class Interval(NamedTuple):
    """A value, and the ends of its interval."""

    value: float
    low: float
    high: float


def bootstrap_interval(
    metric: Callable[[Any, Any], float],
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    groups: Any,
    baseline: ArrayLike | None = None,
    relative: bool = False,
    level: float = 0.95,
    n_resamples: int = 1000,
    random_state: Any = 0,
) -> Interval:
    """Return a metric, or its paired difference, with a percentile interval over speakers.

    Trials share speakers and recordings, so resampling trials gives intervals that are too narrow.

    Parameters
    ----------
    metric : callable
        Such as `half_total_error_rate` or `equal_error_rate`.
    y_true : array-like of shape (n_trials,)
    y_pred : array-like of shape (n_trials,)
        Decisions or scores, as `metric` wants.
    groups : array-like of shape (n_trials, 2) or (n_trials,)
        Each trial's voice and claimed speaker, or its voice alone.
    baseline : array-like of shape (n_trials,), optional
        Another system's output on the same trials. The result is then the metric of `y_pred`
        minus that of `baseline`, so an error rate that fell is negative.
    relative : bool, default=False
        Divide that difference by the metric of `baseline`.
    level : float, default=0.95
    n_resamples : int, default=1000
    random_state : int, RandomState or None, default=0

    Returns
    -------
    Interval
        A named tuple `(value, low, high)`.

    Examples
    --------
    >>> from skqm.metrics import half_total_error_rate
    >>> truth, decisions = [1, 0] * 20, [1, 0] * 18 + [0, 0] * 2
    >>> voices = [trial // 2 for trial in range(40)]
    >>> bootstrap_interval(half_total_error_rate, truth, decisions, groups=voices)
    Interval(value=0.05, low=0.0, high=0.125)
    """
    check_fraction(level, "level")
    check_scalar(n_resamples, "n_resamples", Integral, min_val=2)
    check_consistent_length(y_true, y_pred, groups, baseline)
    truth, output = np.asarray(y_true), np.asarray(y_pred)
    reference = None if baseline is None else np.asarray(baseline)

    def statistic(rows: Any) -> float:
        value = metric(truth[rows], output[rows])
        if reference is None:
            return value
        base = metric(truth[rows], reference[rows])
        return (value - base) / (base or np.nan) if relative else value - base

    value, is_first_class = statistic(slice(None)), truth == truth[0]
    draws = np.array(
        [
            statistic(rows)
            for rows in resample_speakers(groups, n_resamples, random_state)
            if 0 < np.count_nonzero(is_first_class[rows]) < len(rows)
        ]
    )
    draws = draws[~np.isnan(draws)]
    low, high = (
        np.quantile(draws, [(1 - level) / 2, (1 + level) / 2]) if len(draws) else (np.nan, np.nan)
    )
    return Interval(float(value), float(low), float(high))
