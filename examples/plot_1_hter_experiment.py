"""
The 10-fold HTER experiment
===========================

The quality paper asks whether a quality measure beside the score lowers the half total error rate.
That is a plain Pipeline under cross-validation. The shipped trials are real speech under three
simulated conditions.
"""

import matplotlib.pyplot as plt
from sklearn.compose import make_column_transformer
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from skqm import BoostedTreeClassifier, SpeakerKFold
from skqm.datasets import load_trials
from skqm.metrics import bootstrap_interval, half_total_error_rate
from skqm.quality import PAPER_MEASURES

trials = load_trials("three_conditions")
truth, groups = trials["is_client"], trials[["speaker", "claim"]]


def decide(measures):
    select = make_column_transformer(("passthrough", ["score", *measures]))
    model = make_pipeline(select, BoostedTreeClassifier())
    return cross_val_predict(model, trials, truth, groups=groups, cv=SpeakerKFold(10))


# %%
# A measure earns only what it gains over the same trees on the score alone. The interval resamples
# speakers; where it crosses zero, the gain lies within the noise.

alone = decide([])
print(f"Score alone: HTER {half_total_error_rate(truth, alone):.2%}")

_, ax = plt.subplots(layout="constrained")
for name, measures in (
    {name: [name] for name in PAPER_MEASURES} | {"all five": PAPER_MEASURES}
).items():
    change = bootstrap_interval(
        half_total_error_rate, truth, decide(measures), baseline=alone, groups=groups
    )
    ax.hlines(name, 100 * change.low, 100 * change.high)
    ax.plot(100 * change.value, name, "o", color="C0")
ax.axvline(0, color="gray")
ax.set(xlabel="Change in HTER (points), with its 95% interval")
plt.show()
