import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit
from scipy.stats import multivariate_normal, norm
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from skqm import (
    BayesConfidence,
    BNReliability,
    ClassifierConfidence,
    LogisticConfidence,
    MarginConfidence,
)
from skqm.confidence import fuse_posteriors, significance_confidence
from skqm.metrics import neg_cllr_scorer, outcome_accuracy_scorer

each_kind = pytest.mark.parametrize(
    "kind",
    [LogisticConfidence, BayesConfidence, MarginConfidence, BNReliability, ClassifierConfidence],
)


@pytest.fixture(scope="module")
def data(make_evidence):
    return make_evidence(600, 3000)


def gaussian(values, x):
    return norm.pdf(x, values.mean(), np.std(values))


@each_kind
def test_judges_the_decision_and_never_changes_it(kind, data):
    X, y = data
    model = kind(threshold=1.0, min_confidence=0.7).set_output(transform="pandas").fit(X, y)
    table = model.transform(X)
    np.testing.assert_array_equal(model.predict(X), X["score"] >= 1)
    np.testing.assert_array_equal(table["decision"], X["score"] >= 1)
    np.testing.assert_array_equal(table["confidence"], model.score_samples(X))
    np.testing.assert_array_equal(table["reliable"], table["confidence"] >= 0.7)
    assert table["confidence"].between(0, 1).all()


@each_kind
def test_probabilities_are_isotonic_per_side_with_classes_balanced(kind, data):
    X, y = data
    model = kind().fit(X, y)
    accepted, confidence, chances = (
        model.predict(X),
        model.score_samples(X),
        model.predict_proba(X).max(axis=1),
    )
    assert (chances > 0.5).all()
    for side in (accepted, ~accepted):
        expected = IsotonicRegression(out_of_bounds="clip").fit_transform(
            confidence[side], (accepted == y)[side], sample_weight=np.where(y, 5, 1)[side]
        )
        np.testing.assert_allclose(chances[side], expected.clip(0.5), atol=1e-5)


@each_kind
def test_far_scores_are_reliable(kind, shipped):
    model = kind().fit(shipped[["score", "energy_snr"]], shipped["is_client"])
    far = pd.DataFrame(
        itertools.product([-1e6, -5, 5, 1e6], [-99, 10, 30, 999, np.nan]),
        columns=["score", "energy_snr"],
    )
    assert (model.score_samples(far) > 0.95).all()


@each_kind
@pytest.mark.filterwarnings("ignore:The training trials hold fewer")
def test_a_verifier_without_errors_is_trusted(kind):
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 2)) + [[20, 0]] * y[:, None]
    assert (kind().fit(X, y).score_samples([[-2, 0], [22, 0]]) > 0.9).all()


@pytest.mark.parametrize(
    "model", [BNReliability(), BayesConfidence(), ClassifierConfidence(LogisticRegression())]
)
def test_empty_outcomes_are_announced(model):
    with pytest.warns(UserWarning, match="fewer than two of: false_accept, false_reject"):
        assert (model.fit([[0], [1], [8], [9]], [0, 0, 1, 1]).score_samples([[0], [9]]) > 0.7).all()


def test_equations_1_and_2(data):
    X, y = data
    score = X["score"].to_numpy()
    client, impostor = gaussian(score[y], score), gaussian(score[~y], score)
    betas, _ = curve_fit(
        lambda x, a, b: 1 / (1 + np.exp(-a - b * x)), score, client / (client + impostor)
    )
    sigmoid = 1 / (1 + np.exp(-betas[0] - betas[1] * score))
    np.testing.assert_allclose(
        LogisticConfidence(1.0).fit(X, y).score_samples(X),
        np.where(score >= 1, sigmoid, 1 - sigmoid),
        atol=1e-4,
    )


def test_equation_3():
    np.testing.assert_allclose(
        significance_confidence([2, 2 + 1.959964, np.nan], [1, 3]), [0.5, 0.975, 0], atol=1e-6
    )
    with pytest.raises(ValueError, match="two different"):
        significance_confidence([1], [2, 2])


def test_equation_4(data):
    X, y = data
    score = X["score"].to_numpy()
    right = (score >= 1) == y
    pooled = [gaussian(score[rows], score) for rows in (right, ~right)]
    mixed = [
        gaussian(score[rows & y], score) + gaussian(score[rows & ~y], score)
        for rows in (right, ~right)
    ]
    for options, (correct, wrong), prior in (
        ({"balanced": False}, pooled, 0.5),
        ({"balanced": False, "reliability_prior": "learned"}, pooled, right.mean()),
        ({"reliability_prior": 0.9}, mixed, 0.9),
    ):
        expected = prior * correct / (prior * correct + (1 - prior) * wrong)
        np.testing.assert_allclose(
            BayesConfidence(1.0, **options).fit(X, y).score_samples(X), expected, atol=1e-10
        )


def test_equation_5():
    model = MarginConfidence().fit([[0], [1], [2], [4], [3], [5]], [0, 0, 0, 0, 1, 1])
    np.testing.assert_allclose(
        model.score_samples([[-1], [1], [3], [3.5], [4.5]]), [1, 0.75, 0.25, 0.25, 0.5]
    )


