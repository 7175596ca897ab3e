"""Regenerate the shipped tables: `python -m skqm.datasets CORPUS FOLDER`."""

import sys
from pathlib import Path

from skqm.datasets import build_trials
from skqm.datasets._protocols import PROTOCOLS
from skqm.datasets._storage import write_trials
from skqm.quality import MEASURES

if __name__ == "__main__":
    corpus, folder = sys.argv[1:]
    for protocol in PROTOCOLS:
        trials = build_trials(corpus, protocol, n_jobs=-1, verbose=sys.stderr.isatty())
        if protocol == "clean_centroids":  # only its measures are studied, and space is short
            trials = trials.loc[:, : MEASURES[-1]]
        write_trials(trials, Path(folder) / f"{protocol}.npz")
