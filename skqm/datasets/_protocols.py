"""The fixed protocols: who enrolls, what is presented, and whom it claims to be."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from skqm.audio import add_noise, make_babble, pink_noise, telephone_band
from skqm.audio._recordings import load_recording

Degradation = Callable[[np.ndarray, np.random.RandomState], np.ndarray]

PROTOCOLS = ("three_conditions", "babble", "clean_centroids")
_N_RECORDINGS, _N_ENROLLED = 10, 6
_BACKGROUND_STEP = 5
_N_TALKERS = 16
_N_IMPOSTOR_CLAIMS = 20


class Protocol:
    """One seeded run of a protocol on a corpus.

    Each speaker draws from a random stream of their own, so nothing depends on batching.
    """

    def __init__(
        self, name: str, corpus: pd.DataFrame, seed: int, sample_rate: int, hold_snr: bool = False
    ) -> None:
        self.name, self.seed, self.sample_rate, self.hold_snr = name, seed, sample_rate, hold_snr
        self.speakers = _usable_speakers(corpus)
        self.background = self.speakers[_BACKGROUND_STEP - 1 :: _BACKGROUND_STEP]
        self.clients = self.speakers.difference(self.background)
        by_speaker = corpus.groupby("speaker", observed=True)
        self.recordings = {
            speaker: by_speaker.get_group(speaker)["recording"].to_numpy(object)[
                self._rng("shuffle", speaker).permutation(_N_RECORDINGS)
            ]
            for speaker in self.speakers
        }
        genders = by_speaker["gender"].first() if "gender" in corpus else pd.Series(dtype=object)
        self.genders = genders.reindex(self.clients).to_numpy(object, na_value="")
        rng = self._rng("babble")
        talkers = rng.permutation(self.background.to_numpy())[:_N_TALKERS]
        voices = (list(self.recordings[talker]) for talker in talkers)
        self.babble = make_babble(voices, sample_rate=sample_rate, random_state=rng)

    def enrollment(self, speakers: pd.Index) -> pd.DataFrame:
        """List the speakers' clean enrollment recordings."""
        rows = [
            (name, recording)
            for name in speakers
            for recording in self.recordings[name][:_N_ENROLLED]
        ]
        return pd.DataFrame(rows, columns=["speaker", "recording"])

    def presentations(
        self, speakers: pd.Index, extra: Mapping[str, Degradation] | None = None
    ) -> pd.DataFrame:
        """List the speakers' test signals under each condition."""
        rows = []
        for speaker in speakers:
            signals = self._read(self.recordings[speaker][_N_ENROLLED:])
            rng = self._rng("noise", speaker)
            if self.name == "three_conditions":
                signals = [np.concatenate(signals)]
                made = self._three_conditions(signals[0], rng)
            else:
                made = [("clean", index, np.nan, signal) for index, signal in enumerate(signals)]
                made += self._noisy(signals, rng) if self.name == "babble" else []
            for condition, degrade in (extra or {}).items():
                made += [
                    (condition, index, np.nan, degrade(signal, rng))
                    for index, signal in enumerate(signals)
                ]
            rows += [(speaker, *row) for row in made]
        return pd.DataFrame(
            rows, columns=["speaker", "condition", "presentation", "added_snr", "recording"]
        )

    def _three_conditions(
        self, access: np.ndarray, rng: np.random.RandomState
    ) -> list[tuple[Any, ...]]:
        mild, harsh = rng.uniform(20, 30), rng.uniform(5, 15)
        filtered, pink = (
            telephone_band(access, self.sample_rate),
            pink_noise(len(access), random_state=rng),
        )
        return [
            ("controlled", 0, np.nan, access),
            ("degraded", 1, mild, add_noise(filtered, pink, mild, random_state=rng)),
            ("adverse", 2, harsh, add_noise(access, self.babble, harsh, random_state=rng)),
        ]

    def _noisy(
        self, signals: list[np.ndarray], rng: np.random.RandomState
    ) -> list[tuple[Any, ...]]:
        snrs = rng.uniform(5, 55, len(signals))
        if self.hold_snr:
            snrs = snrs[::2].repeat(2)
        return [
            ("noisy", index, snr, add_noise(signal, self.babble, snr, random_state=rng))
            for index, (signal, snr) in enumerate(zip(signals, snrs, strict=True))
        ]

    def trials(self, presentations: pd.DataFrame) -> pd.DataFrame:
        """Repeat each presentation once for every speaker that it claims to be."""
        claims = []
        for speaker, rows in presentations.groupby("speaker", sort=False):
            rng = self._rng("claims", speaker)
            claims += [self._claims(self.clients.get_loc(speaker), rng) for _ in range(len(rows))]
        trials = presentations.iloc[np.arange(len(claims)).repeat([len(each) for each in claims])]
        return trials.assign(claim=self.clients[np.concatenate(claims)]).reset_index(drop=True)

    def _claims(self, own: int, rng: np.random.RandomState) -> np.ndarray:
        everyone = np.arange(len(self.clients))
        if self.name != "three_conditions":
            return everyone
        alike = (self.genders == self.genders[own]) | (self.genders[own] == "")
        return np.append(
            own, np.sort(rng.permutation(everyone[alike & (everyone != own)])[:_N_IMPOSTOR_CLAIMS])
        )

    def _read(self, recordings: np.ndarray) -> list[np.ndarray]:
        return [load_recording(recording, self.sample_rate) for recording in recordings]

    def _rng(self, purpose: str, speaker: Any = None) -> np.random.RandomState:
        place = 0 if speaker is None else self.speakers.get_loc(speaker)
        return np.random.RandomState([self.seed, place, *purpose.encode()])


def _usable_speakers(corpus: pd.DataFrame) -> pd.Index:
    counts = corpus["speaker"].astype(object).value_counts().sort_index()
    usable, short = counts.index[counts >= _N_RECORDINGS], counts.index[counts < _N_RECORDINGS]
    if len(usable) < 2 * _BACKGROUND_STEP:
        raise ValueError(
            f"The protocols need {2 * _BACKGROUND_STEP} speakers with {_N_RECORDINGS} recordings "
            f"each, but only {len(usable)} of the corpus's {len(counts)} have that many."
        )
    if len(short):
        warnings.warn(
            f"Left out {len(short)} speaker(s) with under {_N_RECORDINGS} recordings: "
            f"{list(short[:10])}",
            stacklevel=4,
        )
    return usable
