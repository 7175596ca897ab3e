"""Evidence from speakers who are no clients."""

import copy
import warnings
from collections.abc import Iterator
from itertools import islice
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from skqm.audio import BadRecordingWarning, NoSpeechWarning
from skqm.audio._recordings import distinct_cells, object_column
from skqm.cohort._normalizer import COLUMNS, CohortScores
from skqm.quality import EnergySNR
from skqm.utils._params import check_fraction, check_option, output_names
from skqm.verification._degradation import N_VERSIONS, with_noisy_copies
from skqm.verification._trials import (
    audio_front_end,
    claims_and_recordings,
    features_of,
    fitted_verifier,
)

_MIN_SPEAKERS = 3
_READING = ("sample_rate", "channel", "on_error", "n_jobs")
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
        the cohort's own babble. A clean cohort gives half the gain or less. The front end must then
        accept arrays.
    quality : transformer, "snr" or None, default="snr"
        What likeness in quality means, beside the world likelihood. "snr" is `EnergySNR`. With a
        verifier that takes embeddings there is no audio, so "snr" and `degrade` do nothing.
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
        reader = audio_front_end(self.verifier)
        reading = {name: getattr(reader, name) for name in _READING if hasattr(reader, name)}
        reading["sample_rate"] = self.sample_rate or reading.get("sample_rate", 16000)
        if isinstance(self.quality, str):
            check_option(self.quality, "quality", ["snr"])
            self._quality = None if reader is None else EnergySNR(**reading)
        else:
            self._quality = (
                None if self.quality is None else clone(self.quality).fit(tests["recording"])
            )

        features = features_of(self.verifier, self.cohort["recording"].to_numpy(object))
        rivals = (
            copy.copy(clients).remove(clients.classes_).enroll(features, self.cohort["speaker"])
        )
        self._clients, self.cohort_speakers_ = copy.copy(clients), rivals.classes_
        # One verifier holds the clients and then the cohort, so that one pass scores against both.
        self._everyone = clients._with_models(np.concatenate([clients.models_, rivals.models_]))

        recordings, owners = (
            iter(tests["recording"]),
            pd.Index(rivals.classes_).get_indexer(tests["speaker"]),
        )
        if self.degrade and reader is not None:
            rng = check_random_state(self.random_state)
            recordings = with_noisy_copies(
                tests, reading["sample_rate"], reading.get("channel"), rng
            )
            owners = owners.repeat(N_VERSIONS)
        scores, qualities = self._score_cohort(recordings)
        self._cohort = CohortScores.fit(
            scores, qualities, owners, len(clients.classes_), self.top_share, self.bandwidth
        )
        self.n_features_in_ = 2
        return self

    def _score_cohort(self, recordings: Iterator[Any]) -> tuple[np.ndarray, np.ndarray]:
        scores, qualities = [], []
        while batch := list(islice(recordings, _BATCH)):
            matrices, quality = self._analyze(object_column(batch))
            scores += self._everyone._scores(matrices, [self._everyone.classes_] * len(batch))
            qualities.append(quality)
        return np.stack(scores), np.concatenate(qualities)

    def _analyze(self, recordings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the recordings' features, and their quality with the world likelihood first."""
        matrices = self._clients._matrices(features_of(self.verifier, recordings))
        quality = self._clients._world_likelihoods(matrices)[:, None]
        if self._quality is None:
            return matrices, quality
        with warnings.catch_warnings():  # the front end has told of these recordings already
            for category in (NoSpeechWarning, BadRecordingWarning):
                warnings.simplefilter("ignore", category)
            return matrices, np.hstack([quality, self._quality.transform(recordings)])

    def transform(self, X: Any) -> np.ndarray:
        """Describe trials, given as for `VerificationScore`. No row depends on another.

        Returns
        -------
        ndarray of shape (n_trials, n_columns)
            NaN where the recording holds no speech.
        """
        check_is_fitted(self)
        now, then = fitted_verifier(self.verifier).models_, self._clients.models_
        if now is not then and not np.array_equal(now[:, 0], then[:, 0]):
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
