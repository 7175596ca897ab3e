"""The papers' tables and ours, behind the `skqm` command. Nothing here is public API."""
