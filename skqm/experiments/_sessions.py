"""The neural system across sessions, beside what an expert would build on the same embeddings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from skqm.datasets._sessions import (
    N_FOLDS,
    build_presentations,
    draw_pairs,
    load_presentations,
    speaker_folds,
)
from skqm.experiments._study import Study
from skqm.experiments._wespeaker import TOP_SHARES, Cohort, calibrate
from skqm.io import find_audio
from skqm.metrics import cllr, equal_error_rate, score_metrics
from skqm.plots import DetDisplay
from skqm.report import Picture, Results, Table, gain_table
from skqm.system._answers import pair_faults
from skqm.system._back_end import BackEnd
from skqm.system._evidence import DURATION
from skqm.system._listener import Heard
from skqm.system._training import read_noises
from skqm.verification import CosineVerifier

_RIVAL = "WeSpeaker's recipe"
_ADAPTATION_SPEAKERS = 30
_N_RESAMPLES = 100


@dataclass(frozen=True)
class _Part:
    """Some speakers' presentations, and the protocol's trials among them."""

    heard: Heard
    labels: pd.DataFrame
    seed: int

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.heard[rows], self.labels[rows].reset_index(drop=True), self.seed)

    def rectified(self) -> Self:
        """Return what CAM++ gives where it is built with a ReLU at its end."""
        features = np.fromiter((each.clip(0) for each in self.heard.features), object)
        return replace(self, heard=replace(self.heard, features=features))

    def folds(self, n_folds: int) -> list[tuple[Self, Self]]:
        folds = speaker_folds(self.labels, n_folds, np.random.default_rng(self.seed))
        return [(self[folds != fold], self[folds == fold]) for fold in range(n_folds)]

    def split(self, n_speakers: int) -> tuple[Self, Self]:
        """Return so many speakers, or half of them if that is fewer, and the others."""
        names = np.random.default_rng(self.seed).permutation(self.labels["speaker"].unique())
        chosen = self.labels["speaker"].isin(names[: min(n_speakers, len(names) // 2)]).to_numpy()
        return self[chosen], self[~chosen]

    @cached_property
    def trials(self) -> tuple[np.ndarray, np.ndarray]:
        first, second, is_client = draw_pairs(self.labels, np.random.default_rng(self.seed))
        return np.array([first, second]), is_client

    @cached_property
    def spoken(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The embeddings, durations and speakers of the presentations with speech."""
        rows = self.heard.has_speech
        embeddings = np.concatenate(self.heard.features[rows]).astype(float)
        return (
            embeddings,
            self.heard.measures[rows, DURATION],
            self.labels["speaker"].to_numpy()[rows],
        )

    @cached_property
    def scored(self) -> tuple[np.ndarray, np.ndarray]:
        """Flags for the trials with speech on both sides, and their sides' indices in `spoken`."""
        pairs, has_speech = self.trials[0], self.heard.has_speech
        flags = has_speech[pairs].all(axis=0)
        return flags, (has_speech.cumsum() - 1)[pairs[:, flags]]

    @property
    def scored_truth(self) -> np.ndarray:
        return self.trials[1][self.scored[0]]

    def ratios(self, model: Any, evidence: np.ndarray) -> np.ndarray:
        """Return a calibration's log ratios, with NaN for the trials without speech."""
        ratios = np.full(len(self.scored[0]), np.nan)
        ratios[self.scored[0]] = model.decision_function(evidence)
        return ratios

    def cohort(self, *, labelled: bool = True) -> Cohort:
        return Cohort.of(self.spoken[0], self.spoken[2], labelled=labelled)

    def evidence(self, cohort: Cohort, top_share: float) -> np.ndarray:
        return cohort.evidence(*self.spoken, self.scored[1], top_share)


