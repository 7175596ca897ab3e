"""Kaldi's lists of one key and its value a line."""

from typing import NamedTuple

from skqm.io._text import FilePath, open_text


class Entry(NamedTuple):
    """What follows the key on a line, and the file and line for an error."""

    value: str
    place: str


def read_entries(path: FilePath) -> dict[str, Entry]:
    """Read lines of a key and a value."""
    entries: dict[str, Entry] = {}
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            place, cells = f"{path}, line {number}", line.strip().split(maxsplit=1)
            if not cells:
                continue
            if len(cells) == 1:
                raise ValueError(f"{place}: expected an id, a blank and a value, not {cells[0]!r}.")
            if cells[0] in entries:
                raise ValueError(
                    f"{place}: {cells[0]!r} is already in {entries[cells[0]].place}. Keep one."
                )
            entries[cells[0]] = Entry(cells[1], place)
    return entries


def read_utt2spk(path: FilePath) -> dict[str, str]:
    """Return the speaker of each utterance."""
    entries = read_entries(path)
    for value, place in entries.values():
        if len(value.split()) > 1:
            raise ValueError(f"{place}: expected one speaker without blanks, not {value!r}.")
    return {utterance: entry.value for utterance, entry in entries.items()}
