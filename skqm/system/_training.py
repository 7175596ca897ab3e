"""From a development corpus to labelled presentations."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skqm.audio import RandomDegradation, make_babble, pink_noise
from skqm.audio._recordings import load_recording
from skqm.audio._transformer import AudioInput
from skqm.io import find_audio, read_corpus
from skqm.system._back_end import MIN_SPEAKERS
from skqm.system._inputs import as_names, as_recordings
from skqm.system._listener import Heard, Listener

_N_BABBLES, _N_TALKERS, _NOISE_SECONDS = 4, 16, 30


def development_labels(
    n_recordings: int, speakers: Any, sessions: Any = None, genders: Any = None, corpora: Any = None
) -> pd.DataFrame:
    """Return a code for each recording's `speaker`, `session`, `gender` and `corpus`."""
    given = {
        "speakers": as_names(speakers),
        "sessions": sessions,
        "genders": genders,
        "corpora": corpora,
    }
    codes = []
    for name, values in given.items():
        column = pd.Series([None] * n_recordings if values is None else list(values), dtype=object)
        if len(column) != n_recordings:
            raise ValueError(
                f"{name} must have one value for each of the {n_recordings} recordings, not "
                f"{len(column)}."
            )
        codes.append(pd.factorize(column)[0])
    labels = pd.DataFrame(np.transpose(codes), columns=["speaker", "session", "gender", "corpus"])
    if (count := labels["speaker"].nunique()) < MIN_SPEAKERS:
        raise ValueError(
            f"Training needs at least {MIN_SPEAKERS} speakers, and dozens to do well, but has "
            f"{count}. To enroll a few people, start from VerificationSystem.pretrained()."
        )
    return labels.assign(
        session=labels["session"].where(labels["session"] >= 0, -1 - np.arange(len(labels)))
    )


def babbles(
    recordings: pd.Series, speakers: pd.Series, reading: AudioInput, seed: int
) -> list[np.ndarray]:
    """Mix a few babbles, each of one recording by sixteen speakers."""
    rng, mixes = np.random.RandomState(seed), []
    for _ in range(_N_BABBLES):
        takes = recordings.groupby(speakers.to_numpy()).sample(1, random_state=rng)
        signals = _read(takes.sample(min(len(takes), _N_TALKERS), random_state=rng), reading)
        audible = [signal for signal in signals if len(signal) and np.ptp(signal)]
        mixes.append(
            make_babble(audible, _NOISE_SECONDS, sample_rate=reading.sample_rate, random_state=rng)
        )
    return mixes


def read_noises(paths: Sequence[Path], talkers: Path | None, seed: int) -> list[list[Any]] | None:
    """Return kinds of noise at 16 kHz: each folder, the single files, and a corpus's babble."""
    kinds: list[list[Any]] = [find_audio(path) for path in paths if path.is_dir()]
    if not all(kinds):
        raise ValueError(f"One of the folders of noise holds no audio: {list(map(str, paths))}")
    kinds.append([path for path in paths if not path.is_dir()])
    if talkers is not None:
        corpus = read_corpus(talkers)
        kinds.append(babbles(corpus["recording"], corpus["speaker"], AudioInput(), seed))
    return list(filter(None, kinds)) or None


def make_degradation(
    reading: AudioInput, recordings: Any, labels: pd.DataFrame, noises: Any, rooms: Any, seed: int
) -> RandomDegradation:
    """Read the noises and rooms, or make stand-ins for them."""
    # The channels of a noise or a room need not be alike, so they cannot be averaged.
    rate, first_channel = reading.sample_rate, replace(reading, channel=0)
    if noises is None:
        hiss = pink_noise(_NOISE_SECONDS * rate, random_state=seed)
        kinds = [[hiss], babbles(pd.Series(recordings), labels["speaker"], reading, seed)]
    else:
        listed = noises if isinstance(noises, list | tuple) else as_recordings(noises)
        kinds = [_read(as_recordings(kind), first_channel) for kind in listed]
    responses = [] if rooms is None else _read(as_recordings(rooms), first_channel)
    return RandomDegradation(kinds, responses, rate)


def present(
    listener: Listener, recordings: Any, labels: pd.DataFrame
) -> tuple[Heard, pd.DataFrame]:
    """Return each distinct recording's presentations, and their labels with `recording`."""
    heard, rows, _ = listener.listen(recordings)
    n_versions = 1 + listener.n_copies
    labels = labels.assign(recording=heard.fingerprints[n_versions * rows], row=n_versions * rows)
    # One recording under two names would be a client trial with itself.
    labels = labels[heard.has_speech[labels["row"]]].drop_duplicates("recording")
    labels = labels.iloc[np.arange(len(labels)).repeat(n_versions)].reset_index(drop=True)
    return heard[labels.pop("row").to_numpy() + labels.index % n_versions], labels


def _read(recordings: Any, reading: AudioInput) -> list[np.ndarray]:
    return [
        load_recording(each, reading.sample_rate, channel=reading.channel) for each in recordings
    ]
