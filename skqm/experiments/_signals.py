"""The quality paper's experiments on the signal itself."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from skqm.audio import add_noise, energy_vad, entropy_vad
from skqm.experiments._study import N_TALKERS, Study
from skqm.metrics import detector_errors, partial_correlation
from skqm.quality import PAPER_MEASURES, SpeechQuality
from skqm.report import Picture, Results, Table

_PAPER_CORRELATIONS = {
    "energy_snr": 0.82,
    "entropy_snr": 0.75,
    "skewness": 0.17,
    "kurtosis": 0.43,
    "center_bin": 0.54,
}
_PAPER_ERRORS = {"NAS": 13.03, "SAN": 11.45, "R": 12.47}
_N_RECORDINGS = 400
_TRIM = 1e-3  # speech starts and ends 30 dB below its loudest frame


def run_snr(study: Study) -> Results:
    """Fig. 2 of the quality paper: does each measure follow the added noise?"""
    if study.corpus is None:
        yield "The measures against the added SNR need audio; skipped. Pass --corpus."
        return
    rng = np.random.RandomState(study.seed)
    recordings, noises = _speech_and_noises(study, study.corpus, rng)
    snrs = rng.uniform(0, 20, len(recordings))
    quality = SpeechQuality(
        [*PAPER_MEASURES, "percentile_snr"], sample_rate=study.sample_rate
    ).set_output(transform="pandas")
    measured = {
        name: pd.concat(
            [
                quality.transform([add_noise(signal, noise, snr, random_state=rng)])
                for signal, snr in zip(study.read(recordings), snrs, strict=True)
            ],
            ignore_index=True,
        )
        for name, noise in noises.items()
    }
    table = pd.DataFrame(
        {f"r, {name}": each.apply(partial_correlation, y=snrs) for name, each in measured.items()}
    )
    table.insert(1, "r, paper", pd.Series(_PAPER_CORRELATIONS))
    table["spread under 5 dB"] = (
        measured["babble"].filter(like="snr").apply(_low_snr_spread, snrs=snrs)
    )
    yield Table(
        "quality_snr",
        "Quality paper, 4.2.2 and 4.3.1: correlation with an added SNR of 0-20 dB",
        table,
        _snr_remark,
    )
    yield Picture(
        "quality_figure2", "Quality paper, Fig. 2", lambda ax: _draw(ax, snrs, measured["babble"])
    )


def _low_snr_spread(values: pd.Series, snrs: np.ndarray) -> float:
    """Return the spread about the measure's straight line, in decibels of added SNR."""
    known = values.notna().to_numpy()
    slope, intercept = np.polyfit(snrs[known], values[known], 1)
    return float(((values - intercept) / slope - snrs)[snrs <= 5].std())


def _snr_remark(table: pd.DataFrame) -> str:
    energy, entropy = table.loc[["energy_snr", "entropy_snr"], "spread under 5 dB"]
    verdict = "better" if entropy < 0.9 * energy else "not clearly better"
    return (
        f"In babble under 5 dB, entropy is {verdict} than energy; the paper found it much better."
    )


def _draw(ax: Axes, snrs: np.ndarray, measured: pd.DataFrame) -> None:
    for name, marker in (("energy_snr", "o"), ("entropy_snr", "x")):
        ax.scatter(snrs, measured[name], s=12, marker=marker, alpha=0.6, label=name)
    ax.set(xlabel="SNR of the added babble (dB)", ylabel="Measured SNR (dB)")
    ax.legend()


def run_detectors(study: Study) -> Results:
    """Table 1 of both papers: how many samples does each speech detector get wrong?"""
    if study.corpus is None:
        yield "The speech detectors' errors need audio; skipped. Pass --corpus."
        return
    rng = np.random.RandomState(study.seed)
    recordings, noises = _speech_and_noises(study, study.corpus, rng)
    rows = []
    for signal, is_speech in _with_known_pauses(study, recordings, rng):
        versions = {"clean": signal} | {
            f"{name} at 15 dB": add_noise(signal, noise, 15, random_state=rng)
            for name, noise in noises.items()
        }
        for detector in (energy_vad, entropy_vad):
            for condition, version in versions.items():
                errors = detector_errors(is_speech, detector(version, study.sample_rate))
                rows.append({"detector": f"{detector.__name__}, {condition}", **errors})
    table = 100 * pd.DataFrame(rows).groupby("detector", sort=False).mean()
    table.loc["paper, CUAVE"] = pd.Series(_PAPER_ERRORS)
    remark = (
        "Recordings are trimmed to 30 dB below their loudest frame and joined in pairs with silent "
        "gaps of 0.4-1.2 s. Pauses within a sentence count as speech. No person labeled these."
    )
    yield Table(
        "quality_table1", "Both papers, Table 1: speech detectors' errors (%)", table, remark
    )


def _with_known_pauses(
    study: Study, recordings: pd.Series, rng: np.random.RandomState
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    hop, signals = study.sample_rate // 100, study.read(recordings[:200])
    for pair in zip(signals, signals, strict=False):
        parts = [
            np.zeros(int(length), np.float32)
            for length in rng.uniform(0.4, 1.2, 3) * study.sample_rate
        ]
        for place, signal in zip((1, 3), pair, strict=True):
            frames = signal[: len(signal) // hop * hop].reshape(-1, hop)
            loud = np.flatnonzero(frames.var(axis=1) > _TRIM * frames.var(axis=1).max())
            speech = frames[loud[0] : loud[-1] + 1].ravel()
            parts.insert(place, speech / speech.std())
        yield (
            np.concatenate(parts),
            np.repeat([False, True, False, True, False], [len(part) for part in parts]),
        )


def _speech_and_noises(
    study: Study, corpus: pd.DataFrame, rng: np.random.RandomState
) -> tuple[pd.Series, dict[str, np.ndarray]]:
    """Return recordings, and noises by name: babble of other speakers, and the user's files."""
    talks = corpus["speaker"].isin(np.sort(corpus["speaker"].unique())[4::5][:N_TALKERS])
    others = corpus["recording"][~talks]
    return others.sample(min(len(others), _N_RECORDINGS), random_state=rng), study.noise_signals(
        "babble", corpus[talks]
    )
