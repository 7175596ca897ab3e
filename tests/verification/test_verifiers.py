import copy

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.frozen import FrozenEstimator
from sklearn.mixture import GaussianMixture

from skqm import MFCC, CosineVerifier, DiagonalGMM, GMMUBMVerifier
from skqm.metrics import equal_error_rate


@pytest.fixture(scope="module")
def features(clients):
    return MFCC().transform(clients["recording"])[:, 0]


@pytest.fixture(scope="module")
def speakers(clients):
    return clients["speaker"].to_numpy(object)


@pytest.fixture(params=["gmm", "cosine"])
def case(request, features, speakers):
    """A verifier fitted on every other recording, and all the recordings."""
    if request.param == "gmm":
        return GMMUBMVerifier(16).fit(features[::2], speakers[::2]), features
    rng = np.random.default_rng(0)
    vectors = np.fromiter(
        5 + rng.normal(size=(10, 30)).repeat(10, axis=0) + rng.normal(0, 0.5, (100, 30)), object
    )
    return CosineVerifier().fit(vectors[::2], speakers[::2]), vectors


def joint(frames, ubm, means):
    return np.log(ubm.weights_) + norm.logpdf(
        frames[:, None].astype(float), means, np.sqrt(ubm.covariances_)
    ).sum(axis=2)


@pytest.mark.parametrize("top_n", [None, 3, 14])
def test_scores_equal_plain_float64(features, speakers, top_n):
    verifier = GMMUBMVerifier(16, relevance_factor=10, top_n=top_n).fit(
        features[::2], speakers[::2]
    )
    ubm, own = verifier.ubm_, np.concatenate(features[10:20:2])
    posteriors = softmax(joint(own, ubm, ubm.means_), axis=1)
    means = (posteriors.T @ own + 10 * ubm.means_) / (posteriors.sum(axis=0)[:, None] + 10)
    np.testing.assert_allclose(verifier.means_[1], means, atol=1e-4)
    for frames, score, likelihood in zip(
        features[1::12],
        verifier.transform(features[1::12])[:, 1],
        verifier.score_samples(features[1::12]),
        strict=True,
    ):
        world = joint(frames, ubm, ubm.means_)
        best = np.argsort(-world, axis=1)[:, :top_n]
        ratios = [
            logsumexp(np.take_along_axis(each, best, axis=1), axis=1)
            for each in (joint(frames, ubm, means), world)
        ]
        assert score == pytest.approx(
            np.mean(ratios[0] - ratios[1]), abs=1e-4 if top_n is None else 5e-3
        )
        assert likelihood == pytest.approx(logsumexp(world, axis=1).mean(), abs=1e-4)


def test_many_speakers_and_long_recordings(features):
    long = np.concatenate(features)
    verifier = GMMUBMVerifier(8).fit(list(features) * 3, np.arange(300))
    scores = verifier.transform([long, long, long, *features])
    np.testing.assert_allclose(
        scores[2], np.average(scores[3:], axis=0, weights=list(map(len, features))), atol=1e-5
    )
    np.testing.assert_allclose(scores[:, :100], scores[:, 200:], atol=1e-5)
    claims = np.random.default_rng(0).integers(300, size=100)
    np.testing.assert_allclose(
        verifier.score_trials(features, claims), scores[3 + np.arange(100), claims], atol=1e-5
    )


def test_identifies_held_out_recordings(case, speakers):
    verifier, X = case
    assert verifier.score(X[1::2], speakers[1::2]) > 0.95


def test_trials_equal_the_full_table(case):
    verifier, X = case
    rows, columns = np.random.default_rng(0).integers([[100], [10]], size=(2, 150))
    np.testing.assert_allclose(
        verifier.score_trials(X[rows], verifier.classes_[columns]),
        verifier.transform(X)[rows, columns],
        atol=1e-5,
    )
    with pytest.raises(ValueError, match="Not enrolled: 'zed'"):
        verifier.score_trials(X[:2], ["s000", "zed"])


def test_remove_and_enroll(case, speakers):
    original, X = case
    verifier = copy.copy(original).remove("s003")
    np.testing.assert_allclose(
        verifier.transform(X), np.delete(original.transform(X), 3, axis=1), atol=1e-5
    )
    verifier.enroll(X[30:40:2], speakers[30:40:2])
    np.testing.assert_allclose(verifier.transform(X), original.transform(X), atol=1e-5)
    with pytest.raises(ValueError, match="Already enrolled: 's000'"):
        verifier.enroll(X[:1], ["s000"])
    with pytest.raises(TypeError, match="Speaker 7 is not of the type"):
        verifier.enroll(X[:1], [7])


