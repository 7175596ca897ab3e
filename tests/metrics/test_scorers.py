"""The scorers and metrics wherever scikit-learn takes them."""

import copy
import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_validate,
)

from skqm import BNReliability, QualityCalibrator, metrics

SCORERS = {name: getattr(metrics, name) for name in metrics.__all__ if name.endswith("_scorer")}
ON_SCORES = [
    metrics.equal_error_rate,
    metrics.cllr,
    metrics.min_cllr,
    metrics.min_dcf,
    metrics.actual_dcf,
    metrics.score_metrics,
]
ON_DECISIONS = [metrics.false_accept_rate, metrics.false_reject_rate, metrics.half_total_error_rate]


@pytest.fixture(scope="module")
def data(make_evidence):
    X, y = make_evidence(200, 1000)
    return X, y, np.random.default_rng(0).integers(4, size=len(y))


@pytest.mark.parametrize("metric", ON_SCORES + ON_DECISIONS)
def test_metrics_take_weights_and_words(metric, data):
    X, y, counts = data
    score = X["score"].round(1).mask(X.index < 9).to_numpy() - 1

    def of(client, impostor, rows=slice(None), **options):
        output = score if metric in ON_SCORES else np.where(score > 0, client, impostor)
        return metric(np.where(y, client, impostor)[rows], output[rows], **options)

    assert of(1, 0, sample_weight=counts) == pytest.approx(of(1, 0, X.index.repeat(counts)))
    for words in ("match nonmatch", "mated non-mated", "accept reject", "tgt imp", "same other"):
        assert of(*words.split()) == of(True, False)
    for words in (("friend", "stranger"), ("client", "target")):
        with pytest.raises(ValueError, match="Name it with pos_label"):
            of(*words)
        assert of(*words, pos_label=words[0]) == of(True, False)
    with pytest.raises(ValueError, match="leaves one class"):
        of(1, 0, sample_weight=y)


@pytest.mark.parametrize("labels", [(True, False), ("client", "impostor")])
@pytest.mark.parametrize("model", [LogisticRegression(), QualityCalibrator(client_prior=0.01)])
def test_tuning_a_threshold(model, labels, data):
    X, y = data[0], np.where(data[1], *labels)
    tuned = TunedThresholdClassifierCV(model, scoring=metrics.neg_hter_scorer).fit(X, y)
    assert (
        metrics.neg_hter_scorer(tuned, X, y)
        > metrics.neg_hter_scorer(tuned.estimator_, X, y) + 0.01
    )


@pytest.mark.parametrize("scorer", SCORERS.values(), ids=SCORERS)
def test_a_scorer_takes_weights(scorer, data):
    X, y, counts = data
    model, rows = QualityCalibrator(pos_label=0).fit(X, 1 - y), X.index.repeat(counts)
    weighted = pickle.loads(pickle.dumps(scorer))(model, X, 1 - y, sample_weight=counts)
    assert weighted == pytest.approx(scorer(QualityCalibrator().fit(X, y), X.loc[rows], y[rows]))
    result = permutation_importance(
        model, X, 1 - y, scoring=scorer, sample_weight=counts, n_repeats=2, random_state=0
    )
    assert result.importances_mean[0] > 0.05


def test_a_dict_of_scorers_with_weights_and_routing(data):
    X, y, counts = data
    search = GridSearchCV(
        QualityCalibrator(), {}, scoring=SCORERS, refit=False, cv=2, error_score="raise"
    )
    weighted = search.fit(X, y, sample_weight=counts).cv_results_
    plain = search.fit(X, y).cv_results_
    with config_context(enable_metadata_routing=True):
        routed = cross_validate(
            QualityCalibrator().set_fit_request(sample_weight=True),
            X,
            y,
            cv=2,
            scoring={
                name: copy.copy(each).set_score_request(sample_weight=True)
                for name, each in SCORERS.items()
            },
            params={"sample_weight": counts},
        )
    for name in SCORERS:
        assert weighted[f"mean_test_{name}"] == pytest.approx(routed[f"test_{name}"].mean())
        assert weighted[f"mean_test_{name}"] != plain[f"mean_test_{name}"]


def test_reliable_is_boolean_in_a_dataframe(data):
    X, y, _ = data
    model = BNReliability().set_output(transform="pandas")
    for table in (model.fit_transform(X, y), model.transform(X)):
        assert table["reliable"].dtype == bool
        assert (table[~table["reliable"]]["confidence"] < 0.5).all()


def test_a_wrapped_estimator_names_the_client(data):
    X, y, _ = data
    plain, turned = (
        FixedThresholdClassifier(QualityCalibrator(pos_label=client)).fit(X, labels)
        for client, labels in ((None, y), (0, 1 - y))
    )
    assert metrics.neg_far_scorer(turned, X, 1 - y) == metrics.neg_far_scorer(plain, X, y)


def test_labels_as_bytes(data):
    X, y, _ = data
    assert metrics.cllr(np.where(y, b"client", b"impostor"), X["score"]) == metrics.cllr(
        y, X["score"]
    )
