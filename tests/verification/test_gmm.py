import tracemalloc

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from skqm import DiagonalGMM


@pytest.fixture(scope="module")
def frames():
    rng = np.random.default_rng(0)
    return (
        rng.normal(size=(40_000, 5))
        + 100
        + 4 * rng.normal(size=(6, 5))[rng.integers(6, size=40_000)]
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-8), (np.float32, 1e-3)])
def test_em_equals_scikit_learn(frames, dtype, tolerance):
    start = {
        "weights_init": np.full(6, 1 / 6),
        "means_init": frames[:6],
        "precisions_init": np.ones((6, 5)),
        "max_iter": 3,
        "tol": 0,
    }
    with pytest.warns(ConvergenceWarning):
        ours = DiagonalGMM(6, **start).fit(frames.astype(dtype))
    with pytest.warns(ConvergenceWarning):
        theirs = GaussianMixture(6, covariance_type="diag", init_params="random", **start).fit(
            frames
        )
    for name in (
        "weights_",
        "means_",
        "covariances_",
        "precisions_",
        "precisions_cholesky_",
        "lower_bound_",
    ):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=tolerance)
    for method in ("score_samples", "predict_proba", "score", "bic"):
        np.testing.assert_allclose(
            getattr(ours, method)(frames[:99]),
            getattr(theirs, method)(frames[:99]),
            rtol=tolerance,
            atol=tolerance,
        )
    np.testing.assert_array_equal(ours.predict(frames[:99]), theirs.predict(frames[:99]))


def test_from_scratch_is_as_likely_as_scikit_learn(frames):
    theirs = GaussianMixture(6, covariance_type="diag", random_state=0).fit(frames[::4])
    assert DiagonalGMM(6, random_state=0).fit(frames).score(frames) > theirs.score(frames) - 0.01


def test_jobs_change_nothing(frames):
    one, two = (DiagonalGMM(6, random_state=0, n_jobs=jobs).fit(frames) for jobs in (1, 2))
    np.testing.assert_allclose(one.means_, two.means_, rtol=1e-12)


def test_an_empty_gaussian_survives(frames):
    model = DiagonalGMM(2, means_init=[frames[0], np.full(5, 1e3)]).fit(frames)
    assert model.weights_[1] < 1e-9
    np.testing.assert_array_equal(model.means_[1], 1e3)
    assert np.isfinite(model.score(frames))


def test_variances_have_a_floor():
    X = np.column_stack([np.repeat([0.0, 10.0], 50), np.ones(100)])
    model = DiagonalGMM(2, random_state=0)
    assert len(set(model.fit_predict(X))) == 2
    np.testing.assert_allclose(model.covariances_, [[0.025 + 1e-6, 1e-6]] * 2)


def test_memory_mapped_frames_are_not_copied(tmp_path):
    np.save(
        tmp_path / "frames.npy", np.random.default_rng(0).standard_normal((400_000, 20), np.float32)
    )
    frames = np.load(tmp_path / "frames.npy", mmap_mode="r")
    tracemalloc.start()
    DiagonalGMM(32, tol=1, random_state=0).fit(frames)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < frames.nbytes / 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_components": 9}, "needs as many frames"),
        ({"means_init": [[0.0]]}, r"shape \(1, 5\)"),
        ({"weights_init": [-1]}, "positive"),
    ],
)
def test_bad_parameters(frames, options, cause):
    with pytest.raises(ValueError, match=cause):
        DiagonalGMM(**options).fit(frames[:4])
