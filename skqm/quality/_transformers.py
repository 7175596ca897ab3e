"""Quality measures as transformers."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from skqm.audio._frames import Frames
from skqm.audio._transformer import RecordingTransformer
from skqm.quality._measures import MEASURES, Measures
from skqm.utils._params import check_option


class SpeechQuality(RecordingTransformer):
    """Compute any of the quality measures, in one pass over each recording.

    All of them ignore gain and DC offset. Silence, a constant or a clip under 0.1 s gives NaN.

    ===================  ==================================================================
    `energy_snr`         See `EnergySNR`.
    `entropy_snr`        See `EntropySNR`.
    `skewness`           See `Skewness`.
    `kurtosis`           See `Kurtosis`.
    `center_bin`         See `CenterBin`.
    `speech_duration`    Seconds of speech by `energy_vad`; little speech makes a noisy score.
    `percentile_snr`     The 90th over the 10th percentile of frame energy, in decibels. It
                         needs no detector, so it holds where detectors fail.
    `clipping`           The share of samples pinned at the signal's two extremes.
    `bandwidth`          The highest frequency, in hertz, at which the speech comes within
                         50 dB of its strongest. It exposes upsampled telephone audio.
    ===================  ==================================================================

    Parameters
    ----------
    measures : str or list of str, optional
        The columns to compute, in order. By default, all.
    sample_rate : int, default=16000
        The rate of arrays. Files are resampled to it.
    channel : int, optional
        The channel to read from files that have several. By default they are averaged.
    on_error : {"raise", "nan"}, default="raise"
        With "nan", recordings that cannot be read give NaN, and one warning names them.
    n_jobs : int, optional
        How many chunks of recordings joblib analyzes at once.
    verbose : bool, default=False
        Show a progress bar.

    Examples
    --------
    >>> from skqm.datasets import make_speakers
    >>> recordings = make_speakers(2, 3, random_state=0)["recording"]
    >>> quality = SpeechQuality(["energy_snr", "kurtosis"]).set_output(transform="pandas")
    >>> quality.fit_transform(recordings).shape
    (6, 2)
    """

    def __init__(
        self,
        measures: str | Sequence[str] | None = None,
        *,
        sample_rate: int = 16000,
        channel: int | None = None,
        on_error: str = "raise",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            sample_rate=sample_rate,
            channel=channel,
            on_error=on_error,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        self.measures = measures

    def _columns(self) -> Sequence[str]:
        if self.measures is None:
            return MEASURES
        return [self.measures] if isinstance(self.measures, str) else self.measures

    def _check_params(self) -> None:
        super()._check_params()
        columns = self._columns()
        for name in columns:
            check_option(name, "measures", MEASURES)
        if not len(columns) or len(set(columns)) < len(columns):
            raise ValueError(f"measures={self.measures!r} must name one or more, each once.")

    def _analyze(self, frames: Frames) -> Sequence[float]:
        measures = Measures(frames)
        return [getattr(measures, name)() for name in self._columns()]


class QualityMeasure(RecordingTransformer):
    """The base of a transformer with one column: set `column` and write `measure`.

    The base reads the recordings, analyzes each once, gives NaN for blank ones, and passes
    `check_estimator`. Its parameters are those of `SpeechQuality`, less `measures`.

    Examples
    --------
    >>> import numpy as np
    >>> class CrestFactor(QualityMeasure):
    ...     column = "crest_factor"
    ...
    ...     def measure(self, signal):
    ...         return np.abs(signal - signal.mean()).max() / signal.std()
    >>> CrestFactor().transform([np.sin(np.arange(16000))]).round(2)
    array([[1.41]])
    """

    column: ClassVar[str]

    @abstractmethod
    def measure(self, signal: np.ndarray) -> float:
        """Return the quality of float samples at `sample_rate`, or NaN if it cannot be told."""

    def _columns(self) -> Sequence[str]:
        return [self.column]

    def _analyze(self, frames: Frames) -> Sequence[float]:
        return [self.measure(frames.signal)]


class _BuiltInMeasure(RecordingTransformer):
    column: ClassVar[str]

    def _columns(self) -> Sequence[str]:
        return [self.column]

    def _analyze(self, frames: Frames) -> Sequence[float]:
        return [getattr(Measures(frames), self.column)()]


class EnergySNR(_BuiltInMeasure):
    """The signal-to-noise ratio in decibels, with speech found by `energy_vad`.

    This is eq. 8 of the reliability paper, with the mean energies that its text describes in
    place of the printed sums. Digital silence is no pause. Where the pauses last under 0.1 s,
    the quietest tenth of the frames stands for the noise.

    The parameters are those of `SpeechQuality`, less `measures`.

    Examples
    --------
    >>> from skqm.datasets import make_speakers
    >>> EnergySNR().fit_transform(make_speakers(2, 3, random_state=0)["recording"]).shape
    (6, 1)
    """

    column = "energy_snr"


class EntropySNR(_BuiltInMeasure):
    """The ratio of `EnergySNR`, with speech found by `entropy_vad` (quality paper, 3.1).

    The parameters are those of `SpeechQuality`, less `measures`.
    """

    column = "entropy_snr"


class Skewness(_BuiltInMeasure):
    """The skewness of the samples (quality paper, eq. 8), which noise pulls toward 0.

    The parameters are those of `SpeechQuality`, less `measures`.
    """

    column = "skewness"


class Kurtosis(_BuiltInMeasure):
    """The kurtosis of the samples (quality paper, eq. 9), which noise pulls toward a Gaussian's 3.

    The parameters are those of `SpeechQuality`, less `measures`.
    """

    column = "kurtosis"


class CenterBin(_BuiltInMeasure):
    """The fullest of 100 equal amplitude bins over all the others (quality paper, eq. 10).

    The parameters are those of `SpeechQuality`, less `measures`.
    """

    column = "center_bin"
