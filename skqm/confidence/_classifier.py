"""Confidence from a discriminative model."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import has_fit_parameter

from skqm.confidence._base import ConfidenceEstimator
from skqm.confidence._outcomes import warn_of_rare_outcomes
from skqm.evidence._base import Evidence
from skqm.evidence._ratio_model import RatioModel
from skqm.metrics._error_rates import outcomes
from skqm.utils._missing import Standardizer

_MAX_ROWS = 10_000  # an outcome


class ClassifierConfidence(ConfidenceEstimator):
    """Any classifier as a confidence measure, trained with the four outcomes balanced.

    Among accepted trials a decision is right for a client, and among rejected ones for an
    impostor. So one classifier on each side learns the identity, and the confidence is the
    probability that it gives to the identity decided.

    Parameters
    ----------
    estimator : classifier, optional
        It gets sample weights if `fit` takes them, and a resampled table otherwise. Missing
        values are filled first, unless it allows NaN. By default the model of `QualityCalibrator`
        serves both sides, shifted on each to balance its two outcomes. It learns from all trials
        at once, which matters when errors are few.
    threshold, min_confidence, score_column, greater_is_better, pos_label
        As for `LogisticConfidence`.
    random_state : int, RandomState or None, default=0
        Draws the trials that each side learns from: at most 10,000 an outcome.

    Attributes
    ----------
    threshold_ : float
    estimators_ : dict
        The fitted clones of `estimator`, for accepted (True) and rejected (False) trials. They
        take the score first, then the other columns.

    Examples
    --------
    >>> from skqm.datasets import load_trials
    >>> from skqm.metrics import outcome_accuracy_scorer
    >>> trials = load_trials("three_conditions")
    >>> evidence, truth = trials.loc[:, "score":], trials["is_client"]
    >>> model = ClassifierConfidence().fit(evidence, truth)
    >>> outcome_accuracy_scorer(model, evidence, truth) > 0.8
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        threshold: float | str = "eer",
        min_confidence: float = 0.5,
        score_column: str | int | None = None,
        greater_is_better: bool = True,
        pos_label: Any = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            threshold,
            min_confidence=min_confidence,
            score_column=score_column,
            greater_is_better=greater_is_better,
            pos_label=pos_label,
        )
        self.estimator = estimator
        self.random_state = random_state

    def _fit_measure(self, evidence: Evidence, is_client: np.ndarray, accepted: np.ndarray) -> None:
        warn_of_rare_outcomes(outcomes(is_client, accepted), "Their side cannot be balanced.")
        rng = check_random_state(self.random_state)
        if self.estimator is None:
            self._ratio = RatioModel.fit(evidence, is_client, self._normalized_scores(), support=0)
        else:
            self._filler = Standardizer.fit(evidence.quality[:: len(accepted) // _MAX_ROWS + 1])
        self.estimators_, self._shifts = {}, np.zeros(2)
        for side in (False, True):
            groups = [
                np.flatnonzero((accepted == side) & (is_client == client))
                for client in (False, True)
            ]
            samples = [rng.permutation(rows)[:_MAX_ROWS] for rows in groups]
            if min(map(len, groups)) < 2:
                # The default's plain posterior holds; a classifier would have nothing to learn.
                odds = 1 if self.estimator is None else (len(groups[1]) + 1) / (len(groups[0]) + 1)
                self._shifts[int(side)] = np.log(odds)
            elif self.estimator is None:
                self._shifts[int(side)] = _balancing_shift(
                    *(self._ratio(evidence.rows(rows)) for rows in samples)
                )
            else:
                self.estimators_[side] = self._fit_side(evidence, is_client, samples)

    def _fit_side(self, evidence: Evidence, is_client: np.ndarray, groups: list[np.ndarray]) -> Any:
        counts, options = np.array([len(rows) for rows in groups]), {}
        if has_fit_parameter(self.estimator, "sample_weight"):
            options["sample_weight"] = np.repeat(counts.mean() / counts, counts)
        else:
            groups = [np.resize(rows, counts.max()) for rows in groups]
        rows = np.concatenate(groups)
        return clone(self.estimator).fit(
            self._features(evidence.rows(rows)), is_client[rows], **options
        )

    def _features(self, evidence: Evidence) -> np.ndarray:
        quality = (
            evidence.quality
            if get_tags(self.estimator).input_tags.allow_nan
            else self._filler.fill(evidence.quality)
        )
        return np.hstack([evidence.scores, quality])

    def _strength(self, evidence: Evidence, accepted: np.ndarray) -> np.ndarray:
        log_odds = self._shifts[accepted.astype(int)]
        if self.estimator is None:
            log_odds += self._ratio(evidence)
        for side, classifier in self.estimators_.items():
            if (rows := accepted == side).any():
                log_odds[rows] = _client_log_odds(classifier, self._features(evidence.rows(rows)))
        return np.where(accepted, log_odds, -log_odds)


def _client_log_odds(classifier: Any, features: np.ndarray) -> np.ndarray:
    if hasattr(classifier, "predict_proba"):
        return logit(classifier.predict_proba(features)[:, 1])
    return classifier.decision_function(features)


def _balancing_shift(impostors: np.ndarray, clients: np.ndarray) -> float:
    """Return the intercept that logistic regression would add, if both groups weighed the same."""

    def gradient(shift: float) -> float:
        return expit(impostors + shift).mean() - expit(-clients - shift).mean()

    reach = 1 + max(np.abs(impostors).max(), np.abs(clients).max())
    return brentq(gradient, -reach, reach, xtol=1e-6, maxiter=1000)
