"""The contracts that all decision and confidence estimators share."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import skqm
from skqm.metrics import half_total_error_rate

NAMES = [
    "ScoreThreshold",
    "BoostedTreeClassifier",
    "QualityCalibrator",
    "LogisticConfidence",
    "BayesConfidence",
    "MarginConfidence",
    "BNReliability",
    "ClassifierConfidence",
]


@pytest.fixture(params=NAMES)
def estimator(request):
    return getattr(skqm, request.param)()


@pytest.fixture(scope="module")
def data(make_evidence):
    return make_evidence(200, 2000)


@pytest.mark.parametrize(
    ("client", "impostor", "pos_label"),
    [
        ("client", "impostor", None),
        ("Target", "nontarget", None),
        ("same", "impostor", None),
        (1, -1, None),
        (0, 1, 0),
    ],
)
def test_any_labels_give_the_same_decisions(estimator, data, client, impostor, pos_label):
    X, y = data
    expected = clone(estimator).fit(X, y).predict(X)
    model = estimator.set_params(pos_label=pos_label).fit(X, np.where(y, client, impostor))
    predicted = model.predict(X)
    np.testing.assert_array_equal(predicted == client, expected)
    np.testing.assert_array_equal(model.decision_function(X) > 0, predicted == model.classes_[1])
    np.testing.assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], predicted)
    assert (
        model.score(X, np.where(y, client, impostor))
        == 1 - half_total_error_rate(y, expected)
        > 0.8
    )


def test_distances_and_score_columns(estimator, data):
    X, y = data
    expected = clone(estimator).fit(X, y).predict_proba(X)
    for table, options in (
        (X.assign(score=-X["score"]), {"greater_is_better": False}),
        (X[["snr", "score"]], {}),
        (X[["snr", "score"]].add_prefix("step__"), {}),
        (X[["snr", "score"]].to_numpy(), {"score_column": -1}),
        (X[["snr", "score"]].set_axis(["snr", "cosine"], axis=1), {"score_column": "cosine"}),
    ):
        np.testing.assert_allclose(
            clone(estimator).set_params(**options).fit(table, y).predict_proba(table),
            expected,
            atol=1e-9,
        )


@pytest.mark.filterwarnings("ignore:The training trials hold fewer")
@pytest.mark.parametrize("threshold", ["eer", -np.inf, -1e6, 1e6])
def test_a_nan_score_is_always_rejected(estimator, data, threshold):
    X, y = data
    X = X.assign(score=X["score"].mask(X.index < 20))
    options = {"threshold": threshold, "min_confidence": 0.0, "client_prior": 1 - 1e-12}
    model = estimator.set_params(
        **{name: options[name] for name in estimator.get_params().keys() & options}
    ).fit(X, y)
    blank = X[:20]
    assert not model.predict(blank).any()
    assert (model.predict_proba(blank)[:, 0] > 0.5).all()
    assert (np.abs(model.decision_function(blank)) < 1e7).all()
    if hasattr(model, "transform"):
        np.testing.assert_array_equal(model.transform(blank), 0)
        np.testing.assert_array_equal(model.score_samples(blank), 0)
    elif hasattr(model, "score_samples"):
        assert np.isnan(model.score_samples(blank)).all()


def test_missing_constant_and_extreme_values(estimator, data):
    X, y = data
    rough = (1e6 * X).assign(snr=X["snr"].mask(X.index % 3 == 0), constant=7.0, absent=np.nan)
    model = estimator.fit(rough, y)
    assert model.score(rough.assign(snr=np.nan), y) > 0.8
    far = pd.DataFrame({"score": [-1e12, 1e12], "snr": [1e9, -1e9], "constant": 0.0, "absent": 1.0})
    assert model.predict(far).tolist() == [False, True]
    assert np.isfinite(model.predict_proba(far)).all()


@pytest.mark.parametrize("ratio", [20, 250])
def test_classes_weigh_the_same(estimator, make_evidence, ratio):
    X, y = make_evidence(3000, 3000, seed=1)
    accepted = estimator.fit(*make_evidence(200, 200 * ratio)).predict(X)
    assert abs(accepted[~y].mean() - (~accepted[y]).mean()) < 0.07


@pytest.mark.filterwarnings("ignore:The training trials hold fewer")
def test_warns_when_clients_score_lower(estimator, data):
    with pytest.warns(UserWarning, match="greater_is_better"):
        estimator.fit(-data[0], data[1])


def test_errors_name_their_cause(estimator, data):
    X, y = data
    for options, table, labels, cause in (
        ({}, X, np.ones(len(y)), "only one class"),
        ({}, X, np.arange(len(y)) % 3, "Only binary"),
        ({}, X.assign(score=X["score"].mask(y)), y, "NaN"),
        ({}, X.set_axis(["a__score", "b__score"], axis=1), y, "Several columns"),
        ({"score_column": "llr"}, X, y, "'llr' is not among"),
        ({"score_column": [0, 0]}, X, y, "each once"),
        ({"pos_label": "client"}, X, y, "pos_label='client'"),
    ):
        with pytest.raises(ValueError, match=cause):
            clone(estimator).set_params(**options).fit(table, labels)


def test_only_the_calibrator_fuses(data):
    with pytest.raises(ValueError, match="takes one score"):
        skqm.ScoreThreshold(score_column=[0, 1]).fit(*data)


def test_one_wild_training_score_does_no_harm(estimator, data):
    X, y = data
    wild = X.assign(score=X["score"].mask(X.index == y.argmax(), 1e6))
    case = pd.DataFrame({"score": [4.5], "snr": [20]})
    model = estimator.fit(wild, y)
    assert model.predict_proba(case)[0, 1] > 0.9
    assert not hasattr(model, "transform") or model.score_samples(case)[0] > 0.7


def test_scoring_under_metadata_routing(estimator, data):
    X, y = data
    with config_context(enable_metadata_routing=True):
        assert make_pipeline(estimator).fit(X, y).score(X, y) == estimator.score(X, y)
    assert estimator.score(X, y, X.index < 500) == pytest.approx(estimator.score(X[:500], y[:500]))
