"""The base of quality measures."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from skqm.audio._analysis import Analysis
from skqm.audio._transformer import RecordingTransformer


class Measure(RecordingTransformer):
    """A transformer with one column, which reads the analysis that all measures share."""

    column: ClassVar[str]

    @abstractmethod
    def value(self, analysis: Analysis) -> float:
        """Return the quality of one recording that is not blank, or NaN if it cannot be told."""

    def _columns(self) -> Sequence[str]:
        return [self.column]

    def analyze(self, analysis: Analysis) -> np.ndarray:
        """Return the row of one recording."""
        return np.array([float(self.value(analysis))])


class QualityMeasure(Measure):
    """The base of a measure of your own: set `column` and write `measure`.

    The base reads the recordings, analyzes each once, and gives NaN for blank ones. An instance
    works alone, or among the `measures` of `SpeechQuality`, whose other parameters it has.

    See Also
    --------
    skqm.audio.check_audio_transformer : Checks a measure on recordings of real length.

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

    @abstractmethod
    def measure(self, signal: np.ndarray) -> float:
        """Return the quality of float samples at `sample_rate`, or NaN if it cannot be told."""

    def value(self, analysis: Analysis) -> float:
        """Return `measure` of a copy of the samples, which other measures may share."""
        return self.measure(analysis.signal.copy())
