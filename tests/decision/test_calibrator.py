import numpy as np
import pandas as pd
import pytest

from skqm import BoostedTreeClassifier, QualityCalibrator
from skqm.metrics import cllr, min_cllr


def test_recovers_the_true_ratio_in_slope_and_offset(make_evidence):
    model = QualityCalibrator().fit(*make_evidence(20_000, 20_000))
    grid = pd.DataFrame(
        [(score, snr) for snr in (5, 25) for score in (0.5, 1.5, 2.5)], columns=["score", "snr"]
    )
    gap = 1 + grid["snr"] / 10
    np.testing.assert_allclose(model.score_samples(grid), gap * (grid["score"] - gap / 2), atol=0.3)


def test_two_hundred_clients_and_useless_columns_are_enough(make_evidence):
    def with_noise(X):
        return X.join(
            pd.DataFrame(np.random.default_rng(len(X)).normal(size=(len(X), 10))).add_prefix("x")
        )

    (X, y), (X_test, y_test) = make_evidence(200, 4000), make_evidence(9000, 9000, seed=1)
    gap = 1 + X_test["snr"] / 10
    cost = cllr(y_test, QualityCalibrator().fit(with_noise(X), y).score_samples(with_noise(X_test)))
    assert cost < cllr(y_test, gap * (X_test["score"] - gap / 2)) + 0.03


def test_separable_data_gives_modest_ratios():
    X, y = np.repeat([[0.0], [1.0]], 20, axis=0), np.repeat([0, 1], 20)
    assert 2 < QualityCalibrator().fit(X, y).score_samples([[1.0]])[0] < 8


@pytest.mark.parametrize("kind", [QualityCalibrator, BoostedTreeClassifier])
def test_a_higher_score_never_lowers_the_ratio(kind, shipped):
    X = shipped.loc[:, "score":]
    model, rows = (
        kind().fit(X, shipped["is_client"]),
        X[::40] * np.random.default_rng(0).uniform(-3, 3, X[::40].shape),
    )
    for column in ("score", "z_norm", "t_norm", "s_norm", "zt_norm"):
        margins = [
            model.decision_function(rows.assign(**{column: value}))
            for value in np.linspace(-9, 9, 19)
        ]
        assert (np.diff(margins, axis=0) >= 0).all()


def test_priors_and_costs_move_the_decision_alone(make_evidence):
    X, y = make_evidence()
    model = QualityCalibrator().fit(X, y)
    ratios = model.score_samples(X)
    model.set_params(client_prior=0.01, false_reject_cost=10)
    np.testing.assert_array_equal(model.score_samples(X), ratios)
    np.testing.assert_array_equal(model.predict(X), ratios >= np.log(9.9))
    np.testing.assert_allclose(
        model.set_params(false_reject_cost=1).predict_proba(X)[:, 1], 1 / (1 + 99 * np.exp(-ratios))
    )
    with pytest.raises(ValueError, match="client_prior=1"):
        QualityCalibrator(client_prior=1).fit(X, y)


def test_fuses_two_verifiers():
    y = np.arange(6000) % 2
    X = pd.DataFrame(
        np.random.default_rng(0).normal(size=(6000, 2)) + 2 * y[:, None], columns=["a", "b"]
    ) * [1, 100]
    model = QualityCalibrator(score_column=["a", "b"]).fit(X, y)
    assert cllr(y, model.score_samples(X)) == pytest.approx(
        cllr(y, 2 * (X["a"] + X["b"] / 100 - 2)), abs=0.005
    )
    assert np.isnan(model.score_samples(X.assign(b=np.nan))).all()


def test_does_without_missing_cohort_evidence(shipped):
    X, y = shipped.loc[:, "score":], shipped["is_client"]
    assert QualityCalibrator().fit(X, y).score(X[["score"]].reindex(columns=X.columns), y) > 0.9


def test_flags_quality_outside_the_training_range(make_evidence):
    cases = pd.DataFrame({"score": [99, 1, 1, 1], "snr": [15, -5, 40, np.nan]})
    assert QualityCalibrator().fit(*make_evidence()).out_of_range(cases).tolist() == [
        False,
        True,
        True,
        False,
    ]


def test_trees_learn_what_the_smooth_model_cannot():
    rng, y = np.random.default_rng(0), np.arange(8000) % 2
    channel = rng.integers(3, size=8000)
    X = np.column_stack([rng.normal(size=8000) + 3 * y + 2 * (channel == 1), channel])
    smooth, trees = (
        kind().fit(X[:4000], y[:4000]).score(X[4000:], y[4000:])
        for kind in (QualityCalibrator, BoostedTreeClassifier)
    )
    assert trees > smooth + 0.04


@pytest.mark.parametrize(
    "warp",
    [
        lambda s: np.exp(3 * s),
        lambda s: 1 / (1 + np.exp(14 - 3 * s)),
        lambda s: np.where(np.arange(len(s)) % 97, s, -1e4),
    ],
)
@pytest.mark.filterwarnings("ignore:Clients .* score worse")  # failure codes sway the means
def test_skewed_scores_and_failure_codes(warp):
    y = np.arange(20_000) % 10 == 0
    score = np.random.default_rng(0).normal(size=len(y)) + 3 * y
    X = warp(score)[:, None]
    ratios = QualityCalibrator().fit(X[:10_000], y[:10_000]).score_samples(X[10_000:])
    assert cllr(y[10_000:], ratios) < min_cllr(y[10_000:], X[10_000:, 0]) + 0.05


def test_normalized_distances_turn_with_the_score(shipped):
    X, y = shipped[["score", "zt_norm"]], shipped["is_client"]
    turned = QualityCalibrator(greater_is_better=False).fit(-X, y).score_samples(-X)
    np.testing.assert_allclose(turned, QualityCalibrator().fit(X, y).score_samples(X))
