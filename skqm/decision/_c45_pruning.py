"""C4.5's error-based pruning, with subtree raising."""

import numpy as np
from scipy.special import ndtri

from skqm.decision._c45_tree import LEAF, TIE, Cases, Tree

# The simpler tree wins unless it is expected to make this many errors more, as in C4.5.
_ERROR_SLACK = 0.1


def error_bound(errors: np.ndarray, size: np.ndarray, confidence_factor: float) -> np.ndarray:
    """Return the upper confidence limit on the errors of a leaf that has `errors` in `size` cases.

    The binomial limit is exact for no error. From one error on it is Wilson's, with a continuity
    correction, and for a fraction of one error it is interpolated.
    """
    flawless = size * (1 - confidence_factor ** (1 / size))
    z = -ndtri(confidence_factor)
    seen = np.minimum(np.maximum(errors, 1) + 0.5, size)
    spread = z * np.sqrt(seen * (1 - seen / size) + z**2 / 4)
    wilson = (seen + z**2 / 2 + spread) * (size / (size + z**2))
    return flawless + np.minimum(errors, 1) * (wilson - flawless)


def prune(
    tree: Tree, X: np.ndarray, y: np.ndarray, weight: np.ndarray, confidence_factor: float
) -> Tree:
    """Return `tree`, which is used up, pruned on the cases that it was grown from."""
    pruner = _Pruner(tree, X, y, weight, confidence_factor)
    while pruner.pending[0]:
        pruner.judge(np.flatnonzero(pruner.pending & ~pruner.pending[tree.children].any(axis=0)))
    return tree.compact()


class _Pruner:
    """Work from the leaves up, judging at once all nodes whose children are settled.

    `pending` marks the nodes still to be judged. Any other node belongs to a settled subtree,
    whose root is its `top`. `cases` are always at leaves. Nodes that have been cut off stay in
    the arrays, under tops that are cut off too, so no sum over a living subtree meets them.
    """

    def __init__(
        self, tree: Tree, X: np.ndarray, y: np.ndarray, weight: np.ndarray, confidence_factor: float
    ) -> None:
        self.tree, self.X, self.y, self.confidence_factor = tree, X, y, confidence_factor
        self.cases = tree.descend(X, Cases.at_root(weight))
        self.pending = ~tree.is_leaf
        self.top = np.arange(len(tree.feature))

    def judge(self, nodes: np.ndarray) -> None:
        """Replace each node by a leaf or by its larger branch, or keep it: whichever errs least."""
        counts = self.tree.counts
        left, right = self.tree.children[:, nodes]
        counts[:, nodes] = counts[:, left] + counts[:, right]
        left_is_larger = counts[:, left].sum(axis=0) > counts[:, right].sum(axis=0) * (1 + TIE)
        large, small = np.where(left_is_larger, [left, right], [right, left])

        displaced = self._descend_instead(small, large)
        errors = self._subtree_errors(counts)
        if_kept = errors[small] + errors[large]
        if_raised = self._subtree_errors(counts + displaced.tally(self.y, *counts.shape))[large]
        cut = self._leaf_errors(counts[:, nodes]) <= np.minimum(if_kept, if_raised) + _ERROR_SLACK
        raised = ~cut & (if_raised <= if_kept + _ERROR_SLACK)
        kept = ~cut & ~raised

        if raised.any():
            self._raise(nodes[raised], small[raised], large[raised], displaced)
        if cut.any():
            self._cut(nodes[cut])
        self.top = self._to_parents(nodes[kept])[self.top]
        self.pending[nodes[~raised]] = False

    def _leaf_errors(self, counts: np.ndarray) -> np.ndarray:
        size = counts.sum(axis=0)
        return error_bound(size - counts.max(axis=0), size, self.confidence_factor)

    def _subtree_errors(self, counts: np.ndarray) -> np.ndarray:
        """Return the errors expected of each settled subtree, at the index of its top."""
        return np.bincount(self.top, self._leaf_errors(counts) * self.tree.is_leaf, len(self.top))

    def _below(self, tops: np.ndarray) -> np.ndarray:
        """Mark the nodes of some settled subtrees."""
        marked = np.zeros(len(self.top), dtype=bool)
        marked[tops] = True
        return marked[self.top]

    def _to_parents(self, nodes: np.ndarray) -> np.ndarray:
        """Map the children of `nodes` to them, and every other node to itself."""
        target = np.arange(len(self.top))
        target[self.tree.children[:, nodes]] = nodes
        return target

    def _descend_instead(self, small: np.ndarray, large: np.ndarray) -> Cases:
        """Return where the cases of the `small` branches would end in the `large` ones."""
        sibling = np.empty_like(self.top)
        sibling[small] = large
        cases = self.cases.where(self._below(small)[self.cases.node])
        return self.tree.descend(self.X, cases._replace(node=sibling[self.top[cases.node]]))

    def _cut(self, nodes: np.ndarray) -> None:
        below = self._below(self.tree.children[:, nodes])
        leaf = np.where(below, self._to_parents(nodes)[self.top], np.arange(len(below)))
        self.cases = self.cases._replace(node=leaf[self.cases.node])
        self.top[below] = np.flatnonzero(below)
        self.tree.feature[nodes] = LEAF

    def _raise(
        self, nodes: np.ndarray, small: np.ndarray, large: np.ndarray, displaced: Cases
    ) -> None:
        tree, lifted = self.tree, self._below(large)
        arrivals = displaced.where(lifted[displaced.node])
        self.cases = Cases.join([self.cases.where(~self._below(small)[self.cases.node]), arrivals])
        tree.counts += arrivals.tally(self.y, *tree.counts.shape)
        for field in (tree.feature, tree.threshold, tree.children):
            field[..., nodes] = field[..., large]
        # The branch has gained cases, so its nodes are judged afresh.
        self.top[lifted] = np.flatnonzero(lifted)
        self.pending |= lifted & ~tree.is_leaf
        self.pending[large] = False
