"""Parse a table with pandas, and refuse what pandas would misread in silence."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from skqm.io._layout import FRACTION, NUMBER, Layout, filled_width, rows_at
from skqm.io._text import FilePath, open_text, restore

MISSING = frozenset(
    {"", "nan", "NaN", "NAN", "-nan", "+nan", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"}
)
# Before 3.1, pandas may get a number's last digits wrong unless it is asked not to.
_PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}
_CHUNK_ROWS = 400_000
_ZERO_PADDED = re.compile(r"0\d+")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def parse(
    layout: Layout, names: Sequence[str], text: Collection[str], numbers: Collection[str] = ()
) -> pd.DataFrame:
    """Read every row from the layout's first on, with line numbers as the index.

    The columns named in `text` are categorical, and those in `numbers` must be numeric.
    """
    sample = {name: layout.column(i) for i, name in enumerate(names) if name not in text}
    numeric = {name for name in sample if name in numbers or _looks_numeric(sample[name])}
    decimal = _decimal_mark(layout, [cell for cells in sample.values() for cell in cells])
    frame = _read(layout, names, numeric, decimal)
    if not_numeric := {name for name in numeric if frame[name].dtype.kind not in "iuf"}:
        frame = _read(layout, names, numeric - not_numeric, decimal)
    frame = _complete_rows(frame, layout)
    for name in sample:
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            frame[name] = _convert(frame[name], layout.path, decimal, required=name in numbers)
    return frame


def recode(column: pd.Series, function: Callable[[Any], Any]) -> pd.Series:
    """Apply `function` once to each value of a categorical column; None means missing."""
    codes, values = pd.factorize(
        np.array([function(value) for value in column.cat.categories.tolist()], dtype=object)
    )
    codes = np.append(codes, -1).astype(np.int32)[column.cat.codes.to_numpy()]
    return pd.Series(pd.Categorical.from_codes(codes, values), column.index, name=column.name)


def _looks_numeric(cells: list[str]) -> bool:
    return all(
        cell in MISSING or (NUMBER.fullmatch(cell) and not _ZERO_PADDED.fullmatch(cell))
        for cell in cells
    )


def _decimal_mark(layout: Layout, cells: list[str]) -> str:
    fractions = list(filter(FRACTION.fullmatch, cells))
    commas = [cell for cell in fractions if "," in cell]
    if 2 * len(commas) <= len(fractions):
        return "."
    if layout.delimiter != ";" and all(_THOUSANDS.fullmatch(cell) for cell in commas):
        line = next(line for line, row in layout.rows.items() if commas[0] in row)
        raise ValueError(
            f"{layout.path}, line {line}: the comma in {commas[0]!r} may mark decimals or "
            "thousands. Save the numbers with a decimal point and no thousands separator."
        )
    return ","


def _read(layout: Layout, names: Sequence[str], numeric: set[str], decimal: str) -> pd.DataFrame:
    # Spare columns catch surplus cells, which pandas may drop or take for an index.
    n_columns = max(len(names), *map(len, layout.rows.values())) + 1
    columns = [*names, *range(len(names), n_columns)]
    text = [name for name in columns if name not in numeric]
    with open_text(layout.path) as file:
        for _ in range(layout.first_line - 1):
            file.readline()
        try:
            with pd.read_csv(
                file,
                sep=layout.delimiter or r"\s+",
                quoting=csv.QUOTE_MINIMAL if layout.delimiter else csv.QUOTE_NONE,
                names=columns,
                index_col=False,
                dtype=dict.fromkeys(text, object),
                na_values={name: [""] if name in text else list(MISSING) for name in columns},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                decimal=decimal,
                chunksize=_CHUNK_ROWS,
                low_memory=False,
                **_EXACT_FLOATS,
            ) as chunks:
                return _gather(chunks, text)
        except pd.errors.ParserError as error:
            raise ValueError(_explain(error, layout, len(names))) from None


def _gather(chunks: Iterable[pd.DataFrame], text: list[Any]) -> pd.DataFrame:
    """Join chunks, holding each distinct text once. dtype="category" may drop leading zeros."""
    seen: dict[Any, dict[str, int]] = {name: {} for name in text}
    parts = []
    for chunk in chunks:
        for name, known in seen.items():
            codes, values = pd.factorize(chunk[name].to_numpy())
            lookup = [known.setdefault(value, len(known)) for value in values]
            chunk[name] = np.array([*lookup, -1], np.int32)[codes]
        parts.append(chunk)
    frame = pd.concat(parts, ignore_index=True)
    for name, known in seen.items():
        frame[name] = pd.Categorical.from_codes(frame[name], list(known))
    return frame


def _explain(error: Exception, layout: Layout, width: int) -> str:
    if surplus := re.search(r"in line (\d+), saw (\d+)", str(error)):
        return _wrong_width(layout, layout.first_line + int(surplus[1]) - 1, int(surplus[2]), width)
    unclosed = re.search(r"string starting at row (\d+)", str(error))
    place = f", line {layout.first_line + int(unclosed[1])}" if unclosed else ""
    return f"{layout.path}{place}: cannot be read as a table; look for an unclosed quote. {error}"


def _wrong_width(layout: Layout, line: int, found: int, width: int) -> str:
    return (
        f"{layout.path}, line {line}: {found} cells, but the table has {width} columns. "
        "Repair or delete the line; a cell that holds the delimiter needs quotes."
    )


def _complete_rows(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Number the rows by line, trim the text, drop blank rows and refuse ragged ones."""
    breaks = np.zeros(len(frame), np.int32)
    for name in frame.select_dtypes("category"):
        counts = [value.count("\n") for value in frame[name].cat.categories.tolist()]
        if any(counts):
            breaks += np.array([*counts, 0], np.int32)[frame[name].cat.codes.to_numpy()]
        frame[name] = recode(frame[name], lambda cell: restore(cell) or None)
    frame.index = pd.RangeIndex(layout.first_line, layout.first_line + len(frame))
    if breaks.any():
        frame.index += np.cumsum(breaks) - breaks

    width = sum(isinstance(name, str) for name in frame)
    surplus = frame.iloc[:, width:].notna().any(axis=1).to_numpy()
    frame = frame.drop(columns=frame.columns[width:])
    unchecked = frame.iloc[:, -1].isna().to_numpy(copy=True)  # pandas pads short rows,
    unchecked[::_CHUNK_ROWS] = True  # and may cut the first row of a chunk.
    suspect = surplus | (unchecked & (breaks == 0))
    blank = []
    for line, row in rows_at(layout, frame.index[suspect]):
        if not any(row):
            blank.append(line)
        elif len(row) < width or filled_width(row) > width:
            raise ValueError(_wrong_width(layout, line, len(row), width))
    frame.columns = list(frame.columns)
    return (frame.drop(index=blank) if blank else frame).rename_axis("line")


