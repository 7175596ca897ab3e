import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llreval.pav_rocch import PAV, ROCCH
from llreval.quick_eval import scoreslabels_2_eer_cllr_mincllr
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skqm import QualityCalibrator, metrics

OF_SCORES = [
    metrics.equal_error_rate,
    metrics.min_dcf,
    metrics.actual_dcf,
    metrics.cllr,
    metrics.min_cllr,
]
OF_DECISIONS = [metrics.false_accept_rate, metrics.false_reject_rate, metrics.half_total_error_rate]
tied_scores = st.lists(st.integers(-8, 8).map(lambda value: value / 2), min_size=1, max_size=40)


def table(clients, impostors):
    return np.repeat([1, 0], [len(clients), len(impostors)]), np.array(
        [*clients, *impostors], float
    )


def assert_agrees_with_llreval(y, scores):
    ours = metrics.score_metrics(y, scores, client_prior=0.2)
    assert [ours["eer"], ours["cllr"], ours["min_cllr"]] == pytest.approx(
        scoreslabels_2_eer_cllr_mincllr(scores, y), abs=1e-5 if len(y) < 99 else 1e-6
    )
    assert ours["min_dcf"] == pytest.approx(
        ROCCH(PAV(scores, y)).Bayes_error_rate(np.log(0.25)) / 0.2, abs=1e-9
    )
    singly = [
        metric(y, scores, **({"client_prior": 0.2} if "dcf" in metric.__name__ else {}))
        for metric in OF_SCORES
    ]
    assert singly == pytest.approx(
        [ours[name] for name in ("eer", "min_dcf", "actual_dcf", "cllr", "min_cllr")]
    )


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_agrees_with_llreval(make_evidence, decimals):
    X, y = make_evidence(4000, 40_000)
    assert_agrees_with_llreval(y.astype(int), X["score"].round(decimals).to_numpy())


@pytest.mark.filterwarnings("ignore::RuntimeWarning:llreval")
@given(clients=tied_scores, impostors=tied_scores)
def test_agrees_with_llreval_on_small_tied_lists(clients, impostors):
    assert_agrees_with_llreval(*table(clients, impostors))


@pytest.mark.parametrize("metric", OF_SCORES + OF_DECISIONS)
@given(clients=tied_scores, impostors=tied_scores, seed=st.integers(0, 9))
def test_invariances(metric, clients, impostors, seed):
    def measure(y, scores, labels=(0, 1), **options):
        output = np.take(labels, (scores > 0).astype(int)) if metric in OF_DECISIONS else scores
        return metric(np.take(labels, y), output, **options)

    y, scores = table(clients, impostors)
    expected, order, before = (
        pytest.approx(measure(y, scores), abs=1e-12),
        np.random.default_rng(seed).permutation(len(y)),
        scores.copy(),
    )
    assert measure(y[order], scores[order]) == expected
    assert measure(*table(clients, impostors * 3)) == expected
    assert measure(y, scores, ("impostor", "client")) == expected
    assert measure(y, scores, (1, 0), pos_label=0) == expected
    np.testing.assert_array_equal(scores, before)
    if metric not in (metrics.cllr, metrics.actual_dcf):
        assert measure(y, scores**3) == expected


def test_by_hand():
    y, decisions = [1, 1, 0, 0, 0, 0], [1, 0, 1, 0, 0, 0]
    assert [metric(y, decisions) for metric in OF_DECISIONS] == [0.25, 0.5, 0.375]
    assert metrics.equal_error_rate(y, np.ones(6)) == 0.5
    assert metrics.actual_dcf(y, [3, 1, 3, 0, 0, 0], client_prior=0.1) == pytest.approx(
        (0.1 * 0.5 + 0.9 * 0.25) / 0.1
    )
    assert metrics.cllr([1, 0], np.log([3, 1 / 7])) == pytest.approx(np.log2(4 / 3 * 8 / 7) / 2)
    assert metrics.cllr([1, 0], [np.inf, 1e4]) == pytest.approx(1e4 / 2 / np.log(2))


def test_nan_is_rejected_and_is_no_evidence():
    results = metrics.score_metrics([1, 1, 0, 0], [np.nan, 99, -99, -99])
    assert [results[name] for name in ("eer", "actual_dcf", "cllr")] == pytest.approx(
        [1 / 3, 0.5, 0.25]
    )


@pytest.mark.parametrize("metric", OF_SCORES + OF_DECISIONS)
def test_bad_input(metric):
    for y, output, cause in (
        ([1, 1], [1, 1], "only one class"),
        ([], [], "no trial"),
        ([0, 1], [1], "each of the 2"),
        ([0, None, 1], [0, 0, 1], "missing labels"),
        ([[0, 1]], [[0, 1]], "one label a trial"),
    ):
        with pytest.raises(ValueError, match=cause):
            metric(y, output)


