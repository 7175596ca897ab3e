"""Synthetic speech."""

import numpy as np
from scipy import fft

VOWELS = np.array(
    [  # formant frequencies in hertz
        [290, 2250, 3000, 3700],
        [530, 1850, 2500, 3500],
        [730, 1150, 2450, 3400],
        [560, 850, 2400, 3400],
        [320, 880, 2250, 3300],
    ]
)
_FORMANT_WIDTHS = np.array([90, 110, 160, 220])
_NOISE_LEVEL = 3e-4


def probe_signal(duration: float, sample_rate: int, seed: int = 0) -> np.ndarray:
    """Return a fixed synthetic utterance. Saved systems depend on its samples."""
    rng = np.random.RandomState(seed)
    return utter(115.0, VOWELS, round(duration * sample_rate), sample_rate, rng)


def utter(
    pitch: float, vowels: np.ndarray, n_samples: int, sample_rate: int, rng: np.random.RandomState
) -> np.ndarray:
    """Return a run of syllables with pauses around it, over faint noise."""
    signal = rng.normal(0, _NOISE_LEVEL, n_samples)
    margin, order = int(0.25 * sample_rate), rng.permutation(len(vowels))
    start = margin
    while (length := int(rng.uniform(0.12, 0.22) * sample_rate)) < n_samples - margin - start:
        order = np.roll(order, 1)
        formants = vowels[order[0]] * rng.lognormal(0, 0.025, vowels.shape[1])
        syllable = _syllable(pitch * rng.lognormal(0, 0.06), formants, length, sample_rate, rng)
        signal[start : start + length] += rng.uniform(0.04, 0.1) * syllable
        start += length + int(rng.uniform(0.01, 0.05) * sample_rate)
    return signal.astype(np.float32)


def _syllable(
    pitch: float, formants: np.ndarray, length: int, sample_rate: int, rng: np.random.RandomState
) -> np.ndarray:
    """Pass glottal pulses and a little breath through one resonator a formant."""
    cycles = np.cumsum(pitch * np.linspace(1.05, 0.95, length) / sample_rate)
    source = np.diff(cycles.astype(int), prepend=0) + rng.normal(0, 0.01, length)
    n_fft = fft.next_fast_len(length, real=True)
    frequencies = fft.rfftfreq(n_fft, 1 / sample_rate)[:, None]
    resonances = formants**2 / (formants**2 - frequencies**2 + 1j * frequencies * _FORMANT_WIDTHS)
    voiced = fft.irfft(fft.rfft(source - source.mean(), n_fft) * resonances.prod(axis=1), n_fft)[
        :length
    ]
    return voiced / voiced.std() * np.sqrt(np.hanning(length))
