"""The speakers' genders, from the lists that corpora come with."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from skqm.io._entries import read_entries
from skqm.io._tables import read_table
from skqm.io._text import open_text

_GENDERS = {"m": "m", "male": "m", "f": "f", "female": "f"}
_UNSTATED = {"", "-", "?", "u", "x", "o", "na", "n/a", "nan", "unknown", "other", "nonbinary"}


def read_genders(folder: Path, speakers: set[str]) -> dict[str, str]:
    """Return "m" or "f" for each of `speakers` whose gender the corpus states."""
    unpadded = {speaker.lstrip("0"): speaker for speaker in speakers}
    genders: dict[str, str] = {}
    for speaker, word, place in _statements(folder):
        if speaker not in speakers:
            if namesake := unpadded.get(speaker.lstrip("0")):
                raise ValueError(
                    f"{place}: the speaker {speaker!r} is {namesake!r} in the corpus. "
                    "Restore the leading zeros; a spreadsheet keeps them in a column of text."
                )
        elif word.lower() not in _UNSTATED:
            if word.lower() not in _GENDERS:
                raise ValueError(f"{place}: unknown gender {word!r}. Write m, f or unknown.")
            gender = _GENDERS[word.lower()]
            if genders.setdefault(speaker, gender) != gender:
                raise ValueError(f"{place}: {speaker!r} already has another gender. Keep one.")
    return genders


def _statements(folder: Path) -> Iterator[tuple[str, str, str]]:
    """Yield a speaker, a word for the gender, and the file and line that say so."""
    if (folder / "spk2gender").is_file():
        for speaker, entry in read_entries(folder / "spk2gender").items():
            yield speaker, entry.value, entry.place
    if (folder / "speakers.csv").is_file():
        yield from _from_table(folder / "speakers.csv", "speaker")
    # These two lie beside the subsets, of which people often pass one.
    for root in (folder, folder.parent):
        if (root / "vox1_meta.csv").is_file():
            yield from _from_table(root / "vox1_meta.csv", "VoxCeleb1 ID")
        if (root / "SPEAKERS.TXT").is_file():
            yield from _from_librispeech(root / "SPEAKERS.TXT")


def _from_table(path: Path, key: str) -> Iterator[tuple[str, str, str]]:
    table = read_table(path, text_columns=[key, "gender", "sex"], required=[key])
    words = table.get("gender", table.get("sex", pd.Series()))
    for line, word in words.dropna().items():
        yield table.at[line, key], word, f"{path}, line {line}"


def _from_librispeech(path: Path) -> Iterator[tuple[str, str, str]]:
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if match := re.match(r"(\d+) *\| *([MF]) *\|", line):
                yield match[1], match[2], f"{path}, line {number}"
