import warnings

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest, SequentialFeatureSelector
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline

from skqm import QualityCalibrator
from skqm.metrics import (
    dependence_scores,
    neg_cllr_scorer,
    normalized_mutual_information,
    partial_correlation,
    quality_dependence,
)


def test_equation_2():
    z, x, y = np.random.default_rng(0).normal(size=(3, 200)).cumsum(axis=0)
    (_, xy, xz), (_, _, yz), _ = np.corrcoef([x, y, z])
    assert partial_correlation(x, y, z) == pytest.approx(
        (xy - xz * yz) / np.sqrt((1 - xz**2) * (1 - yz**2))
    )
    assert partial_correlation([*x, np.nan], [*y, 9]) == pytest.approx(xy)
    assert np.isnan(partial_correlation(x, np.full(200, 0.1)))


def test_equation_1():
    x, flip = np.random.default_rng(0).integers([[3], [2]], size=(2, 100_000))
    expected = normalized_mutual_info_score(x, x + flip, average_method="geometric")
    assert normalized_mutual_information(x, x + flip) == pytest.approx(expected, abs=1e-4)


def test_equation_7_conditions_its_numerator():
    x, z = np.random.default_rng(0).integers(2, size=(2, 5000))
    assert normalized_mutual_information(x, x ^ z) < 0.001
    assert normalized_mutual_information(x, x ^ z, z) == pytest.approx(1)


@pytest.mark.parametrize("n_rows", [100, 600, 10_000])
def test_bias_on_independent_data(n_rows):
    samples = np.random.default_rng(0).normal(size=(50, 2, n_rows))
    assert np.mean([normalized_mutual_information(*pair) for pair in samples]) < 2 / n_rows


def test_the_table(make_evidence):
    X, y = make_evidence(2000, 2000)
    table = quality_dependence(X.assign(constant=1.0), y, threshold=1.0)
    row, right = table.loc["snr"], (X["score"] >= 1) == y
    assert table.shape == (2, 16)
    assert table.loc["constant"].isna().all()
    assert row["score", "correlation", "clients"] == pytest.approx(X[y].corr().iloc[0, 1])
    assert row["correctness", "correlation", "all"] == pytest.approx(
        np.corrcoef(right, X["snr"])[0, 1]
    )
    assert row["score", "correlation", "given_class"] == pytest.approx(
        partial_correlation(X["score"], X["snr"], y)
    )
    assert (
        row["score", "information", "clients"]
        > 0.08
        > 0.003
        > row["score", "information", "impostors"]
    )


def test_filter_and_wrapper_selection(make_evidence):
    X, y = make_evidence()
    X.insert(1, "noise", np.random.default_rng(1).normal(size=len(X)))
    wrapper = SequentialFeatureSelector(
        QualityCalibrator(),
        n_features_to_select=2,
        direction="backward",
        scoring=neg_cllr_scorer,
        cv=2,
    )
    for selector in (SelectKBest(dependence_scores, k=2), wrapper):
        with warnings.catch_warnings(
            action="ignore", category=UserWarning
        ):  # subsets without the score
            model = make_pipeline(selector, QualityCalibrator()).fit(X, y)
        assert model[0].get_feature_names_out().tolist() == ["score", "snr"]
    assert dependence_scores(X, y, against="correctness").argsort().tolist() == [1, 2, 0]
