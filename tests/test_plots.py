import io

import numpy as np
import pytest
from matplotlib import pyplot

from skqm import BNReliability, MarginConfidence, QualityCalibrator, plots
from skqm.metrics import cllr, equal_error_rate, min_cllr


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def fitted(make_evidence):
    X, y = make_evidence(300, 3000)
    words = np.where(y, "client", "impostor")
    return QualityCalibrator().fit(X, words), X, words


def test_det(fitted):
    model, X, y = fitted
    _, ax = pyplot.subplots()
    display = plots.DetDisplay.from_estimator(
        {"a": model, "_$b": BNReliability().fit(X, y)}, X, y, ax=ax
    )
    assert (
        next(iter(display.curves)) == f"a (EER {equal_error_rate(y, model.score_samples(X)):.1%})"
    )
    assert len(ax.get_legend().get_texts()) == len(ax.lines) == 2
    display.figure_.savefig(io.BytesIO())


def test_score_against_quality(fitted):
    model, X, y = fitted
    impostors, clients = plots.QualityScoreDisplay.from_estimator(
        model, X, y, "snr"
    ).curves.values()
    np.testing.assert_array_equal(clients.T, X[["snr", "score"]][y == "client"])
    assert impostors.shape == (2, 3000)


def test_densities(fitted):
    model, X, y = fitted
    right, wrong = plots.QualityDensityDisplay.from_estimator(model, X, y, 1).curves.values()
    assert np.trapezoid(*right[::-1]) == pytest.approx(1, abs=0.1)
    assert np.average(wrong[0], weights=wrong[1]) < np.average(right[0], weights=right[1]) - 3
    assert (
        len(plots.QualityDensityDisplay.from_predictions(y, y, X["snr"], balanced=True).curves) == 1
    )


def test_confidence(fitted):
    _, X, y = fitted
    model = MarginConfidence().fit(X, y)
    np.testing.assert_array_equal(
        plots.ConfidenceDisplay.from_estimator(model, X).curves["MarginConfidence"],
        [X["score"], model.score_samples(X)],
    )


def test_error_against_the_share_set_aside(fitted):
    arguments = [1, 1, 0, 0], [0, 1, 0, 1], [0.1, 0.9, 0.8, 0.2]
    for retry, expected in ((None, [50, 25, 0]), ([1, 1, 1, 1], [50, 25, 25])):
        curve = plots.ErrorRejectDisplay.from_predictions(*arguments, y_retry=retry).curves[
            "confidence"
        ]
        np.testing.assert_array_equal(curve[:, [0, 50, 100]], [[0, 25, 50], expected])
    errors = plots.ErrorRejectDisplay.from_estimator(*fitted).curves["QualityCalibrator"][1]
    assert errors[-1] < errors[0] / 2


def test_forensic_plots(fitted):
    model, X, y = fitted
    ratios = model.score_samples(X)
    actual, best = plots.CrossEntropyDisplay.from_estimator(model, X, y).curves.values()
    assert (actual[1, 30], best[1, 30]) == pytest.approx((cllr(y, ratios), min_cllr(y, ratios)))
    clients, _ = plots.TippettDisplay.from_predictions(y, ratios).curves.values()
    assert np.interp(0, *clients) == pytest.approx(
        100 * (ratios[y == "client"] > 0).mean(), abs=0.5
    )