def run(study: Study) -> Results:
    """Beyond the papers: the `sessions` protocol, and a change of corpus."""
    heard, labels = load_presentations("speechocean762")
    other = _Part(heard, labels.assign(speaker=-1 - labels["speaker"]), study.seed)
    if study.sessions_corpus is None:
        yield (
            "Sessions: shipped CAM++ embeddings of LibriSpeech (Panayotov et al., 2015), degraded "
            "by measured rooms and real noises. To start from audio, name sessions and pass "
            "--corpus."
        )
        name, main = "LibriSpeech", _Part(*load_presentations("librispeech"), study.seed)
        yield from _across_sessions(main, "sessions", name)
        title = f"{name}, on CAM++ with a ReLU at its end"
        yield from _across_sessions(main.rectified(), "sessions_rectified", title)
    else:
        name, main = "the corpus", _Part(*_from_audio(study, study.sessions_corpus), study.seed)
        yield from _across_sessions(main, "sessions", name)
    yield _transfer(main, name, other.rectified() if main.spoken[0].min() >= 0 else other)


def _across_sessions(corpus: _Part, name: str, title: str) -> Results:
    tested = [(test, _familiar(train, test)) for train, test in corpus.folds(N_FOLDS)]
    table, truth, ratios = _summary(tested, corpus.seed)
    remark = (
        "All rows are calibrated on the other folds' speakers. The DCF has a client prior of 0.01. "
        "A refused trial counts as a ratio of 1. Gains are paired, against WeSpeaker's recipe."
    )
    yield Table(name, f"Across sessions of {title}: error rates and gains (%)", table, remark)
    yield Picture(
        name, "Across sessions", lambda ax: DetDisplay.from_predictions(truth, ratios, ax=ax)
    )


def _transfer(main: _Part, name: str, other: _Part) -> Table:
    tables = []
    for title, train, corpus in (("on speechocean762", main, other), (f"on {name}", other, main)):
        neighbors, test = corpus.split(_ADAPTATION_SPEAKERS)
        for setting, rows in _foreign(train, neighbors, test).items():
            tables.append(
                _summary([(test, rows)], main.seed)[0].add_prefix(f"{title}, {setting}: ", 0)
            )
    remark = (
        "Adapted systems also get recordings of 30 untested speakers of the tested corpus, without "
        "labels. A cautious calibration learns from each training corpus scored by the others; "
        "with one corpus, its genders stand in. A speaker of speechocean762 has one session."
    )
    return Table(
        "sessions_transfer",
        "Trained on one corpus and tested on the other (%)",
        pd.concat(tables).drop(columns=["minDCF", "refused"]),
        remark,
    )


def _from_audio(study: Study, corpus: pd.DataFrame) -> tuple[Heard, pd.DataFrame]:
    if (corpus.groupby("speaker")["session"].nunique() > 1).sum() < 2 * N_FOLDS:
        raise ValueError(
            f"The sessions protocol needs {2 * N_FOLDS} speakers with two sessions or more, laid "
            "out as speaker/session/file. Without --corpus, the shipped embeddings serve."
        )
    noises = read_noises(study.noises, study.babble, study.seed)
    if noises is None:  # the default babble would bring the tested voices into training
        noises = []
    rooms = study.rooms and find_audio(study.rooms)
    return build_presentations(
        corpus, noises, rooms, study.seed, n_jobs=study.n_jobs, verbose=study.verbose
    )


def _familiar(train: _Part, test: _Part) -> dict[str, np.ndarray]:
    cohort = train.cohort()
    rival = {
        name: _rival([(train, cohort)], columns)(test, cohort)
        for name, columns in (("cosine", [0]), ("adaptive S-norm", [1]), (_RIVAL, slice(1, None)))
    }
    return rival | {"whitening alone": _whitening(train, test), "skqm": _ours(_train(train), test)}


def _foreign(train: _Part, neighbors: _Part, test: _Part) -> dict[str, dict[str, np.ndarray]]:
    cohort, recipe, back_end = train.cohort(), slice(1, None), _train(train)
    rows = {
        "plain": {
            _RIVAL: _rival([(train, cohort)], recipe)(test, cohort),
            "skqm": _ours(back_end, test),
        }
    }
    genders = train.labels["gender"].to_numpy()
    if len(kinds := np.unique(genders)) > 1:
        parts = [(train[genders == kind], train[genders != kind].cohort()) for kind in kinds]
        cautious = _train(_Part(train.heard, train.labels.assign(corpus=genders), train.seed))
        rows["cautious"] = {
            _RIVAL: _rival(parts, recipe)(test, cohort),
            "skqm": _ours(cautious, test),
        }
    # The rival's calibration, like ours, rehearses adaptation within the training corpus.
    known, rest = train.split(_ADAPTATION_SPEAKERS)
    rival = _rival([(rest, known.cohort(labelled=False))], recipe)
    rows["adapted"] = {
        _RIVAL: rival(test, neighbors.cohort(labelled=False)),
        "skqm": _ours(back_end.adapted(neighbors.heard), test),
    }
    return rows


