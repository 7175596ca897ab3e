import pickle
import sys
from math import log2

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import beta
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.ensemble import AdaBoostClassifier
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)

from skqm.decision._c45 import C45Classifier
from skqm.decision._c45_growth import Splits, best_splits, choose_features
from skqm.decision._c45_pruning import error_bound, prune
from skqm.decision._c45_tree import Tree

NAN = np.nan


def column(values):
    return np.array(values, dtype=float)[:, None]


def best_split(values, labels, min_leaf_weight=2):
    """The best cut of one sorted feature at one node."""
    weights = np.eye(2)[:, None, labels]
    splits = best_splits(column(values).T, weights, np.array([len(values)]), min_leaf_weight)
    return Splits(*(field.item() for field in splits))


def overlapping(seed, n_rows=600, missing=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4)).round(1)
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(0, 0.7, n_rows), [-0.5, 0.5])
    X[rng.random(X.shape) < missing] = NAN
    return X, y, rng.integers(0, 5, n_rows)


def assert_same_tree(first, second):
    assert_array_equal(first.tree_.feature, second.tree_.feature)
    assert_array_equal(first.tree_.threshold, second.tree_.threshold)
    assert_allclose(first.tree_.counts, second.tree_.counts)


def test_conforms_to_scikit_learn():
    results = check_estimator(C45Classifier(), on_skip=None)
    passed = [result["check_name"] for result in results if result["status"] == "passed"]
    assert len(passed) >= 55
    assert "check_sample_weight_equivalence_on_dense_data" in passed
    check_dataframe_column_names_consistency("C45Classifier", C45Classifier())


def test_gain_ratio_of_the_only_cut():
    # (6, 2) splits into (5, 0) and (1, 2). One cut costs no penalty.
    split = best_split([0, 0, 0, 0, 0, 1, 1, 1], [0, 0, 0, 0, 0, 0, 1, 1])
    gain = 0.811278 - 3 / 8 * 0.918296
    assert split == pytest.approx((gain, gain / 0.954434, 0.5, 5 / 8), abs=1e-6)


def test_gain_pays_for_the_choice_of_a_cut():
    # A perfect cut gains one bit. Five of the seven cuts leave two cases on each side.
    split = best_split(range(8), [0, 0, 0, 0, 1, 1, 1, 1])
    assert split == pytest.approx((1 - log2(5) / 8, 1 - log2(5) / 8, 3.5, 0.5))


def test_penalty_can_forbid_a_split():
    # The gain, 1 - H(1/4) = 0.189, is less than the penalty, log2(5) / 8 = 0.290.
    y = [0, 1, 0, 0, 1, 1, 0, 1]
    tree = C45Classifier(confidence_factor=None)
    assert tree.fit(column(range(8)), y).n_leaves_ == 1
    assert tree.fit(column([0, 0, 0, 0, 1, 1, 1, 1]), y).n_leaves_ == 2


def test_missing_values_lower_the_gain_and_count_as_an_outcome():
    split = best_split([0, 0, 0, 1, 1, 1, NAN, NAN], [0, 0, 0, 1, 1, 1, 0, 1])
    assert split.gain == pytest.approx(6 / 8)
    assert split.gain_ratio == pytest.approx(6 / 8 / 1.561278)  # H(3/8, 3/8, 2/8)


@pytest.mark.parametrize(
    ("gain", "gain_ratio", "chosen"),
    [
        ([0.5, 0.4, 0.1], [0.5, 0.6, 0.9], 1),
        ([0.5, 0.3, 0.0], [0.5, 0.9, 0.0], 0),  # a useless feature does not lower the average
        ([0.0, 0.3, 0.3], [0.0, 0.4, 0.4 + 1e-14], 1),
        ([0.0, 0.0, 0.0], [0.0, 0.0, 0.0], -1),
    ],
)
def test_best_ratio_wins_among_gains_of_at_least_the_average(gain, gain_ratio, chosen):
    assert choose_features(Splits(column(gain), column(gain_ratio), None, None)) == [chosen]


@pytest.mark.parametrize(
    ("n_rows", "n_first", "min_leaf_weight", "smallest"),
    [(20, 2, 2, 2), (200, 9, 2, 10), (900, 20, 2, 25), (90, 20, 30, 30)],
)
def test_smallest_side_of_a_cut(n_rows, n_first, min_leaf_weight, smallest):
    y = np.arange(n_rows) < n_first
    tree = C45Classifier(confidence_factor=None, min_leaf_weight=min_leaf_weight)
    assert tree.fit(column(range(n_rows)), y).tree_.counts[:, 1].sum() == smallest


def test_threshold_is_the_last_training_value_up_to_the_midpoint():
    X = [[0, 0], [0, 10], [1, 4], [1, 6]]
    tree = C45Classifier().fit(X, [0, 1, 2, 2], sample_weight=[10] * 4)
    assert tree.predict([[0, 4], [0, 4.1]]).tolist() == [0, 1]