def test_no_speech(case):
    verifier, X = case
    assert np.isnan(verifier.transform([X[0], np.nan])).all(axis=1).tolist() == [False, True]
    assert np.isnan(verifier.score_trials(np.full((1, 1), np.nan), ["s000"])).all()
    assert np.isnan(verifier.score_samples([np.nan])).all()
    with pytest.raises(ValueError, match=r"No speech to identify in row\(s\) 1"):
        verifier.predict([X[0], np.nan])
    with pytest.raises(ValueError, match=r"No speech to enroll for speaker\(s\) 'new'"):
        verifier.enroll([np.nan], ["new"])
    with pytest.raises(ValueError, match="no recording holds speech"):
        verifier.fit(np.full((2, 1), np.nan), ["a", "b"])


@pytest.mark.parametrize("kind", [GMMUBMVerifier, CosineVerifier])
def test_audio_given_straight(kind, voices):
    with pytest.raises(TypeError, match=r"paths, such as 'a.wav'"):
        kind().fit(["a.wav", "b.wav"], [0, 1])
    for waveforms in (voices["recording"][:2], np.ones((2, 16000))):
        with pytest.raises(ValueError, match="look like waveforms"):
            kind().fit(waveforms, [0, 1])


def test_wrong_features(verifier, features):
    for X, cause in (
        (features[0], "in a list"),
        ([features[0][:, :5]], r"\[5\] dimensions, where 36"),
        ([np.full((3, 36), np.inf)], "Row 0"),
    ):
        with pytest.raises(ValueError, match=cause):
            verifier[-1].transform(X)


def test_few_frames_get_fewer_gaussians(features, speakers):
    with pytest.warns(UserWarning, match="support only"):
        assert (
            GMMUBMVerifier().fit(features, speakers).n_components_ == sum(map(len, features)) // 200
        )


def test_given_world_models(features, speakers):
    template = DiagonalGMM(3, random_state=0)
    assert GMMUBMVerifier(ubm=template).fit(features, speakers).n_components_ == 3
    assert not hasattr(template, "means_")
    trained = GaussianMixture(2, covariance_type="diag", random_state=0).fit(features[0])
    np.testing.assert_array_equal(
        GMMUBMVerifier(ubm=FrozenEstimator(trained)).fit(features, speakers).ubm_.means_,
        trained.means_,
    )
    with pytest.raises(ValueError, match="diagonal covariances"):
        GMMUBMVerifier(ubm=FrozenEstimator(GaussianMixture().fit(features[0]))).fit(
            features, speakers
        )


def test_cosine_by_hand():
    verifier = CosineVerifier().fit([[3.0, 1.0], [1.0, 3.0], [-1.0, -1.0]], ["a", "a", "b"])
    np.testing.assert_allclose(
        verifier.transform([[1.0, 2.0], [np.nan, np.nan]]), [[0.5**0.5, -(0.5**0.5)], [np.nan] * 2]
    )
    np.testing.assert_allclose(
        verifier.transform([np.array([[0.0, 2.0], [2.0, 2.0]])]), verifier.transform([[1.0, 2.0]])
    )


def test_a_subclass_can_learn_from_labelled_speakers():
    class Counting(CosineVerifier):
        def _fit_speakers(self, speakers):
            self.counts_ = [len(recordings) for recordings in speakers]

    assert Counting().fit(np.eye(3), ["b", "a", "b"]).counts_ == [1, 2]


@pytest.mark.parametrize("y", [[0.5, 1.5], np.array([1, "a"], object)])
def test_speakers_must_be_names(y):
    with pytest.raises(ValueError, match="y must name speakers"):
        CosineVerifier().fit(np.eye(2), y)


def test_whitening_ignores_what_varies_within_speakers():
    rng, speakers = np.random.default_rng(0), np.arange(120).repeat(6)
    X = rng.normal(size=(120, 20))[speakers] + rng.normal(size=(720, 20)) * ([4] * 3 + [0.4] * 17)

    def error(verifier):
        new = verifier.fit(X[:480], speakers[:480]).with_speakers(X[480::6], speakers[480::6])
        return equal_error_rate(np.eye(40).ravel(), new.transform(X[481::6]).ravel())

    assert error(CosineVerifier(whiten=True)) < error(CosineVerifier()) / 2
    for options, y, cause in (
        ({}, range(4), "no speaker has more"),
        ({"shrinkage": 0}, [0, 0, 1, 1], "shrinkage"),
    ):
        with pytest.raises(ValueError, match=cause):
            CosineVerifier(whiten=True, **options).fit(X[:4], y)


def test_sums_of_statistics_make_the_models(case, speakers):
    verifier, X = case
    statistics = verifier.statistics(verifier.matrices(X[::2]))
    sums = np.add.reduceat(statistics, np.arange(0, 50, 5))
    again = verifier.with_models(verifier.models_from(sums))
    np.testing.assert_allclose(again.transform(X), verifier.transform(X), atol=0.03)
    # A world that has moved to one speaker no longer tells that speaker from itself.
    moved = verifier.adapted(1000 * sums[0])
    before, after = (
        each.with_models(each.models_from(sums)).transform(X[1:10:2])[:, 0]
        for each in (verifier, moved)
    )
    assert after.mean() < before.mean() / 2
    assert (len(moved.classes_), moved.world_version_, verifier.world_version_) == (0, 2, 1)
