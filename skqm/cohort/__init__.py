"""Score normalization, the same for claims and pairs."""
