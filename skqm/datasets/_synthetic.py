"""Synthetic voices, for tests and examples that run offline."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import fft
from sklearn.utils import check_random_state, check_scalar

_VOWELS = np.array(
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


def make_speakers(
    n_speakers: int = 10,
    n_recordings: int = 10,
    *,
    duration: float = 2.0,
    sample_rate: int = 16000,
    random_state: Any = None,
) -> pd.DataFrame:
    """Synthesize vowel babblers that a verifier can tell apart.

    Each speaker has a pitch, a vocal tract and vowels of their own. A recording is a run of
    syllables with pauses around it, over faint noise.

    Parameters
    ----------
    n_speakers, n_recordings : int, default=10
        How many speakers, and recordings of each.
    duration : float, default=2.0
        Seconds a recording, give or take a fifth.
    sample_rate : int, default=16000
    random_state : int, RandomState or None

    Returns
    -------
    DataFrame
        `speaker`, `recording` (a float32 array) and `gender`, as `read_corpus` gives them.

    Examples
    --------
    >>> make_speakers(2, 2, random_state=0)["speaker"].tolist()
    ['s000', 's000', 's001', 's001']
    """
    check_scalar(n_speakers, "n_speakers", Integral, min_val=1)
    check_scalar(n_recordings, "n_recordings", Integral, min_val=1)
    check_scalar(duration, "duration", Real, min_val=1)
    rng, rows = check_random_state(random_state), []
    for index in range(n_speakers):
        gender = "mf"[index % 2]
        pitch, tract = np.array([115, 1.0] if gender == "m" else [205, 1.15]) * rng.lognormal(
            0, [0.12, 0.04]
        )
        vowels = _VOWELS * tract * rng.lognormal(0, 0.07, _VOWELS.shape)
        for _ in range(n_recordings):
            n_samples = int(duration * rng.uniform(0.8, 1.2) * sample_rate)
            rows.append(
                (f"s{index:03d}", _utter(pitch, vowels, n_samples, sample_rate, rng), gender)
            )
    return pd.DataFrame(rows, columns=["speaker", "recording", "gender"])


def _utter(
    pitch: float, vowels: np.ndarray, n_samples: int, sample_rate: int, rng: np.random.RandomState
) -> np.ndarray:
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
