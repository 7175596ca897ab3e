"""Evidence from speakers who are no clients."""

import copy
from collections.abc import Iterator
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from skqm._parallel import slices
from skqm._params import check_fraction, check_option, output_names
from skqm._pipelines import unwrap
from skqm.audio import add_noise, make_babble, pink_noise, telephone_band
from skqm.audio._recordings import distinct_cells, load_recording, object_column
from skqm.quality import EnergySNR
from skqm.verification._normalization import COLUMNS, CohortScores
from skqm.verification._trials import claims_and_recordings, features_of, fitted_verifier

_MIN_SPEAKERS = 3
_N_TALKERS = 16
_BATCH = 256


class CohortEvidence(TransformerMixin, BaseEstimator):
    """Describe each trial by how its recording and its claimed model fare against a cohort.

    Noise shifts and squeezes the scores of each model in its own way. Cohort recordings of
    similar quality show how, and that is worth far more than the quality itself.

    ======================================  ==================================================
    `world_likelihood`                      The recording's log-likelihood under the world.
    `cohort_mean`, `cohort_std`             Its scores against the cohort's models.
    `cohort_top_mean`, `cohort_top_std`     The best of them.
    `cohort_z_mean`, `cohort_z_std`         Those scores again, each Z-normalized. They stray
                                            from 0 and 1 under noise the cohort has not heard.
    `claim_mean`, `claim_std`               The claimed model's scores on cohort recordings,
                                            weighted by their likeness in quality.
    `z_norm`                                The score normalized by these two. A threshold on
                                            it is a threshold of each user's own.
    `t_norm`                                The score normalized by the cohort's models.
    `s_norm`                                Adaptive S-norm, from the best of both sides.
    `zt_norm`                               `z_norm`, normalized by `cohort_z_mean` and
                                            `cohort_z_std`. The strongest column.
    ======================================  ==================================================

    `fit` analyzes the cohort and learns nothing from the trials. So fit it once and wrap it in
    `FrozenEstimator`, and cross-validation will not repeat the work.

    Parameters
    ----------
    verifier : FrozenEstimator
        As for `VerificationScore`.
    cohort : DataFrame
        `speaker` and `recording` for at least three speakers, better fifty. None may be a
        client: an impostor's own model in the cohort is a leak.
    cohort_recordings : DataFrame, optional
        Other recordings of the cohort, in the same two columns, for the claimed models to be
        scored on. Best are ones like the trials', which the world model has not heard. By default,
        those of `cohort`.
    degrade : bool, default=True
        Add two noisy copies of each cohort recording, made with pink noise, a telephone band and
        the cohort's own babble. A clean cohort gives about half the gain. The front end must then
        accept arrays.
    quality : transformer, "snr" or None, default="snr"
        What likeness in quality means, beside the world likelihood. "snr" is `EnergySNR`. With a
        verifier that has no front end there is no audio, so "snr" and `degrade` do nothing.
    top_share : float, default=0.2
        The share of the cohort that counts as its best.
    bandwidth : float, default=0.6
        The width of the kernel on quality, in standard deviations of the cohort.
    with_score : bool, default=False
        Put `score` first, which saves `VerificationScore` a second pass over the audio.
    sample_rate : int, optional
        The rate of arrays. By default the front end's, else 16000.
    random_state : int, RandomState or None, default=0

    Examples
    --------
    >>> from sklearn.frozen import FrozenEstimator
    >>> from sklearn.pipeline import make_pipeline
    >>> from skqm import MFCC, GMMUBMVerifier
    >>> from skqm.datasets import make_speakers
    >>> corpus = make_speakers(8, 4, random_state=0)
    >>> clients, cohort = corpus[1:16], corpus[16:]
    >>> verifier = make_pipeline(MFCC(), GMMUBMVerifier(8))
    >>> verifier = verifier.fit(clients["recording"], clients["speaker"])
    >>> evidence = CohortEvidence(FrozenEstimator(verifier), cohort)
    >>> evidence.fit_transform([("s000", corpus["recording"][0])]).shape
    (1, 13)
    """

    def __init__(
        self,
        verifier: Any,
        cohort: pd.DataFrame,
        *,
        cohort_recordings: pd.DataFrame | None = None,
        degrade: bool = True,
        quality: Any = "snr",
        top_share: float = 0.2,
        bandwidth: float = 0.6,
        with_score: bool = False,
        sample_rate: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.verifier = verifier
        self.cohort = cohort
        self.cohort_recordings = cohort_recordings
        self.degrade = degrade
        self.quality = quality
        self.top_share = top_share
        self.bandwidth = bandwidth
        self.with_score = with_score
        self.sample_rate = sample_rate
        self.random_state = random_state

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Enroll the cohort and score its recordings. The arguments are ignored."""
        check_fraction(self.top_share, "top_share", closed=True)
        check_scalar(self.bandwidth, "bandwidth", Real, min_val=0, include_boundaries="neither")
        clients = fitted_verifier(self.verifier)
        tests = self.cohort if self.cohort_recordings is None else self.cohort_recordings
        for table in (self.cohort, tests):
            _check_cohort(table, clients.classes_)
        front_end, _ = unwrap(self.verifier)
        reading = {
            name: getattr(step, name)
            for step in front_end[:1]
            for name in ("sample_rate", "channel", "on_error", "n_jobs")
            if hasattr(step, name)
        }
        reading["sample_rate"] = self.sample_rate or reading.get("sample_rate", 16000)
        if isinstance(self.quality, str):
            check_option(self.quality, "quality", ["snr"])
            self._quality = EnergySNR(**reading) if front_end else None
        else:
            self._quality = clone(self.quality).fit(tests["recording"]) if self.quality else None

        # One verifier holds the clients and then the cohort, so that one pass scores against both.
        models = copy.copy(clients).remove(clients.classes_)
        models.enroll(
            features_of(self.verifier, self.cohort["recording"].to_numpy(object)),
            self.cohort["speaker"],
        )
        self._clients, self._everyone = copy.copy(clients), copy.copy(clients)
        self._everyone.models_ = np.concatenate([clients.models_, models.models_])
        self._everyone.classes_ = np.arange(len(self._everyone.models_))

        copies = 3 if self.degrade and front_end else 1
        recordings = tests["recording"].to_numpy(object)
        batches = (
            self._with_noisy_copies(tests, reading)
            if copies > 1
            else (recordings[part] for part in slices(len(tests), _BATCH))
        )
        scores, qualities = [], []
        for batch in batches:
            matrices, quality = self._analyze(batch)
            scores.append(
                np.stack(self._everyone._scores(matrices, [self._everyone.classes_] * len(batch)))
            )
            qualities.append(quality)
        owners = pd.Index(models.classes_).get_indexer(tests["speaker"]).repeat(copies)
        self._cohort = CohortScores.fit(
            np.concatenate(scores),
            np.concatenate(qualities),
            owners,
            len(clients.classes_),
            self.top_share,
            self.bandwidth,
        )
        self.cohort_speakers_, self.n_features_in_ = models.classes_, 2
        return self

    def _with_noisy_copies(
        self, table: pd.DataFrame, reading: dict[str, Any]
    ) -> Iterator[np.ndarray]:
        rng, rate = check_random_state(self.random_state), reading["sample_rate"]

        def read(recordings: pd.Series) -> list[np.ndarray]:
            return [
                load_recording(each, rate, channel=reading.get("channel")) for each in recordings
            ]

        voices = [group["recording"][:10] for _, group in table.groupby("speaker", observed=True)]
        talkers = (
            np.concatenate(read(voices[place]))
            for place in rng.permutation(len(voices))[:_N_TALKERS]
        )
        babble = make_babble(talkers, 60, sample_rate=rate, random_state=rng)
        for part in slices(len(table), _BATCH // 3):
            yield object_column(
                [
                    each
                    for signal in read(table["recording"][part])
                    for each in _copies(signal, babble, rate, rng)
                ]
            )

    def _analyze(self, recordings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the recordings' features, and their quality with the world likelihood first."""
        matrices = self._clients._matrices(features_of(self.verifier, recordings))
        measures = (
            [] if self._quality is None else [np.asarray(self._quality.transform(recordings))]
        )
        return matrices, np.column_stack([self._clients._world_likelihoods(matrices), *measures])

    def transform(self, X: Any) -> np.ndarray:
        """Describe trials, given as for `VerificationScore`. No row depends on another.

        Returns
        -------
        ndarray of shape (n_trials, n_columns)
            NaN where the recording holds no speech.
        """
        check_is_fitted(self)
        if fitted_verifier(self.verifier).models_ is not self._clients.models_:
            raise ValueError(
                "Speakers were enrolled or removed since fit; fit CohortEvidence again."
            )
        claims, recordings = claims_and_recordings(X)
        places, (first, inverse) = self._clients._places(claims), distinct_cells(recordings)
        matrices, quality = self._analyze(recordings[first])
        cohort = self._everyone.classes_[len(self._clients.classes_) :]
        scores = self._everyone._score_pairs(
            matrices,
            np.concatenate([inverse, np.arange(len(first)).repeat(len(cohort))]),
            np.concatenate([places, np.tile(cohort, len(first))]),
        ).astype(float)
        claimed, against_cohort = (
            scores[: len(places)],
            scores[len(places) :].reshape(len(first), -1),
        )
        columns = self._cohort.describe(claimed, places, inverse, against_cohort, quality)
        return np.column_stack([claimed, columns]) if self.with_score else columns

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output's columns."""
        return output_names(self, ["score"] * self.with_score + list(COLUMNS), None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


def _copies(
    signal: np.ndarray, babble: np.ndarray, sample_rate: int, rng: np.random.RandomState
) -> list[np.ndarray]:
    if not len(signal) or signal.min() == signal.max():
        return [signal] * 3
    filtered = telephone_band(signal, sample_rate) if rng.rand() < 0.5 else signal
    hiss = pink_noise(len(signal), random_state=rng)
    return [
        signal,
        add_noise(filtered, hiss, rng.uniform(15, 35), random_state=rng),
        add_noise(signal, babble, rng.uniform(3, 25), random_state=rng),
    ]


def _check_cohort(table: Any, clients: np.ndarray) -> None:
    if not isinstance(table, pd.DataFrame) or not {"speaker", "recording"} <= set(table.columns):
        raise TypeError("A cohort must be a DataFrame with the columns speaker and recording.")
    speakers = set(map(str, table["speaker"]))
    if shared := sorted(speakers.intersection(map(str, clients))):
        raise ValueError(
            f"The cohort shares {len(shared)} speaker(s) with the clients, such as {shared[:5]}. "
            "That leaks the truth; drop them from the cohort, or remove them from the verifier."
        )
    if len(speakers) < _MIN_SPEAKERS:
        raise ValueError(f"A cohort needs at least {_MIN_SPEAKERS} speakers, not {len(speakers)}.")