@pytest.mark.parametrize(
    "values", [(np.nextafter(1, 0), 1), (1e-300, 2e-300), (1e307, 2e307), (-3.0, -2.0)]
)
def test_separates_any_two_floats(values):
    X, y = column(values).repeat(3, axis=0), [0, 0, 0, 1, 1, 1]
    assert C45Classifier().fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize(
    ("errors", "size", "bound"),
    [
        (0, 1, 0.75),
        (0, 2, 1.0),  # (1 - 1/2)^2 = 0.25
        (0, 6, 1.2378),
        (1, 16, 2.4757),  # (1.5 + 0.2275 + 0.6745 sqrt(1.3594 + 0.1137)) 16 / 16.4549
        (0.5, 16, (1.3279 + 2.4757) / 2),
        (1, 1.5, 1.5),
    ],
)
def test_error_bound(errors, size, bound):
    assert error_bound(errors, size, 0.25) == pytest.approx(bound, abs=1e-4)


@pytest.mark.parametrize("factor", [0.05, 0.25, 0.5])
def test_error_bound_is_near_the_binomial_limit(factor):
    exact = 100 * beta.ppf(1 - factor, 21, 80)
    assert error_bound(20, 100, factor) == pytest.approx(exact, rel=0.01)


def test_prunes_a_split_that_is_expected_to_err_more():
    # Leaves of (6, 0) and (2, 3) expect 1.24 + 3.22 errors; one of (8, 3) expects 4.60, and
    # at a confidence factor of 0.05 the figures are 2.36 + 3.98 and 6.21.
    X, y = column([0] * 6 + [1] * 5), [0] * 8 + [1] * 3
    assert C45Classifier().fit(X, y).n_leaves_ == 2
    pruned = C45Classifier(confidence_factor=0.05).fit(X, y)
    assert (pruned.n_leaves_, pruned.depth_) == (1, 0)
    assert_allclose(pruned.predict_proba([[1]]), [[8 / 11, 3 / 11]])


def test_raises_a_branch_that_also_serves_its_sibling():
    X = np.repeat([[0.0, 0], [1, 0], [1, 1]], [2, 10, 10], axis=0)
    tree = Tree(
        feature=np.array([0, -1, 1, -1, -1]),
        threshold=np.array([0, NAN, 0, NAN, NAN]),
        children=np.array([[1, -1, 3, -1, -1], [2, -1, 4, -1, -1]]),
        counts=np.array([[12.0, 2, 10, 10, 0], [10, 0, 10, 0, 10]]),
    )
    pruned = prune(tree, X, X[:, 1].astype(int), np.ones(22), 0.25)
    assert pruned.feature.tolist() == [1, -1, -1]
    assert pruned.counts.tolist() == [[12, 12, 0], [10, 0, 10]]


def nested(tree, node=0):
    if tree.is_leaf[node]:
        return None
    return (
        tree.feature[node],
        tree.threshold[node],
        *(nested(tree, c) for c in tree.children[:, node]),
    )


def expected_errors(node, X, counts):
    if node is None:
        return error_bound(counts.sum() - counts.sum(axis=0).max(), counts.sum(), 0.25)
    left = X[:, node[0]] <= node[1]
    return sum(expected_errors(n, X[s], counts[s]) for n, s in [(node[2], left), (node[3], ~left)])


def prune_recursively(node, X, counts):
    if node is None:
        return None
    left = X[:, node[0]] <= node[1]
    branches = [
        prune_recursively(n, X[s], counts[s]) for n, s in [(node[2], left), (node[3], ~left)]
    ]
    node = (*node[:2], *branches)
    larger = branches[0] if counts[left].sum() > counts[~left].sum() else branches[1]
    cut, raised, kept = (expected_errors(n, X, counts) for n in (None, larger, node))
    if cut <= min(raised, kept) + 0.1:
        return None
    return prune_recursively(larger, X, counts) if raised <= kept + 0.1 else node


@pytest.mark.parametrize("seed", range(6))
def test_pruning_equals_the_recursive_definition(seed):
    X, y, weight = overlapping(seed)
    grown = C45Classifier(confidence_factor=None).fit(X, y, weight)
    pruned = C45Classifier().fit(X, y, weight)
    assert 10 < pruned.n_leaves_ < grown.n_leaves_
    counts = np.eye(3)[y] * weight[:, None]
    assert nested(pruned.tree_) == prune_recursively(nested(grown.tree_), X, counts)


