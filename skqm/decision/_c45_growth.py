"""Grow a C4.5 tree, a whole level at a time, over columns that are sorted once."""

from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from skqm.decision._c45_tree import LEAF, TIE, Cases, Tree

# A gain this many bits short of the average still counts as average, as in C4.5.
_GAIN_SLACK = 1e-3
# Features are scanned in blocks of about this many numbers, which stay in the cache.
_BLOCK = 2**15


class Splits(NamedTuple):
    """The best cut of each feature at each node, in arrays of shape (n_features, n_nodes)."""

    gain: np.ndarray  # in bits a case, less the penalty; 0 if no cut is worth making
    gain_ratio: np.ndarray
    midpoint: np.ndarray
    left_share: np.ndarray  # of the weight whose value is known


def grow(
    X: np.ndarray, y: np.ndarray, weight: np.ndarray, n_classes: int, min_leaf_weight: float
) -> Tree:
    """Split nodes until no cut has a gain. `y` holds class numbers; `weight` is positive."""
    columns = np.ascontiguousarray(X.T)
    # A row of `order` lists the cases by node, then by that feature's value, NaN last.
    order = np.argsort(columns, axis=1)
    cases = Cases.at_root(weight)
    levels = []
    n_nodes, first_child = 1, 1
    while n_nodes:
        splits = _scan(columns, y, cases, order, n_classes, min_leaf_weight)
        feature = choose_features(splits)
        chosen = feature, np.arange(n_nodes)
        threshold, is_split = splits.midpoint[chosen], feature != LEAF
        n_splits = int(is_split.sum())
        # The next level holds all left children and then all right ones, so that
        # filtering `order` once for each side keeps it sorted.
        children = np.cumsum(is_split) - 1 + np.array([[0], [n_splits]])
        levels.append(
            (
                feature,
                np.where(is_split, threshold, np.nan),
                np.where(is_split, first_child + children, LEAF),
                cases.tally(y, n_classes, n_nodes),
            )
        )
        shares = _shares(columns, cases, feature, threshold, splits.left_share[chosen])
        cases, order = _partition(cases, order, shares, children)
        n_nodes = 2 * n_splits
        first_child += n_nodes
    tree = Tree(*(np.concatenate(part, axis=-1) for part in zip(*levels, strict=True)))
    _lower_thresholds_to_data(tree, columns)
    return tree


def choose_features(splits: Splits) -> np.ndarray:
    """Return each node's feature of highest gain ratio, among those of at least average gain."""
    useful = splits.gain > 0
    average = splits.gain.sum(axis=0) / np.maximum(useful.sum(axis=0), 1)
    ratio = np.where(useful & (splits.gain >= average - _GAIN_SLACK), splits.gain_ratio, -1)
    first_best = np.argmax(ratio >= ratio.max(axis=0) - TIE, axis=0)
    return np.where(useful.any(axis=0), first_best, LEAF)


def best_splits(
    values: np.ndarray, weights: np.ndarray, sizes: np.ndarray, min_leaf_weight: float
) -> Splits:
    """Find the cut of highest gain for each feature at each node.

    `values`, of shape (n_features, n_cases), holds the sorted values of one node after another,
    `sizes[node]` of each. `weights`, of shape (n_classes, n_features, n_cases), holds the weight
    of the same cases under their class and 0 under the others.
    """
    starts = np.cumsum(sizes) - sizes
    total = np.add.reduceat(weights[:, 0].sum(axis=0), starts)
    missing = np.isnan(values)
    left, right = _sides(weights * ~missing if missing.any() else weights, sizes)
    known = left[..., starts] + right[..., starts]
    known_size, left_size, right_size = known.sum(axis=0), left.sum(axis=0), right.sum(axis=0)

    smallest = _smallest_side(known_size, len(weights), min_leaf_weight)
    allowed = np.minimum(left_size, right_size) >= smallest.repeat(sizes, axis=-1)
    allowed[:, :-1] &= values[:, :-1] < values[:, 1:]
    remaining = _information(left, left_size) + _information(right, right_size)
    remaining[~allowed] = np.inf
    cut = np.arange(len(values))[:, None], _first_minima(remaining, sizes, TIE * total)

    # Naming one of n cuts takes log2(n) bits, which the gain must pay for (Quinlan, 1996).
    penalty = np.log2(np.maximum(np.add.reduceat(allowed, starts, axis=-1, dtype=np.intp), 1))
    gain = (_information(known, known_size) - remaining[cut] - penalty) / total
    useful = gain > TIE
    outcomes = np.stack([left_size[cut], right_size[cut], np.maximum(total - known_size, 0)])
    split_information = _information(outcomes, total) / total
    above = values[cut[0], np.minimum(cut[1] + 1, values.shape[1] - 1)]
    return Splits(
        np.where(useful, gain, 0),
        np.divide(gain, split_information, out=np.zeros_like(gain), where=useful),
        _midpoint(values[cut], above),
        np.divide(left_size[cut], known_size, out=np.zeros_like(gain), where=useful),
    )


