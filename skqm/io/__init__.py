"""Corpora, score files, tables and saved verifiers."""

from skqm.io._corpus import find_audio, read_corpus
from skqm.io._quality import join_quality
from skqm.io._scores import read_scores
from skqm.io._tables import parse_labels, read_table, write_table
from skqm.io._verifier import load_verifier, save_verifier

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
