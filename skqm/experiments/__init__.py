"""The papers' tables and ours, behind `skqm reproduce`. Nothing here is public API."""
