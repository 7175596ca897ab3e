"""Tell whether a decision can be trusted, and ask again if not."""

from skqm.confidence._bayes import BayesConfidence, significance_confidence
from skqm.confidence._classifier import ClassifierConfidence
from skqm.confidence._logistic import LogisticConfidence
from skqm.confidence._margin import MarginConfidence
from skqm.confidence._network import BNReliability

__all__ = ['BNReliability', 'BayesConfidence', 'ClassifierConfidence', 'LogisticConfidence', 'MarginConfidence', 'significance_confidence']
