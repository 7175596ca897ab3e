"""
A quality measure of your own
=============================

Subclass ``QualityMeasure``, name the column, and write one method. The base reads files, skips
repeats, runs in parallel and gives NaN for silence.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import welch
from sklearn.exceptions import SkipTestWarning
from sklearn.utils.estimator_checks import check_estimator

from skqm.audio import NoSpeechWarning, add_noise
from skqm.datasets import make_speakers
from skqm.quality import QualityMeasure


class SpectralFlatness(QualityMeasure):
    """The geometric over the arithmetic mean of the spectrum, in decibels; white noise has 0."""

    column = "flatness"

    def measure(self, signal):
        _, power = welch(signal, self.sample_rate)
        return 10 * np.log10(power[1:] / power[1:].mean()).mean()


# %%
# It passes scikit-learn's suite, whose signals are too short to hold speech.

with warnings.catch_warnings():
    warnings.simplefilter("ignore", NoSpeechWarning)
    warnings.simplefilter("ignore", SkipTestWarning)
    print(len(check_estimator(SpectralFlatness())), "checks ran")

# %%
# And it follows the noise.

rng = np.random.RandomState(0)
recordings = make_speakers(10, 5, random_state=rng)["recording"]
snrs = rng.uniform(0, 30, len(recordings))
noisy = [
    add_noise(signal, rng.normal(size=len(signal)), snr)
    for signal, snr in zip(recordings, snrs, strict=True)
]

_, ax = plt.subplots(layout="constrained")
ax.scatter(snrs, SpectralFlatness().fit_transform(noisy))
ax.set(xlabel="SNR of the added noise (dB)", ylabel="Spectral flatness (dB)")
plt.show()
