"""From a file or an array to a mono float32 signal."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import ArrayLike

from skqm.audio._channels import ChannelMixer

MAX_DURATION = 12 * 3600
AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".nist"}
    | {".aif", ".aiff", ".au", ".caf", ".w64", ".rf64"}
)
_BLOCK = 1 << 18


@dataclass(frozen=True)
class Segment:
    """A part of an audio file, usable wherever a path is.

    Parameters
    ----------
    path : str or path
        The file.
    start, end : float
        Seconds from the file's beginning. Without `end`, the part runs to the file's end.
    channel : int, optional
        The channel to read, from 0. It overrides the reader's `channel`.
    """

    path: str | os.PathLike[str]
    start: float = 0.0
    end: float | None = None
    channel: int | None = None

    def __str__(self) -> str:
        whole = self.start == 0 and self.end is None
        span = "" if whole else f"[{self.start}:{'' if self.end is None else self.end}]"
        return f"{self.path}{span}" + ("" if self.channel is None else f"[channel {self.channel}]")


def read_audio(
    path: str | os.PathLike[str] | Segment, sample_rate: int = 16000, *, channel: int | None = None
) -> np.ndarray:
    """Read an audio file as one channel at a given rate.

    Parameters
    ----------
    path : str, path or Segment
        WAV, FLAC, Ogg, Opus, MP3, SPHERE or anything else that libsndfile decodes, of at most
        12 hours.
    sample_rate : int, default=16000
        The rate of the result.
    channel : int, optional
        The channel to keep, from 0; a mono file ignores it. By default the channels are
        averaged, and unrelated ones, such as the two sides of a call, are an error.

    Returns
    -------
    ndarray of shape (n_samples,), float32
        The signal, with full scale at 1.
    """
    segment = path if isinstance(path, Segment) else Segment(path)
    if segment.channel is not None:
        channel = segment.channel
    if not Path(segment.path).is_file():
        if Path(segment.path).is_dir():
            raise IsADirectoryError(f"{segment.path} is a folder; list its files with read_corpus.")
        raise FileNotFoundError(f"No such audio file: {segment.path}")
    if Path(segment.path).stat().st_size == 0:
        return np.empty(0, np.float32)
    try:
        with soundfile.SoundFile(
            os.fsencode(segment.path) if os.name == "posix" else segment.path
        ) as file:
            return _decode(file, segment, sample_rate, channel)
    except soundfile.LibsndfileError as error:
        raise OSError(
            f"Cannot read {segment.path} as audio: {error.error_string} "
            "If it is audio, convert it to WAV or FLAC."
        ) from None


def _decode(
    file: soundfile.SoundFile, segment: Segment, sample_rate: int, channel: int | None
) -> np.ndarray:
    """Mix and resample block by block, so that only the result is ever held whole."""
    first, count = _frame_range(file, segment)
    if first:
        file.seek(first)
    mixer = ChannelMixer(file.channels, channel, file.samplerate, str(segment))
    stream = soxr.ResampleStream(file.samplerate, sample_rate, 1)
    signal = np.empty(count * sample_rate // file.samplerate + 2, np.float32)
    filled = 0
    while count:
        block = file.read(min(count, _BLOCK), dtype="float32", always_2d=True)
        count = count - len(block) if len(block) else 0
        _check_finite(block, str(segment))
        mono = mixer.mix(block)
        if file.samplerate != sample_rate:
            mono = stream.resample_chunk(mono, last=count == 0)
        signal[filled : filled + len(mono)] = mono
        filled += len(mono)
    mixer.check()
    return signal[:filled]


def _frame_range(file: soundfile.SoundFile, segment: Segment) -> tuple[int, int]:
    first = round(segment.start * file.samplerate)
    last = file.frames if segment.end is None else round(segment.end * file.samplerate)
    if not 0 <= first <= min(last, file.frames):
        duration = file.frames / file.samplerate
        raise ValueError(f"The segment {segment} is not within the file's {duration:.2f} s.")
    count = min(last, file.frames) - first
    if count > MAX_DURATION * file.samplerate:
        raise ValueError(
            f"The header of {segment} promises {count / file.samplerate / 3600:.3g} hours, and "
            f"the limit is {MAX_DURATION // 3600}. Read it in parts with Segment, or repair it."
        )
    return first, count


def as_signal(samples: ArrayLike, name: str = "signal") -> np.ndarray:
    """Return 1-D samples as floats, with integers scaled by the range of their type."""
    signal = np.asarray(samples)
    if signal.ndim != 1 or signal.dtype.kind not in "fiu":
        raise ValueError(
            f"{name} must be a 1-D array of samples, not {signal.dtype} of shape "
            f"{signal.shape}. Of several channels, pass one or their mean; read a file with "
            "read_audio."
        )
    if signal.dtype.kind == "f":
        _check_finite(signal, name)
        return signal if signal.dtype in (np.float32, np.float64) else signal.astype(np.float32)
    scaled: np.ndarray = signal.astype(np.float64 if signal.itemsize > 4 else np.float32)
    scaled /= 2.0 ** (8 * signal.itemsize - 1)
    if signal.dtype.kind == "u":
        scaled -= 1
    return scaled


def _check_finite(samples: np.ndarray, name: str) -> None:
    if samples.size and not (np.isfinite(samples.min()) and np.isfinite(samples.max())):
        raise ValueError(f"{name} holds NaN or infinite samples; repair it or leave it out.")
