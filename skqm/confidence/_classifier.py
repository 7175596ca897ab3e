"""Confidence from a discriminative model."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import has_fit_parameter

from skqm.confidence._base import ConfidenceEstimator
from skqm.confidence._outcomes import Outcomes
from skqm.evidence._columns import Evidence
from skqm.evidence._ratio_model import RatioModel
from skqm.evidence._scaling import score_like
from skqm.evidence._trials import Trials, joined
from skqm.utils._distribution import Distribution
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
        Shuffles the trials that `estimator` learns from: at most 10,000 an outcome.

    Attributes
    ----------
    threshold_ : float
    estimators_ : dict
        The fitted clones of `estimator`, for accepted (True) and rejected (False) trials. They
        take the score first, then the other columns of numbers, then an indicator for each
        category.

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

    def _fit_measure(self, outcomes: Outcomes) -> None:
        outcomes.warn_if_rare("Their side cannot be balanced.")
        if self.estimator is None:
            directions = score_like(self._separations, 1)
            self._ratio = RatioModel.fit(outcomes.clients, outcomes.impostors, directions, 0)
        else:
            evidence, weights = joined(outcomes.samples)
            self._filler = Standardizer.fit(evidence.numbers(), weights)
        self.estimators_, self._shifts = {}, np.zeros(2)
        for accepted in (False, True):
            right, wrong = (each.thinned(_MAX_ROWS) for each in outcomes.side(accepted))
            clients, impostors = (right, wrong) if accepted else (wrong, right)
            if min(clients.total, impostors.total) < 2:
                # The default's plain posterior holds; a classifier would have nothing to learn.
                odds = 1 if self.estimator is None else (clients.total + 1) / (impostors.total + 1)
                self._shifts[int(accepted)] = np.log(odds)
            elif self.estimator is None:
                self._shifts[int(accepted)] = _balancing_shift(
                    *(
                        Distribution(self._ratio(each.evidence), each.weights)
                        for each in (impostors, clients)
                    )
                )
            else:
                self.estimators_[accepted] = self._fit_side([impostors, clients])

    def _fit_side(self, classes: list[Trials]) -> Any:
        sizes = np.minimum([each.total for each in classes], _MAX_ROWS)
        takes_weights = has_fit_parameter(self.estimator, "sample_weight")
        if not takes_weights:
            classes = [each.resampled(round(sizes.max())) for each in classes]
        evidence, weights = joined(classes)
        is_client = np.arange(len(weights)) >= len(classes[0])
        weights = weights * sizes.mean() / np.where(is_client, classes[1].total, classes[0].total)
        # The trials come sorted, which online learners and inner folds do not expect.
        order = check_random_state(self.random_state).permutation(len(weights))
        options = {"sample_weight": weights[order]} if takes_weights else {}
        return clone(self.estimator).fit(
            self._features(evidence)[order], is_client[order], **options
        )

    def _features(self, evidence: Evidence) -> np.ndarray:
        numbers = evidence.numbers()
        allows_nan = get_tags(self.estimator).input_tags.allow_nan
        return np.hstack([evidence.scores, numbers if allows_nan else self._filler.fill(numbers)])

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


def _balancing_shift(impostors: Distribution, clients: Distribution) -> float:
    """Return the intercept that logistic regression would add, if both groups weighed the same."""

    def gradient(shift: float) -> float:
        false_accepts = impostors.sum(expit(impostors.values + shift)) / impostors.total
        return false_accepts - clients.sum(expit(-clients.values - shift)) / clients.total

    reach = 1 + max(np.abs(impostors.values).max(), np.abs(clients.values).max())
    return brentq(gradient, -reach, reach, xtol=1e-6, maxiter=1000)
