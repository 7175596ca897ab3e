"""Joining a table of quality by recording to a table of trials."""

import pandas as pd

from skqm.io._tables import check_filled, read_table
from skqm.io._text import FilePath

_ID_NAMES = ("recording", "utterance", "utt", "id", "key", "file", "filename", "path")


def join_quality(trials: pd.DataFrame, quality: FilePath) -> pd.DataFrame:
    """Add each side's quality to trials, matching ids in full.

    Parameters
    ----------
    trials : DataFrame
        With `recording`, and perhaps `claim`, as `read_scores` gives them.
    quality : str or path
        A table with one row a recording, such as `skqm quality` writes. Its ids are in a column
        named `recording`, `utterance`, `utt`, `id`, `key`, `file`, `filename` or `path`.

    Returns
    -------
    DataFrame
        `trials` with each column of numbers added as `test_<name>`, and as `enroll_<name>` too if
        the claims are recordings in the table. A side that matches only in part is an error.
    """
    table = read_table(quality, text_columns=[*_ID_NAMES, "speaker"])
    key = next((name for name in _ID_NAMES if name in table), None)
    if key is None:
        raise ValueError(
            f"{quality} needs a column 'recording' with the ids, but has {list(table)}."
        )
    check_filled(table, [key], quality)
    if (repeated := table[key].duplicated()).any():
        raise ValueError(
            f"{quality}, line {repeated.idxmax()}: {table[key][repeated].iloc[0]!r} stands there "
            "twice."
        )
    measures = table.set_index(key).select_dtypes("number")
    if measures.empty:
        raise ValueError(f"{quality} has no column of numbers.")
    if "recording" not in trials:
        raise ValueError(
            f"The scores have no ids of recordings, so {quality} cannot be joined to them."
        )
    sides = [trials]
    for side, column in (("test", "recording"), ("enroll", "claim")):
        ids = trials.get(column, pd.Series(dtype=object)).astype("category")
        rows = measures.index.get_indexer(ids.cat.categories)[ids.cat.codes]
        if side == "enroll" and (rows < 0).all():  # the claims name speakers, not recordings
            continue
        if (rows < 0).any():
            raise ValueError(
                f"{quality} has no row for {ids[rows < 0].iloc[0]!r}, nor for "
                f"{ids[rows < 0].nunique() - 1} more. Ids must match in full; its own look like "
                f"{measures.index[0]!r}. "
                "skqm quality names rows by utterance for a Kaldi folder, and shorter with "
                "--relative."
            )
        sides.append(measures.iloc[rows].set_axis(trials.index).add_prefix(f"{side}_"))
    return pd.concat(sides, axis=1)
