"""Read one score file or trial list into columns with skqm's names, indexed by line."""

from collections.abc import Mapping, Sequence

import pandas as pd

from skqm.io import _formats
from skqm.io._formats import ROLES, SCORE_FORMATS, TRIAL_FORMATS, Columns, Order
from skqm.io._layout import Layout, rows_at, sniff
from skqm.io._parse import MISSING, parse
from skqm.io._tables import ID_COLUMNS, check_filled, parse_below_header, parse_labels
from skqm.io._text import FilePath

_TEXT = {*ID_COLUMNS, *ROLES} - {"score"}
_EVIDENCE_TABLE = {"claim", "recording", "is_client", "score"}
_NO_ATTACK = MISSING | {"-", "0", "false", "none", "bonafide", "bona-fide", "bona fide"}


def read_score_file(path: FilePath, format: str | None, columns: Columns | None) -> pd.DataFrame:
    """Return at least the column `score`; a boolean `attack` marks spoofing rows."""
    layout = sniff(path)
    if isinstance(columns, Sequence):
        frame = _read_in_order(layout, columns, "columns")
    elif columns or format == "table" or _formats.has_header(layout.below_title()):
        frame = _read_by_header(layout.below_title(), columns or {}, ["score"], "columns")
    else:
        frame = _read_by_format(layout, format)
    return _interpret(frame, path)


def read_trial_list(path: FilePath, format: str | None, columns: Columns | None) -> pd.DataFrame:
    """Return at least `claim` and `recording`. `format` only settles an ambiguous list."""
    layout, option = sniff(path), "trial_columns"
    if isinstance(columns, Sequence):
        frame = _read_in_order(layout, columns, option)
    elif columns or _formats.has_header(layout.below_title()):
        frame = _read_by_header(layout.below_title(), columns or {}, ["claim", "recording"], option)
    else:
        layout, fitting = _match(layout, TRIAL_FORMATS)
        orders = [order for order, name in fitting.items() if name == format] or list(fitting)
        if len(orders) != 1:
            raise _formats.no_single_order(layout, fitting, TRIAL_FORMATS, option)
        frame = _read_in_order(layout, orders[0], option)
    return _interpret(frame, path)


def read_one_class(path: FilePath) -> pd.Series:
    """Return the scores of a file with one on each line."""
    layout = sniff(path, delimiters="")
    if _formats.has_header(layout):
        return _read_by_header(layout, {}, ["score"], "columns")["score"]
    return _read_in_order(layout, ["score"], "columns")["score"]


def _read_by_format(layout: Layout, format: str | None) -> pd.DataFrame:
    formats = SCORE_FORMATS if format is None else {format: SCORE_FORMATS[format]}
    layout, fitting = _match(layout, formats)
    if format is not None and not fitting:  # Trust the user, and let parsing name a bad cell.
        fitting = {order: format for order in formats[format] if len(order) == layout.width}
    if not fitting and layout.width == 1:
        raise ValueError(
            f"{layout.path} has one column, so it cannot tell clients from impostors. For one "
            "file per class, pass the clients' scores first and the others as impostors=."
        )
    if len(fitting) != 1:
        raise _formats.no_single_order(layout, fitting, formats, "columns")
    (order,) = fitting
    frame = _read_in_order(layout, order, "columns")
    if format is None and "speaker" in order and not _is_bobs(frame):
        raise _formats.no_single_order(layout, {}, formats, "columns")
    if format is None and len(order) == 3 and frame["score"].isin([1, 0, -1]).all():
        raise ValueError(
            f"{layout.path} looks like a trial list, with labels for scores. Pass the scores first "
            "and the trial list second, or pass format= if these are the scores."
        )
    return frame


def _match(layout: Layout, formats: Mapping[str, list[Order]]) -> tuple[Layout, dict[Order, str]]:
    """Fall back on blanks: lists mix them with tabs, and their ids may hold commas."""
    fitting = _formats.fitting_orders(layout, formats)
    if not fitting and layout.delimiter:
        by_blanks = sniff(layout.path, delimiters="")
        if fitting := _formats.fitting_orders(by_blanks, formats):
            return by_blanks, fitting
    return layout, fitting


def _is_bobs(frame: pd.DataFrame) -> bool:
    """Rule out a file whose supposed recordings or speakers are labels in unknown words."""
    labels_as_recordings = frame["recording"].nunique() == 2 < frame["speaker"].nunique()
    shared = frame["speaker"].cat.categories.isin(frame["claim_speaker"].cat.categories)
    return shared.any() and not labels_as_recordings


def _read_in_order(layout: Layout, order: Sequence[str], option: str) -> pd.DataFrame:
    needed = {"score"} if option == "columns" else {"claim", "recording"}
    if isinstance(order, str) or len(set(order)) < len(order) or not needed <= set(order):
        raise ValueError(
            f"{option}={order!r} must be a list of different names, one for each column of "
            f"{layout.path}, with {sorted(needed)} among them. Known names: {list(ROLES)}."
        )
    if layout.width != len(order) and (by_blanks := sniff(layout.path, "")).width == len(order):
        layout = by_blanks
    frame = parse(layout, order, _TEXT, ["score"])
    _check_scores(frame, layout, order)
    return frame


def _read_by_header(
    layout: Layout, chosen: Mapping[str, str], needed: list[str], option: str
) -> pd.DataFrame:
    names = _formats.name_header(layout, chosen, option)
    if absent := [name for name in needed if name not in names]:
        raise ValueError(
            f"{layout.path}, line {layout.first_line}: the header {layout.first_row} has no "
            f"column {absent[0]!r}. Say which it is with {option}={ {absent[0]: 'its name'} }, "
            "or delete the line if it is not the header."
        )
    frame = parse_below_header(layout, names, _TEXT, ["score"])
    # skqm saves a NaN score as an empty cell. Elsewhere, that is a trial that was not scored.
    if not set(layout.first_row) >= _EVIDENCE_TABLE:
        _check_scores(frame, layout, names)
    return frame


def _check_scores(frame: pd.DataFrame, layout: Layout, names: Sequence[str]) -> None:
    if "score" not in names:
        return
    position = names.index("score")
    for line, row in rows_at(layout, frame.index[frame["score"].isna()]):
        if "".join(row[position : position + 1]).lstrip("+-").lower() != "nan":
            raise ValueError(
                f"{layout.path}, line {line}: the trial has no score. Add it, delete the line, "
                "or write nan for a recording that could not be scored."
            )


def _interpret(frame: pd.DataFrame, path: FilePath) -> pd.DataFrame:
    """Make `attack` and `is_client` boolean; spoofing rows need no label."""
    check_filled(frame, [name for name in ID_COLUMNS if name in frame and name in ROLES], path)
    spoof = pd.Series(False, frame.index)
    if "attack" in frame:
        kinds = frame["attack"].cat.categories
        spoof |= frame["attack"].isin([kind for kind in kinds if kind.lower() not in _NO_ATTACK])
    if "is_client" in frame:
        labels = frame["is_client"]
        spoof |= labels.isin(list(filter(_formats.is_spoof_label, labels.cat.categories)))
        frame["is_client"] = False
        frame.loc[~spoof, "is_client"] = parse_labels(labels[~spoof], path).to_numpy()
    frame["attack"] = spoof
    return frame
