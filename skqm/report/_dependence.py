"""What each measure tells of scores and errors, in the quality paper's columns."""

import pandas as pd

from skqm.metrics import quality_dependence

COLUMNS = {
    (against, statistic, group): f"{symbol} {target}|{group[:3]}"
    for against, target in (("score", "Sc"), ("correctness", "DR"))
    for statistic, symbol in (("correlation", "r"), ("information", "I"))
    for group in ("impostors", "clients")
}
LEGEND = (
    "r is correlation and I normalized mutual information, with the score (Sc) or the decision's "
    "correctness (DR), among impostors or clients."
)


def dependence_table(evidence: pd.DataFrame, truth: pd.Series) -> pd.DataFrame:
    """Return the paper's eight columns for each measure."""
    return quality_dependence(evidence, truth, score_column="score")[list(COLUMNS)].set_axis(
        list(COLUMNS.values()), axis=1
    )