@pytest.mark.parametrize(
    ("load", "n_leaves", "n_correct"),
    [
        (load_iris, 5, 147),
        (load_wine, 5, 176),
        (load_breast_cancer, 13, 564),
        (load_digits, 96, 1749),
    ],
)
def test_agrees_with_what_j48_printed(load, n_leaves, n_correct):
    # Weka 3.6.14 with default options, trained and tested on all rows.
    X, y = load(return_X_y=True)
    tree = C45Classifier().fit(X, y)
    assert (tree.n_leaves_, np.sum(tree.predict(X) == y)) == (n_leaves, n_correct)


def test_a_missing_value_goes_down_both_branches():
    X, y = column([0] * 6 + [1] * 3 + [NAN]), ["a"] * 6 + ["b"] * 4
    # The last row adds 2/3 of a "b" to the left leaf, and 1/3 to the right one.
    proba = C45Classifier().fit(X, y).predict_proba([[0], [NAN], [1]])
    assert_allclose(proba, [[0.9, 0.1], [0.6, 0.4], [0, 1]])


@pytest.mark.parametrize("seed", range(3))
def test_missing_values_lose_no_weight(seed):
    X, y, weight = overlapping(seed, missing=0.2)
    model = C45Classifier().fit(X, y, weight)
    totals = np.bincount(y, weight)
    assert_allclose(model.tree_.counts[:, model.tree_.is_leaf].sum(axis=1), totals)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert_allclose(model.predict_proba([[NAN] * 4])[0], totals / totals.sum())


def test_ignores_constant_and_empty_columns():
    X, y, _ = overlapping(0)
    padded = np.column_stack([X, np.ones(len(X)), np.full(len(X), NAN)])
    assert_same_tree(C45Classifier().fit(padded, y), C45Classifier().fit(X, y))


@pytest.mark.parametrize("missing", [0, 0.2])
def test_integer_weights_equal_repeated_rows(missing):
    X, y, weight = overlapping(1, missing=missing)
    repeated = C45Classifier().fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert_same_tree(C45Classifier().fit(X, y, weight), repeated)


def test_a_class_without_weight_is_listed_and_changes_nothing():
    X, y, _ = overlapping(2)
    weighted, without = C45Classifier().fit(X, y, y > 0), C45Classifier().fit(X[y > 0], y[y > 0])
    assert weighted.classes_.tolist() == [0, 1, 2]
    assert_allclose(weighted.predict_proba(X)[:, 1:], without.predict_proba(X))


def test_light_weights_are_relative():
    X, y, weight = overlapping(3)
    plain = C45Classifier().fit(X, y)
    assert_same_tree(C45Classifier().fit(X, y, np.full(len(X), 1 / len(X))), plain)
    light, lighter = (C45Classifier().fit(X, y, weight * scale) for scale in (0.1, 1e-30))
    assert_same_tree(light, lighter)


def test_boosting_improves_on_one_tree():
    X, y = load_breast_cancer(return_X_y=True)
    tree = C45Classifier().fit(X[::2], y[::2])
    boosted = AdaBoostClassifier(C45Classifier(), n_estimators=10).fit(X[::2], y[::2])
    assert_same_tree(boosted.estimators_[0], tree)
    assert all(member.n_leaves_ > 2 for member in boosted.estimators_)
    assert boosted.score(X[1::2], y[1::2]) > tree.score(X[1::2], y[1::2])


def test_a_tree_deeper_than_the_recursion_limit_fits_and_pickles():
    n_rows = sys.getrecursionlimit() + 50
    X, y = column(range(n_rows)), np.arange(n_rows) % 2
    tree = C45Classifier().fit(X, y, sample_weight=np.full(n_rows, 100))
    assert tree.depth_ == n_rows - 1
    assert_array_equal(pickle.loads(pickle.dumps(tree)).predict(X), y)


def test_predicts_many_rows_as_it_does_few():
    X, y, _ = overlapping(4, missing=0.1)
    tree = C45Classifier().fit(X, y)
    assert_allclose(
        tree.predict_proba(np.tile(X, (30, 1))), np.tile(tree.predict_proba(X), (30, 1))
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("confidence_factor", 0),
        ("confidence_factor", 0.6),
        ("confidence_factor", "high"),
        ("min_leaf_weight", 0),
        ("min_leaf_weight", NAN),
        ("min_leaf_weight", None),
    ],
)
def test_refuses_bad_parameters(name, value):
    with pytest.raises(ValueError, match=f"{name}={value!r} must be"):
        C45Classifier(**{name: value}).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(
    ("weight", "message"),
    [([1], "has shape"), ([1, -1], "holds -1"), ([0, 0], "is zero"), ([1, NAN], "contains NaN")],
)
def test_refuses_bad_weights(weight, message):
    with pytest.raises(ValueError, match=f"sample_weight {message}"):
        C45Classifier().fit([[0], [1]], [0, 1], sample_weight=weight)


def test_refuses_infinity():
    with pytest.raises(ValueError, match="infinity"):
        C45Classifier().fit([[0], [np.inf]], [0, 1])
