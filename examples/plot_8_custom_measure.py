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

from skqm import SpeechQuality
from skqm.audio import NoSpeechWarning, add_noise, check_audio_transformer
from skqm.datasets import make_speakers
from skqm.quality import QualityMeasure


class SpectralFlatness(QualityMeasure):
    """The geometric over the arithmetic mean of the spectrum, in decibels; white noise has 0."""

    column = "flatness"

    def measure(self, signal):
        _, power = welch(signal, self.sample_rate)
        return 10 * np.log10(power[1:] / power[1:].mean()).mean()


# %%
# scikit-learn's suite checks the interface, but its signals are too short to reach ``measure``.
# ``check_audio_transformer`` runs on recordings of real length.

check_audio_transformer(SpectralFlatness())
with warnings.catch_warnings():
    warnings.simplefilter("ignore", NoSpeechWarning)
    warnings.simplefilter("ignore", SkipTestWarning)
    print(len(check_estimator(SpectralFlatness())), "checks ran")

# %%
# It shares one pass over the recordings with other measures, and it follows the noise.

rng = np.random.RandomState(0)
recordings = make_speakers(10, 5, random_state=rng)["recording"]
snrs = rng.uniform(0, 30, len(recordings))
noisy = [
    add_noise(signal, rng.normal(size=len(signal)), snr)
    for signal, snr in zip(recordings, snrs, strict=True)
]

quality = SpeechQuality(["percentile_snr", SpectralFlatness()]).set_output(transform="pandas")
table = quality.fit_transform(noisy)

_, ax = plt.subplots(layout="constrained")
ax.scatter(table["percentile_snr"], table["flatness"])
ax.set(xlabel="Measured SNR (dB)", ylabel="Spectral flatness (dB)")
plt.show()