def _convert(column: pd.Series, path: FilePath, decimal: str, *, required: bool) -> pd.Series:
    """Turn a column of text into the numbers or booleans that it holds, if it does."""
    values = column.cat.categories.tolist()
    if not required:
        if {value.lower() for value in values} <= {"true", "false"} and column.notna().all():
            return recode(column, str.lower) == "true"
        # Fractions are measurements, so a word among them is a mistake and not a name.
        fractions = column.isin([value for value in values if FRACTION.fullmatch(value)])
        if 2 * fractions.sum() <= column.notna().sum():
            return column
    numbers = [_number(value, decimal) for value in values]
    wrong = column.isin([value for value, n in zip(values, numbers, strict=True) if n is None])
    if wrong.any():
        line = wrong.idxmax()
        raise ValueError(
            f"{path}, line {line}: {column[line]!r} in column {column.name!r} is not a number "
            f"such as -1{decimal}25. Correct it, or write nan if there is none."
        )
    return pd.Series(np.array([*numbers, np.nan])[column.cat.codes.to_numpy()], column.index)


def _number(text: str, decimal: str) -> float | None:
    if text in MISSING:
        return np.nan
    text = text.replace("\N{MINUS SIGN}", "-")
    other_mark = "," if decimal == "." else "."
    valid = NUMBER.fullmatch(text) and other_mark not in text
    return float(text.replace(",", ".")) if valid else None