def _scan(
    columns: np.ndarray,
    y: np.ndarray,
    cases: Cases,
    order: np.ndarray,
    n_classes: int,
    min_leaf_weight: float,
) -> Splits:
    """Run `best_splits` on one level, a block of features at a time."""
    values = columns.take(cases.row, axis=1)
    weights = (y[cases.row] == np.arange(n_classes)[:, None]) * cases.weight
    sizes = np.bincount(cases.node)
    blocks = [
        best_splits(
            _take_by_row(values[block], order[block]),
            weights.take(order[block], axis=1),
            sizes,
            min_leaf_weight,
        )
        for block in gen_batches(len(columns), max(_BLOCK // weights.size, 1))
    ]
    return Splits(*map(np.concatenate, zip(*blocks, strict=True)))


def _take_by_row(table: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Do what `np.take_along_axis` does, faster."""
    return table.take(index + table.shape[1] * np.arange(len(table))[:, None])


def _sides(weights: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the class weights of each case's node up to that case, and after it."""
    running = weights.cumsum(axis=-1)
    at_end = running[..., np.cumsum(sizes) - 1]
    at_start = np.concatenate([np.zeros_like(at_end[..., :1]), at_end[..., :-1]], axis=-1)
    return running - at_start.repeat(sizes, axis=-1), at_end.repeat(sizes, axis=-1) - running


def _smallest_side(size: np.ndarray, n_classes: int, min_leaf_weight: float) -> np.ndarray:
    """Return the weight that a cut must leave on each side: more in a large node, as in C4.5."""
    return np.maximum(np.minimum(0.1 * size / n_classes, 25), min_leaf_weight) * (1 - TIE)


def _information(counts: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Return `size` times the entropy, in bits, of the `counts` that sum to it along axis 0."""
    return _xlog2x(size) - _xlog2x(counts).sum(axis=0)


def _xlog2x(x: np.ndarray) -> np.ndarray:
    return x * np.log2(x + 1e-300)


def _first_minima(cost: np.ndarray, sizes: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
    """Return the first position in each node whose cost is the least, within `tolerance`."""
    starts = np.cumsum(sizes) - sizes
    least = np.minimum.reduceat(cost, starts, axis=-1) + tolerance
    positions = np.flatnonzero(cost <= least.repeat(sizes, axis=-1))
    offsets = cost.shape[1] * np.arange(len(cost))[:, None]
    return positions[np.searchsorted(positions, offsets + starts)] - offsets


def _midpoint(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    middle = below / 2 + above / 2
    # Between neighboring floats the middle is rounded, perhaps to the wrong side.
    return np.where((below < middle) & (middle < above), middle, below)


def _shares(
    columns: np.ndarray,
    cases: Cases,
    feature: np.ndarray,
    threshold: np.ndarray,
    left_share: np.ndarray,
) -> np.ndarray:
    """Return the part of each case that goes left and the part that goes right: none at a leaf."""
    tested = feature[cases.node]
    value = columns[tested, cases.row]
    left = np.where(np.isnan(value), left_share[cases.node], value <= threshold[cases.node])
    return np.stack([left, 1 - left]) * (tested != LEAF)


def _partition(
    cases: Cases, order: np.ndarray, shares: np.ndarray, children: np.ndarray
) -> tuple[Cases, np.ndarray]:
    """Return the cases of the next level and their order."""
    weight = cases.weight * shares
    goes = weight > 0
    sides = [
        Cases(cases.row, children[side, cases.node], weight[side]).where(goes[side])
        for side in (0, 1)
    ]
    renumbered = goes.cumsum().reshape(goes.shape) - 1
    orders = [
        renumbered[side].take(order.compress(goes[side].take(order).ravel())) for side in (0, 1)
    ]
    return Cases.join(sides), np.hstack([side.reshape(len(order), -1) for side in orders])


def _lower_thresholds_to_data(tree: Tree, columns: np.ndarray) -> None:
    """Lower each threshold to the nearest value of the whole training set, as C4.5 does."""
    for feature in np.unique(tree.feature[~tree.is_leaf]):
        values = np.sort(columns[feature])
        nodes = tree.feature == feature
        tree.threshold[nodes] = values[np.searchsorted(values, tree.threshold[nodes], "right") - 1]
