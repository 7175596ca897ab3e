"""Getting from fitted estimators what the displays draw."""

from typing import Any

import numpy as np
import pandas as pd

from skqm.metrics._scorers import client_of
from skqm.plots._base import named
from skqm.utils._pipelines import final_input, final_step


def responses(estimators: Any, X: Any, response: Any) -> tuple[dict[str, Any], Any]:
    """Return `response(last step, its input)` by name, and the clients' label."""
    outputs = {}
    for name, estimator in named(estimators, type(final_step(estimators)).__name__).items():
        final, evidence = final_input(estimator, X)
        outputs[name] = response(final, evidence)
    return outputs, client_of(final)


def confidences(estimator: Any, X: Any) -> np.ndarray:
    """Return the confidence in each decision."""
    return estimator.judge(X)["confidence"].to_numpy()


def base_scores(estimator: Any, X: Any) -> np.ndarray:
    """Return the score column that the estimator reads."""
    return column(X, estimator.score_positions_[0])


def column(X: Any, key: str | int) -> np.ndarray:
    """Return a column of numbers, by name or by position."""
    table = pd.DataFrame(X)
    return (table[key] if isinstance(key, str) else table.iloc[:, key]).to_numpy(float)
