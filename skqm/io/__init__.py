"""Read corpora, trial lists and score files."""

from skqm.io._corpus import find_audio, read_corpus
from skqm.io._scores import read_scores
from skqm.io._tables import parse_labels, read_table, write_table

__all__ = ["find_audio", "parse_labels", "read_corpus", "read_scores", "read_table", "write_table"]