def _rival(
    training: list[tuple[_Part, Cohort]], columns: Any
) -> Callable[[_Part, Cohort], np.ndarray]:
    """Calibrate some columns of the recipe, with the top share that does best in training."""
    truth, fits = np.concatenate([part.scored_truth for part, _ in training]), []
    for share in TOP_SHARES:
        evidence = np.concatenate([part.evidence(cohort, share) for part, cohort in training])[
            :, columns
        ]
        model = calibrate(evidence, truth)
        fits.append((cllr(truth, model.decision_function(evidence)), share, model))
    _, share, model = min(fits)
    return lambda test, cohort: test.ratios(model, test.evidence(cohort, share)[:, columns])


def _whitening(train: _Part, test: _Part) -> np.ndarray:
    def scores(known: _Part, new: _Part) -> np.ndarray:
        recordings = known.labels[known.heard.has_speech].groupby("recording").indices.values()
        cells = [(known.spoken[0][rows], known.spoken[2][rows[0]]) for rows in recordings]
        verifier = CosineVerifier(whiten=True).fit(*zip(*cells, strict=True))
        vectors = verifier.models_from(verifier.statistics(new.spoken[0][:, None]))
        return np.vecdot(*vectors[new.scored[1]])[:, None]

    folds = train.folds(3)
    truth = np.concatenate([new.scored_truth for _, new in folds])
    model = calibrate(np.concatenate([scores(*fold) for fold in folds]), truth)
    return test.ratios(model, scores(train, test))


def _train(part: _Part) -> BackEnd:
    return BackEnd.train(CosineVerifier(whiten=True), None, part.heard, part.labels, part.seed)


def _ours(back_end: BackEnd, test: _Part) -> np.ndarray:
    """Return the ratios of `VerificationSystem.compare`, with NaN where it refuses the audio."""
    pairs = test.trials[0]
    ratios = back_end.compare(test.heard, *pairs)[1]
    return np.where(pair_faults(back_end, test.heard, *pairs) == "", ratios, np.nan)


def _summary(
    tested: list[tuple[_Part, dict[str, np.ndarray]]], seed: int
) -> tuple[pd.DataFrame, np.ndarray, dict[str, np.ndarray]]:
    """Return the table of pooled folds, their truth, and each row's ratios."""
    truth = np.concatenate([part.trials[1] for part, _ in tested])
    groups = np.concatenate(
        [part.labels["speaker"].to_numpy()[part.trials[0].T] for part, _ in tested]
    )
    given = pd.concat([pd.DataFrame(rows) for _, rows in tested])
    ratios = {name: column.to_numpy() for name, column in given.fillna(0).items()}
    metrics = pd.DataFrame({name: score_metrics(truth, each) for name, each in ratios.items()}).T
    table = pd.DataFrame(
        {
            "EER": 100 * metrics["eer"],
            "minDCF": metrics["min_dcf"],
            "Cllr": metrics["cllr"],
            "minCllr": metrics["min_cllr"],
            "impostors > 100": 100 * (given[~truth] > np.log(100)).mean(),
            "refused": 100 * given.isna().mean(),
        }
    )
    others = {name: each for name, each in ratios.items() if name != _RIVAL}
    options = {"n_resamples": _N_RESAMPLES, "random_state": seed}
    for column, metric in (("EER gain", equal_error_rate), ("Cllr gain", cllr)):
        table = table.join(
            gain_table(column, truth, others, ratios[_RIVAL], groups, metric, **options)
        )
    return table, truth, ratios
