"""The quality measures of one recording."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from skqm.audio._frames import Frames
from skqm.audio._vad import loud_frames, peaky_frames, with_hangover
from skqm.utils._parallel import slices

PAPER_MEASURES = ("energy_snr", "entropy_snr", "skewness", "kurtosis", "center_bin")
MEASURES = (*PAPER_MEASURES, "speech_duration", "percentile_snr", "clipping", "bandwidth")

_N_BINS = 100
_MIN_PAUSE_FRAMES = 10
_CLIPPING_MARGIN = 1e-3  # of the range of the samples
_BAND_EDGE = 1e-5  # power against the strongest frequency
_BLOCK = 1 << 16


class Measures:
    """One method for each name in `MEASURES`; what several of them need is computed once."""

    def __init__(self, frames: Frames) -> None:
        self.frames = frames

    def energy_snr(self) -> float:
        return self._snr(self._speech)

    def entropy_snr(self) -> float:
        return self._snr(with_hangover(peaky_frames(self.frames)))

    def skewness(self) -> float:
        return self._moments[1] / self._moments[0] ** 1.5

    def kurtosis(self) -> float:
        return self._moments[2] / self._moments[0] ** 2

    def center_bin(self) -> float:
        low, high = self.frames.extremes
        edges, below = np.arange(_N_BINS, dtype=np.int32), np.zeros(_N_BINS, int)
        for block in self._blocks():
            position = block - low
            position *= _N_BINS / (high - low)
            bins = position.astype(np.int32)
            bins.sort()  # with so few distinct values, faster than bincount
            below += bins.searchsorted(edges)
        fullest = np.diff(below, append=len(self.frames.signal)).max()
        return fullest / (len(self.frames.signal) - fullest)

    def speech_duration(self) -> float:
        seconds = self._speech.sum() * self.frames.hop / self.frames.sample_rate
        return seconds or np.nan

    def percentile_snr(self) -> float:
        if not len(self.frames.audible):
            return np.nan
        noise, speech = np.percentile(self.frames.energy[self.frames.audible], [10, 90])
        return 10 * np.log10(speech / noise)

    def clipping(self) -> float:
        low, high = self.frames.extremes
        margin = _CLIPPING_MARGIN * (high - low)
        extreme = sum(
            np.count_nonzero(block <= low + margin) + np.count_nonzero(block >= high - margin)
            for block in self._blocks()
        )
        return (extreme - 2) / len(self.frames.signal)  # every signal has two extremes

    def bandwidth(self) -> float:
        if not self._speech.any():
            return np.nan
        spectrum = self.frames.mean_spectrum(np.flatnonzero(self._speech)[::4])
        return self.frames.frequencies[spectrum >= _BAND_EDGE * spectrum.max()][-1]

    @cached_property
    def _speech(self) -> np.ndarray:
        return with_hangover(loud_frames(self.frames))

    def _snr(self, speech: np.ndarray) -> float:
        if not speech.any():
            return np.nan
        audible, energy = self.frames.audible, self.frames.energy
        pauses = audible[~speech[audible]]
        if len(pauses) < _MIN_PAUSE_FRAMES:
            pauses = self.frames.quietest
        return 10 * np.log10(energy[audible[speech[audible]]].mean() / energy[pauses].mean())

    @cached_property
    def _moments(self) -> np.ndarray:
        """The second, third and fourth central moments, in units of the range."""
        low, high = self.frames.extremes
        mean, sums = self.frames.signal.mean(), np.zeros(3)
        for block in self._blocks():
            centered = block - mean
            centered *= 1 / (high - low)  # fourth powers of faint signals would underflow
            squared = centered * centered
            sums += centered @ centered, squared @ centered, squared @ squared
        return sums / len(self.frames.signal)

    def _blocks(self) -> Iterator[np.ndarray]:
        return (self.frames.signal[block] for block in slices(len(self.frames.signal), _BLOCK))
