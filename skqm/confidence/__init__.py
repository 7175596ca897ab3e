"""Tell whether a decision can be trusted, and ask again if not."""

from skqm.confidence._bayes import BayesConfidence, significance_confidence
from skqm.confidence._classifier import ClassifierConfidence
from skqm.confidence._dialogue import Dialogue
from skqm.confidence._fusion import fuse_posteriors
from skqm.confidence._logistic import LogisticConfidence
from skqm.confidence._margin import MarginConfidence
from skqm.confidence._network import BNReliability
from skqm.confidence._reacquisition import Reacquisition

__all__ = [
    "BNReliability",
    "BayesConfidence",
    "ClassifierConfidence",
    "Dialogue",
    "LogisticConfidence",
    "MarginConfidence",
    "Reacquisition",
    "fuse_posteriors",
    "significance_confidence",
]
