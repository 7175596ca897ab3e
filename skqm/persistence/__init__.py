"""The archive in which verifiers and systems are saved without pickle. Nothing here is public."""

from skqm.persistence._archive import read_archive, write_archive
from skqm.persistence._saveable import Saveable

__all__ = ["Saveable", "read_archive", "write_archive"]
