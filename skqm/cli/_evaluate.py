"""`skqm evaluate`."""

import warnings
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd

from skqm.io import join_quality, read_scores
from skqm.metrics import equal_error_rate
from skqm.report import evaluate, publish

_NOT_EVIDENCE = ("is_client", "score", "presentation", "added_snr")


def run(arguments: Namespace) -> int:
    """Evaluate a score file, and its quality if there is any."""
    options = {
        name: getattr(arguments, name)
        for name in (
            "format",
            "columns",
            "trial_columns",
            "impostors",
            "utt2spk",
            "speaker_pattern",
        )
    }
    trials = read_scores(arguments.scores, arguments.trials, **options)
    _orient(trials, arguments.scores, arguments.lower_is_better)
    if arguments.quality is not None:
        trials = join_quality(trials, arguments.quality)
    measures = _measures(trials, arguments.measures)
    for name in measures:
        if np.isinf(trials[name]).any():
            raise ValueError(f"The measure {name!r} has infinite values; leave those cells empty.")
    folder = arguments.out or (Path("skqm-results") if measures else None)
    publish(evaluate(trials, measures, arguments.prior), folder)
    if folder is not None:
        print(f"Tables and figures are in {folder}")
    return 0


def _orient(trials: pd.DataFrame, path: Path, lower_is_better: bool) -> None:
    """Turn distances into scores, and refuse scores that point the wrong way."""
    if lower_is_better:
        trials["score"] *= -1
    truth, score = trials["is_client"], trials["score"]
    if truth.all() or not truth.any():
        raise ValueError(
            f"{path} has only {'client' if truth.all() else 'impostor'} trials; both kinds are "
            "needed."
        )
    if np.isinf(score).any():
        raise ValueError(
            f"{path} has infinite scores. Replace them by large numbers, or by nan for trials that "
            "failed."
        )
    if equal_error_rate(truth, -score) < equal_error_rate(truth, score):
        if lower_is_better:
            raise ValueError(
                f"In {path}, clients score higher than impostors. Drop --lower-is-better, or check "
                "the labels."
            )
        raise ValueError(
            f"In {path}, clients score lower than impostors. If the scores are distances, pass "
            "--lower-is-better; else check the labels."
        )


def _measures(trials: pd.DataFrame, chosen: list[str] | None) -> list[str]:
    numbers = [name for name in trials.select_dtypes("number") if name not in _NOT_EVIDENCE]
    if chosen is not None:
        named = {
            name: [each for each in numbers if each in (name, f"enroll_{name}", f"test_{name}")]
            for name in chosen
        }
        if unknown := [name for name, columns in named.items() if not columns]:
            raise ValueError(
                f"--measures names {unknown}, but the columns of numbers are {numbers}."
            )
        return list(dict.fromkeys(column for columns in named.values() for column in columns))
    for name in [name for name in numbers if _counts_rows(trials[name])]:
        warnings.warn(f"{name!r} numbers the rows, so it is no measure.", stacklevel=1)
        numbers.remove(name)
    measures = [name for name in numbers if name in trials.loc[:, "score":]] or numbers
    if unused := [name for name in numbers if name not in measures]:
        warnings.warn(
            f"{unused} stand before the score and count as labels; --measures can name them.",
            stacklevel=1,
        )
    return measures


def _counts_rows(column: pd.Series) -> bool:
    return column.dtype.kind in "iu" and column.is_unique and np.ptp(column) == len(column) - 1
