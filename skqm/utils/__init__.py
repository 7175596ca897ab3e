"""Checks, labels, speakers, files and parallel work that all packages share. None is public."""