def enumerate_network(score_density, quality_density, decision, client_prior, right_prior):
    """Return P(TID, DR | CID, Sc, QM) from the joint distribution of eq. 6, extended."""
    joint = np.zeros((2, 2))
    for tid, dr, cid in itertools.product((0, 1), repeat=3):
        if cid == decision and cid == (tid if dr else 1 - tid):
            priors = (client_prior if tid else 1 - client_prior) * (
                right_prior if dr else 1 - right_prior
            )
            joint[tid, dr] = priors * score_density(tid, dr) * quality_density(dr)
    return joint / joint.sum()


def test_equation_7_as_printed_from_plain_estimates(data):
    X, y = data
    X = X.assign(other=X["snr"] + np.random.default_rng(0).normal(0, 5, len(X)))
    model = BNReliability(
        1.0, n_score_components=1, n_quality_components=1, quality_floor=1e-4, balanced=False
    ).fit(X, y)
    right, rows = (
        (X["score"] >= 1) == y,
        X[:40].assign(other=X["other"][:40].mask(X.index[:40] % 2 == 0)),
    )
    for priors, settings in (
        ((0.5, 0.5), ("uniform",) * 2),
        ((y.mean(), right.mean()), ("learned",) * 2),
        ((0.1, 0.8),) * 2,
    ):
        model.set_params(client_prior=settings[0], reliability_prior=settings[1])
        for (_, row), reliability, client in zip(
            rows.iterrows(), model.score_samples(rows), model.client_posterior(rows), strict=True
        ):
            known = row.drop("score").dropna()
            posterior = enumerate_network(
                lambda tid, dr, row=row: gaussian(
                    X["score"][(y == tid) & (right == dr)], row["score"]
                ),
                lambda dr, known=known: multivariate_normal.pdf(
                    known, (seen := X[known.index][right == dr]).mean(), seen.cov(ddof=0)
                ),
                row["score"] >= 1,
                *priors,
            )
            assert (reliability, client) == pytest.approx(
                (posterior[:, 1].sum(), posterior[1].sum()), abs=1e-10
            )


def test_equation_7_with_mixtures(data):
    def density(mixture, x):
        return sum(
            weight * multivariate_normal.pdf(x, *moments)
            for weight, *moments in zip(
                mixture.weights, mixture.means, mixture.covariances, strict=True
            )
        )

    X, y = data
    model, names = (
        BNReliability(1.0).fit(X, y),
        [["false_accept", "correct_reject"], ["false_reject", "correct_accept"]],
    )
    assert len(model.score_densities_["correct_accept"].weights) == 3
    for (score, snr), reliability in zip(
        X[:40].to_numpy(), model.score_samples(X[:40]), strict=True
    ):
        posterior = enumerate_network(
            lambda tid, dr, score=score: density(model.score_densities_[names[tid][dr]], score),
            lambda dr, snr=snr: density(model.quality_densities_[["wrong", "right"][dr]], snr),
            score >= 1,
            0.5,
            0.5,
        )
        assert reliability == pytest.approx(posterior[:, 1].sum(), abs=1e-10)


def test_missing_quality_leaves_the_score_alone(data):
    X, y = data
    alone = BNReliability().fit(X[["score"]], y).score_samples(X[["score"]])
    np.testing.assert_allclose(
        BNReliability().fit(X, y).score_samples(X.assign(snr=np.nan)), alone, atol=1e-12
    )
    with pytest.raises(ValueError, match="client_prior='flat'"):
        BNReliability(client_prior="flat").fit(X, y)


@pytest.mark.parametrize(
    "classifier",
    [
        None,
        LogisticRegression(),
        KNeighborsClassifier(99),
        LinearSVC(),
        HistGradientBoostingClassifier(max_depth=2, max_iter=30),
    ],
)
def test_any_classifier_balances_the_outcomes(classifier, make_evidence):
    X, y = make_evidence(1500, 15000)
    model = ClassifierConfidence(classifier).fit(
        X.assign(snr=X["snr"].mask(X.index % 50 == 0)) / [1, 10], y
    )
    X, y = make_evidence(2000, 2000, seed=1)
    assert outcome_accuracy_scorer(model, X / [1, 10], y) > 0.72


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("mean", 0.6), ("median", 0.5), ("max", 0.9), ("min", 0.4), ("product", 6 / 7)],
)
def test_fixed_rules(rule, expected):
    assert fuse_posteriors([[0.4, 0.5, 0.9]], rule)[0] == pytest.approx(expected)
    with pytest.raises(ValueError, match="probabilities"):
        fuse_posteriors([[2.0]], rule)


def test_the_network_survives_spiky_measures_and_rounded_scores(shipped):
    X, y, train = (
        shipped.loc[:, "score":"bandwidth"],
        shipped["is_client"],
        shipped["speaker"] < "2500",
    )
    for table in (X, X[["score"]].mul(10).round()):
        assert (
            outcome_accuracy_scorer(
                BNReliability().fit(table[train], y[train]), table[~train], y[~train]
            )
            > 0.72
        )


def test_a_confidence_is_no_likelihood_ratio(data):
    with pytest.raises(TypeError, match="gives confidences"):
        neg_cllr_scorer(MarginConfidence().fit(*data), *data)
