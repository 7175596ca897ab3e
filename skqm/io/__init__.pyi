from ._corpus import find_audio, read_corpus
from ._quality import join_quality
from ._scores import read_scores
from ._tables import parse_labels, read_table, write_table
from ._verifier import load_verifier, save_verifier

__all__ = [
    "find_audio",
    "join_quality",
    "load_verifier",
    "parse_labels",
    "read_corpus",
    "read_scores",
    "read_table",
    "save_verifier",
    "write_table",
]
