"""
From audio to likelihood ratios, with a cohort
==============================================

This is the whole path: enroll speakers, describe noisy trials against a cohort of other speakers,
and calibrate. The voices are synthetic; ``skqm.io.read_corpus`` gives the same table for a folder.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from skqm import MFCC, CohortEvidence, GMMUBMVerifier, QualityCalibrator
from skqm.audio import add_noise, pink_noise
from skqm.datasets import make_speakers
from skqm.model_selection import cross_val_log_ratios
from skqm.plots import DetDisplay

corpus = make_speakers(70, 10, random_state=0)
clients, cohort = corpus[:400], corpus[400:]
enrollment, tests = clients[clients.index % 10 < 5], clients[clients.index % 10 >= 5]
verifier = make_pipeline(MFCC(), GMMUBMVerifier(32)).fit(
    enrollment["recording"], enrollment["speaker"]
)

# %%
# Each test recording gets its own amount of noise, and claims to be every client.

rng = np.random.RandomState(0)
noise = pink_noise(160_000, random_state=rng)
noisy = [
    add_noise(signal, noise, rng.uniform(20, 50), random_state=rng) for signal in tests["recording"]
]
trials = tests.assign(recording=noisy).merge(
    pd.DataFrame({"claim": verifier.classes_}), how="cross"
)
truth = trials["claim"] == trials["speaker"]

# %%
# The evidence learns nothing from the trials, so it can be computed once, outside the folds.

describe = CohortEvidence(FrozenEstimator(verifier), cohort, with_score=True)
evidence = describe.set_output(transform="pandas").fit_transform(trials)
ratios = cross_val_log_ratios(
    QualityCalibrator(), evidence, truth, groups=trials[["speaker", "claim"]]
)
DetDisplay.from_predictions(
    truth,
    {"raw score": evidence["score"], "adaptive S-norm": evidence["s_norm"], "calibrated": ratios},
)
plt.show()
