"""Detection error trade-offs."""

from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.special import ndtri

from skqm.metrics._roc import Roc, split_scores
from skqm.metrics._scorers import client_scores
from skqm.plots._base import Display, named, plain
from skqm.plots._estimators import responses

_TICKS = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 40, 60])


class DetDisplay(Display):
    """Several DET curves on one plot, each labeled with its EER."""

    _legend_place = "upper right"

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_score: Any,
        *,
        pos_label: Any = None,
        xlabel: str = "False accepts (%)",
        ylabel: str = "False rejects (%)",
        ax: Axes | None = None,
    ) -> Self:
        """Plot scores that are higher for clients: one array, or a dict of them by name."""
        curves = {}
        for name, scores in named(y_score, "score").items():
            roc = Roc.of(*split_scores(y_true, scores, pos_label))
            label = f"{name} (EER {100 * roc.hull().equal_error_rate():.1f}%)"
            curves[label] = np.array([roc.false_accept_rates, roc.false_reject_rates])
        return cls(curves, xlabel=xlabel, ylabel=ylabel).plot(ax)

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: ArrayLike, *, ax: Axes | None = None
    ) -> Self:
        """Plot a fitted decision estimator, or a dict of them by name."""
        scores, client = responses(estimator, X, client_scores)
        return cls.from_predictions(y, scores, pos_label=client, ax=ax)

    def _draw(self, ax: Axes) -> None:
        for name, rates in self.curves.items():
            ax.plot(*ndtri(rates.clip(1e-6, 1 - 1e-6)), label=plain(name))
        ticks, labels = ndtri(_TICKS / 100), [f"{tick:g}" for tick in _TICKS]
        ax.set_xticks(ticks, labels)
        ax.set_yticks(ticks, labels)
        ax.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]], aspect="equal")
