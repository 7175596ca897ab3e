"""
Asking again
============

A second presentation halves the errors, and most of that gain needs only the doubtful trials to be
repeated. The threshold on confidence comes from a budget of re-acquisitions.
"""

import matplotlib.pyplot as plt
import pandas as pd

from skqm import BNReliability, QualityCalibrator, Reacquisition
from skqm.datasets import load_trials

trials = load_trials("babble").query("condition == 'noisy'")
train, test = trials[trials["presentation"] < 2], trials[trials["presentation"] >= 2]


def evaluate(estimator, columns, budget):
    policy = Reacquisition(estimator, budget=budget)
    policy.fit(train[columns], train["is_client"], dialogues=train[["speaker", "claim"]])
    report = policy.evaluate(test[columns], test["is_client"], dialogues=test[["speaker", "claim"]])
    return report | {"min_confidence": policy.min_confidence_}


_, ax = plt.subplots(layout="constrained")
for name, estimator, columns in (
    ("scores weighted by reliability", BNReliability(), ["score", "energy_snr"]),
    ("likelihood ratios summed", QualityCalibrator(), list(trials.loc[:, "score":])),
):
    table = pd.DataFrame(
        {
            budget: evaluate(estimator, columns, budget)
            for budget in (0, 0.05, 0.1, 0.2, 0.35, 0.5, 1)
        }
    ).T
    ax.plot(100 * table["reacquired"], 100 * table["eer"], "o-", label=name)
ax.set(xlabel="Asked again (% of trials)", ylabel="EER of whole dialogues (%)", ylim=0)
ax.legend()
plt.show()

# %%
# The budget counts all trials. Check what it means for clients, and what second chances do to the
# false-accept rate.

print(
    table[["min_confidence", "clients_reacquired", "impostors_reacquired", "far", "frr"]].round(3)
)
