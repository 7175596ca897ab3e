"""How a table is laid out, judged from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile, islice

from skqm.io._text import FilePath, open_text, restore

NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf|infinity|nan)", re.I | re.A)
FRACTION = re.compile(r"[-+\N{MINUS SIGN}]?\d*[.,]\d+(e[+-]?\d+)?", re.I | re.A)
_SAMPLE_LINES = 1000


@dataclass(frozen=True)
class Layout:
    """The delimiter of a file (None for runs of blanks) and its first rows by line number."""

    path: FilePath
    delimiter: str | None
    rows: dict[int, list[str]]

    @property
    def first_line(self) -> int:
        return next(iter(self.rows))

    @property
    def first_row(self) -> list[str]:
        return self.rows[self.first_line]

    @property
    def width(self) -> int:
        """The usual number of cells a row, without empty ones at its end."""
        return Counter(map(filled_width, self.rows.values())).most_common(1)[0][0]

    def column(self, position: int) -> list[str]:
        """Return the filled cells of one column."""
        return [row[position] for row in self.rows.values() if any(row[position : position + 1])]

    def starting_at(self, line: int) -> "Layout":
        return replace(self, rows={n: row for n, row in self.rows.items() if n >= line})

    def below_title(self) -> "Layout":
        """Skip rows at the top that hold one cell, or that are narrow and set off by a gap."""
        width, start = self.width, self.first_line
        if self.delimiter is None or width < 2:
            return self
        for line, row in self.rows.items():
            filled = sum(map(bool, row))
            if filled > 1 and filled_width(row) >= width:
                break
            if filled == 1 or line + 1 not in self.rows:
                start = line + 1
        below = self.starting_at(start)
        return below if below.rows else self


def sniff(path: FilePath, delimiters: str = "\t;,") -> Layout:
    """Find the first of `delimiters` that splits most lines; blanks, if none does."""
    with open_text(path) as file:
        filled = ((n, line) for n, line in enumerate(file, 1) if line.strip(' \t\n,;"'))
        lines = dict(islice(dropwhile(lambda item: _is_comment(item[1]), filled), _SAMPLE_LINES))
        if any("\0" in line for line in lines.values()):
            raise UnicodeError
    if not lines:
        raise ValueError(f"{path} is empty.")
    delimiter = next((d for d in delimiters if _splits_most(lines.values(), d)), None)
    if delimiters and delimiter is None and len(next(iter(lines.values())).split()) == 1:
        delimiter = ","  # One column, whose cells may hold blanks.
    try:
        return Layout(path, delimiter, {n: split(line, delimiter) for n, line in lines.items()})
    except csv.Error as error:
        raise ValueError(f"{path} is not a table: {error}.") from None


def split(line: str, delimiter: str | None) -> list[str]:
    """Return the cells of one line."""
    if delimiter is None:
        return line.split()
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [restore(cell) for cell in cells]


def rows_at(layout: Layout, lines: Iterable[int]) -> Iterator[tuple[int, list[str]]]:
    """Yield the cells on some lines, ascending, to tell apart what pandas reads as missing."""
    with open_text(layout.path) as file:
        previous = 0
        for line in lines:
            text = next(islice(file, line - previous - 1, None), "")
            yield line, split(text, layout.delimiter)
            previous = line


def filled_width(row: list[str]) -> int:
    """Return the number of cells up to the last filled one."""
    return max((position for position, cell in enumerate(row, 1) if cell), default=0)


def _is_comment(line: str) -> bool:
    return line.startswith(("# ", "##", "#\n"))


def _splits_most(lines: Collection[str], delimiter: str) -> bool:
    unquoted = (re.sub(r'"[^"]*"', "x", line).strip(" ") for line in lines)
    return 2 * sum(delimiter in line for line in unquoted) > len(lines)
