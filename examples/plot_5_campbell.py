"""
A neural network as a confidence
================================

Campbell et al. train a perceptron from the score, the duration and the SNR to the identity
(reliability paper, section 2.2). Any scikit-learn classifier can take that place.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from skqm import ClassifierConfidence
from skqm.datasets import load_trials
from skqm.metrics import outcome_accuracy_scorer

trials = load_trials("babble").query("condition == 'noisy'")
train, test = trials[trials["presentation"] < 2], trials[trials["presentation"] >= 2]
columns = ["score", "speech_duration", "energy_snr"]
mlp = MLPClassifier((4,), alpha=1, early_stopping=True, random_state=0)

# %%
# In Campbell's form, the network gives the probability that the speaker is the client.

campbell = make_pipeline(StandardScaler(), RandomOverSampler(random_state=0), mlp)
campbell.fit(train[columns], train["is_client"])

_, ax = plt.subplots(layout="constrained")
scores = np.linspace(-0.3, 0.5, 200)
for snr in (10, 20, 35):
    grid = pd.DataFrame({"score": scores, "speech_duration": 2.5, "energy_snr": snr})
    ax.plot(scores, campbell.predict_proba(grid)[:, 1], label=f"SNR {snr} dB")
ax.set(xlabel="score", ylabel="Probability of a client")
ax.legend()
plt.show()

# %%
# ``ClassifierConfidence`` trains the same network with the four outcomes balanced, so that it
# judges the verifier's decisions.

model = ClassifierConfidence(make_pipeline(StandardScaler(), mlp)).fit(
    train[columns], train["is_client"]
)
print(f"Outcome accuracy: {outcome_accuracy_scorer(model, test[columns], test['is_client']):.1%}")
