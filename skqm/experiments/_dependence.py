"""The quality paper's Tables 2 and 3, and Figures 1 and 3."""

import numpy as np
import pandas as pd

from skqm.decision import ScoreThreshold
from skqm.experiments._study import Study
from skqm.plots import QualityDensityDisplay, QualityScoreDisplay
from skqm.quality import PAPER_MEASURES
from skqm.report import LEGEND, Picture, Results, Table, dependence_table

_BANCA = [
    [-0.18, 0.49, 0.04, 0.15, 0.28, 0.11, 0.08, 0.04],
    [-0.17, 0.48, 0.04, 0.12, 0.27, 0.09, 0.07, 0.04],
    [-0.06, 0.31, 0.03, 0.09, 0.05, 0.04, 0.06, 0.01],
    [-0.04, 0.16, 0.03, 0.08, -0.02, 0.07, 0.09, 0.01],
    [-0.11, 0.27, 0.04, 0.06, 0.10, 0.06, 0.06, 0.02],
]
_XM2VTS = [
    [0.09, 0.34, 0.03, 0.06, -0.05, 0.15, 0.01, 0.03],
    [np.nan, 0.27, 0.03, 0.05, -0.03, 0.11, 0.01, 0.02],
    [0.08, 0.52, 0.03, 0.14, -0.03, 0.14, 0.01, 0.04],
    [0.07, 0.43, 0.03, 0.09, -0.03, 0.11, 0.01, 0.02],
    [0.09, 0.41, 0.02, 0.08, -0.05, 0.10, 0.01, 0.02],
]


def run(study: Study) -> Results:
    """Tables 2 and 3 of the quality paper: what does each measure tell of scores and errors?"""
    columns = ["score", *PAPER_MEASURES]
    for number, protocol, setting, printed in (
        (2, "three_conditions", "three conditions, MFCC (paper: BANCA)", _BANCA),
        (3, "clean_centroids", "clean speech, 16 subband centroids (paper: XM2VTS)", _XM2VTS),
    ):
        trials = study.trials(protocol)
        ours = dependence_table(trials[columns], trials["is_client"])
        paper = pd.DataFrame(printed, index=ours.index + ", paper", columns=ours.columns)
        table = pd.concat([ours, paper]).loc[np.ravel([ours.index, paper.index], "F")]
        yield Table(
            f"quality_table{number}", f"Quality paper, Table {number}: {setting}", table, LEGEND
        )

    trials = study.trials("three_conditions")
    evidence, truth = trials[columns], trials["is_client"]
    model = ScoreThreshold().fit(evidence, truth)
    yield Picture(
        "quality_figure1",
        "Quality paper, Fig. 1",
        lambda ax: QualityScoreDisplay.from_estimator(model, evidence, truth, "energy_snr", ax=ax),
    )
    yield Picture(
        "quality_figure3",
        "Quality paper, Fig. 3",
        lambda ax: QualityDensityDisplay.from_estimator(
            model, evidence, truth, "entropy_snr", ax=ax
        ),
    )
