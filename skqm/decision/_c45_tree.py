"""A binary tree held in arrays, and the way of weighted cases through it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

LEAF = -1
# Differences this small are rounding, and must not shape the tree.
TIE = 1e-9


class Cases(NamedTuple):
    """Rows of X, each at a node. A row that has met a missing value is several lighter cases."""

    row: np.ndarray
    node: np.ndarray
    weight: np.ndarray

    @staticmethod
    def at_root(weight: np.ndarray) -> "Cases":
        """Return one case for each row."""
        return Cases(np.arange(len(weight)), np.zeros(len(weight), dtype=np.intp), weight)

    @staticmethod
    def join(parts: Sequence["Cases"]) -> "Cases":
        """Return the cases of all `parts`, in order."""
        return Cases(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, mask: np.ndarray) -> "Cases":
        """Return the cases that `mask` selects."""
        index = np.flatnonzero(mask)
        return Cases(self.row[index], self.node[index], self.weight[index])

    def tally(self, y: np.ndarray, n_classes: int, n_nodes: int) -> np.ndarray:
        """Return the weight of each class at each node, of shape (n_classes, n_nodes)."""
        cell = y[self.row] * n_nodes + self.node
        return np.bincount(cell, self.weight, n_classes * n_nodes).reshape(n_classes, n_nodes)


@dataclass
class Tree:
    """Nodes that send a case left if `x[feature] <= threshold`. Node 0 is the root.

    Attributes
    ----------
    feature, threshold : ndarray of shape (n_nodes,)
        Each node's test; `feature` is -1 at a leaf.
    children : ndarray of shape (2, n_nodes)
        The left and the right child; -1 at a leaf.
    counts : ndarray of shape (n_classes, n_nodes)
        The training weight of each class.
    """

    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    counts: np.ndarray

    @property
    def is_leaf(self) -> np.ndarray:
        """Whether each node is a leaf."""
        return self.feature == LEAF

    def descend(self, X: np.ndarray, cases: Cases) -> Cases:
        """Send `cases` from their nodes down to the leaves."""
        arrived: list[Cases] = []
        while True:
            done = self.feature[cases.node] == LEAF
            if done.all():
                return Cases.join([*arrived, cases])
            if done.any():
                arrived.append(cases.where(done))
                cases = cases.where(~done)
            cases = self._step(X, cases)

    def _step(self, X: np.ndarray, cases: Cases) -> Cases:
        value = X[cases.row, self.feature[cases.node]]
        side = (value > self.threshold[cases.node]).astype(np.intp)
        moved = Cases(cases.row, self.children[side, cases.node], cases.weight)
        missing = np.isnan(value)
        if not missing.any():
            return moved
        return Cases.join([moved.where(~missing), self._share(cases.where(missing))])

    def _share(self, cases: Cases) -> Cases:
        """Divide each case between both children, in the proportion of their training weights."""
        children = self.children[:, cases.node]
        size = self.counts[:, children].sum(axis=0)
        weight = cases.weight * (size / size.sum(axis=0))
        return Cases(np.tile(cases.row, 2), children.ravel(), weight.ravel())

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        """Return the class shares of the leaves that each row reaches."""
        row, leaf, weight = self.descend(X, Cases.at_root(np.ones(len(X))))
        counts = self.counts[:, leaf]
        shares = weight * (counts / counts.sum(axis=0))
        return np.column_stack([np.bincount(row, share, len(X)) for share in shares])

    def levels(self) -> list[np.ndarray]:
        """Return the nodes at each depth."""
        levels, nodes = [], np.array([0])
        while nodes.size:
            levels.append(nodes)
            nodes = self.children[:, nodes[self.feature[nodes] != LEAF]].ravel()
        return levels

    def compact(self) -> "Tree":
        """Return the tree without the nodes that are cut off from the root."""
        kept = np.concatenate(self.levels())
        renumbered = np.empty_like(self.feature)
        renumbered[kept] = np.arange(len(kept))
        is_leaf = self.is_leaf[kept]
        return Tree(
            self.feature[kept],
            np.where(is_leaf, np.nan, self.threshold[kept]),
            np.where(is_leaf, LEAF, renumbered[self.children[:, kept]]),
            self.counts[:, kept],
        )
