"""
Likelihood ratios for a court
=============================

An expert reports a likelihood ratio, shows that the method is valid under like conditions, and says
how far the ratio can be trusted. The prior odds are the court's.
"""

import matplotlib.pyplot as plt
import numpy as np

from skqm import QualityCalibrator
from skqm.datasets import load_trials
from skqm.forensic import assess_cases
from skqm.model_selection import cross_val_log_ratios
from skqm.plots import CrossEntropyDisplay, TippettDisplay

trials = load_trials("three_conditions")
suspect = trials["claim"][0]
cases = trials.query("claim == @suspect").groupby("is_client").head(3)
reference = trials[~trials[["speaker", "claim"]].isin(set(cases["speaker"])).any(axis=1)]
X, y, groups = reference.loc[:, "score":], reference["is_client"], reference[["speaker", "claim"]]

# %%
# Validation comes first, on speakers that the calibrator has not seen.

ratios = cross_val_log_ratios(QualityCalibrator(), X, y, groups=groups, cv=10)
_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
TippettDisplay.from_predictions(y, ratios, ax=left)
CrossEntropyDisplay.from_predictions(y, ratios, ax=right)
plt.show()

# %%
# Then the cases. Report the bounded ratio: the reference data supports nothing stronger.

report = assess_cases(
    X,
    y,
    cases.loc[:, "score":],
    groups=groups,
    quality=["energy_snr"],
    prior_odds=1 / 100,
    n_resamples=100,
)
report[["log_ratio", "low", "high", "bounded"]] /= np.log(10)  # courts are used to powers of ten
print(cases[["is_client", "condition"]].join(report.round(2)).to_string(index=False))
