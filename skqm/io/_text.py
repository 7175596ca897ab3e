"""Open text files, and keep text from turning into spreadsheet formulas."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]

# Leading apostrophes count as part of a formula, so that protecting can always be undone.
_FORMULA = re.compile(r"['\s]*[=+\-@]")


@contextmanager
def open_text(path: FilePath) -> Iterator[TextIO]:
    """Open a UTF-8 file that can be read more than once."""
    if Path(path).is_dir():
        raise IsADirectoryError(f"{path} is a folder; pass a file.")
    if not Path(path).exists():
        raise FileNotFoundError(f"No such file: {path}")
    if not Path(path).is_file():
        raise OSError(f"{path} is a pipe or a device; save its text to a file and pass that.")
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeError:
        raise ValueError(
            f"{path} is not UTF-8 text. Unpack it if it is compressed, or save it with the "
            'encoding UTF-8 ("CSV UTF-8" in a spreadsheet).'
        ) from None


def protect(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    return f"'{text}" if _FORMULA.match(text) else text


def restore(cell: str) -> str:
    """Return the text of a cell without padding and without the mark of `protect`."""
    text = cell.strip()
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
