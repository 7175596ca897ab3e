"""
Searching over thresholds
=========================

A confidence estimator has two thresholds, and each needs its own scoring. ``threshold`` makes the
decision, so the default score, 1 - HTER, chooses it. ``min_confidence`` says which decisions are
reliable, so the accuracy over the four outcomes chooses it.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GridSearchCV

from skqm import BNReliability, SpeakerKFold
from skqm.datasets import load_trials
from skqm.metrics import outcome_accuracy_scorer

trials = load_trials("three_conditions")
X, y, groups = trials[["score", "energy_snr"]], trials["is_client"], trials[["speaker", "claim"]]

model = BNReliability()
searches = [
    ("threshold", np.linspace(-0.05, 0.2, 11), None, "1 - HTER"),
    ("min_confidence", np.linspace(0.1, 0.9, 9), outcome_accuracy_scorer, "Outcome accuracy"),
]
_, axes = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
for ax, (name, values, scoring, label) in zip(axes, searches, strict=True):
    search = GridSearchCV(model, {name: values}, scoring=scoring, cv=SpeakerKFold(5))
    model = search.fit(X, y, groups=groups).best_estimator_
    ax.plot(values, search.cv_results_["mean_test_score"], "o-")
    ax.set(xlabel=name, ylabel=label, title=f"Best: {search.best_params_[name]:.3g}")
plt.show()
