"""Decide between client and impostor from evidence."""

from skqm.decision._boosted import BoostedTreeClassifier
from skqm.decision._c45 import C45Classifier
from skqm.decision._calibrator import QualityCalibrator
from skqm.decision._threshold import ScoreThreshold

__all__ = ["BoostedTreeClassifier", "C45Classifier", "QualityCalibrator", "ScoreThreshold"]
