"""
Comparing confidence measures
=============================

Which measure best foresees the verifier's errors? Each is trained on two noisy presentations of
every speaker, and tested on two others.
"""

import matplotlib.pyplot as plt
import pandas as pd

from skqm import (
    BayesConfidence,
    BNReliability,
    ClassifierConfidence,
    LogisticConfidence,
    MarginConfidence,
)
from skqm.datasets import load_trials
from skqm.metrics import accuracy_per_outcome
from skqm.plots import ConfidenceDisplay, ErrorRejectDisplay

trials = load_trials("babble").query("condition == 'noisy'")
train, test = trials[trials["presentation"] < 2], trials[trials["presentation"] >= 2]
X, y = test[["score", "energy_snr"]], test["is_client"]

kinds = BNReliability, ClassifierConfidence, LogisticConfidence, BayesConfidence, MarginConfidence
models = {kind.__name__: kind().fit(train[X.columns], train["is_client"]) for kind in kinds}
table = pd.DataFrame(
    {
        name: accuracy_per_outcome(y, model.predict(X), model.transform(X)[:, 2])
        for name, model in models.items()
    }
).T
print(table.assign(mean=table.mean(axis=1)).round(2).to_string())

# %%
# The measures that use the SNR draw clouds, since one score can earn different confidences.
# Discarding the least trusted trials shows what each is worth.

_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
ConfidenceDisplay.from_estimator(models, pd.concat([X[y], X[~y][::100]]), ax=left)
ErrorRejectDisplay.from_estimator(models, X, y, ax=right)
plt.show()