def test_scores_are_not_decisions():
    with pytest.raises(ValueError, match="takes decisions, not scores"):
        metrics.half_total_error_rate([0, 1], [0.2, 0.9])


@pytest.mark.parametrize(
    ("labels", "pos_label"), [((0, 1), None), (("impostor", "client"), None), ((1, 0), 0)]
)
def test_scorers_know_the_client(make_evidence, labels, pos_label):
    X, y = make_evidence()
    truth = np.take(labels, y.astype(int))
    model = make_pipeline(
        "passthrough", QualityCalibrator(client_prior=0.1, pos_label=pos_label)
    ).fit(X, truth)
    ratios = model.score_samples(X)
    scorers = [
        metrics.neg_far_scorer,
        metrics.neg_frr_scorer,
        metrics.neg_hter_scorer,
        metrics.neg_eer_scorer,
        metrics.neg_cllr_scorer,
    ]
    expected = [metric(y, ratios >= np.log(9)) for metric in OF_DECISIONS] + [
        metrics.equal_error_rate(y, ratios),
        metrics.cllr(y, ratios),
    ]
    assert [-scorer(model, X, truth) for scorer in scorers] == pytest.approx(expected)
    assert repr(metrics.neg_eer_scorer) == "<scorer of minus equal_error_rate>"


@pytest.mark.parametrize("kind", [LogisticRegression, GaussianNB])
def test_scorers_serve_any_classifier(make_evidence, kind):
    X, y = make_evidence()
    words = np.where(y, "client", "impostor")
    assert -0.2 < metrics.neg_eer_scorer(kind().fit(X, words), X, words) < 0


def test_equation_12():
    y, decisions, reliable = [1, 1, 0, 0, 0, 0, 0], [1, 1, 0, 0, 0, 0, 1], [1, 0, 1, 1, 1, 0, 0]
    np.testing.assert_equal(
        list(metrics.accuracy_per_outcome(y, decisions, reliable).values()), [0.5, 0.75, 1, np.nan]
    )
    assert metrics.outcome_accuracy(y, decisions, reliable) == (0.5 + 0.75 + 1 + 0.5) / 4
    assert metrics.outcome_accuracy([1, 0, 0, 1], [1, 0, 1, 0], [1, 1, 1, 1]) == 0.5
    with pytest.raises(ValueError, match="booleans"):
        metrics.outcome_accuracy([0, 1], [0, 1], [0.2, 0.9])


def test_normalized_cross_entropy():
    assert metrics.normalized_cross_entropy([1, 0], [1, 1], [0.8, 0.2]) == pytest.approx(
        1 + np.log2(0.8)
    )
    assert metrics.normalized_cross_entropy(
        [1, 0, 0, 0], [1, 0, 0, 1], [0.75] * 4
    ) == pytest.approx(0)
    assert np.isnan(metrics.normalized_cross_entropy([1, 0], [1, 0], [0.8, 0.8]))


def test_detector_errors():
    truth, found = (
        list(map(int, text)) for text in ("00001111111100000000", "10000011011111100100")
    )
    assert metrics.detector_errors(truth, found) == pytest.approx(
        {
            "FEC": 2 / 8,
            "MSC": 1 / 8,
            "OVER": 3 / 12,
            "NDS": 2 / 12,
            "SAN": 3 / 8,
            "NAS": 5 / 12,
            "R": 8 / 20,
        }
    )
    assert np.isnan(metrics.detector_errors([1, 1], [1, 0])["NAS"])
    with pytest.raises(ValueError, match="one boolean a sample"):
        metrics.detector_errors([1, 0], [1])


def test_bootstrap_goes_by_speaker():
    rng, voices = np.random.default_rng(0), np.arange(50).repeat(100)
    y = np.arange(5000) % 2 == 0
    decisions = y ^ (rng.random(50) < 0.2)[voices]
    value, low, high = metrics.bootstrap_interval(
        metrics.half_total_error_rate, y, decisions, groups=voices
    )
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(value * (1 - value) / 50), rel=0.15)
    _, low, high = metrics.bootstrap_interval(
        metrics.half_total_error_rate, y, decisions, groups=np.arange(5000)
    )
    assert high - low < 0.03


def test_bootstrap_pairs_its_differences(shipped):
    options = {
        "groups": shipped[["speaker", "claim"]],
        "n_resamples": 99,
        "baseline": shipped["score"],
    }
    arguments = metrics.equal_error_rate, shipped["is_client"]
    assert metrics.bootstrap_interval(*arguments, shipped["score"], **options) == (0, 0, 0)
    change = metrics.bootstrap_interval(*arguments, shipped["zt_norm"], relative=True, **options)
    assert change.value == pytest.approx(
        arguments[0](arguments[1], shipped["zt_norm"])
        / arguments[0](arguments[1], shipped["score"])
        - 1
    )
    assert change.low < change.value < change.high < 0
