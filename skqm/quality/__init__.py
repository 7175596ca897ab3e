"""Measure the quality of recordings."""

from skqm.quality._base import QualityMeasure
from skqm.quality._measures import CenterBin, EnergySNR, EntropySNR, Kurtosis, Skewness
from skqm.quality._speech_quality import MEASURES, PAPER_MEASURES, SpeechQuality

__all__ = [
    "MEASURES",
    "PAPER_MEASURES",
    "CenterBin",
    "EnergySNR",
    "EntropySNR",
    "Kurtosis",
    "QualityMeasure",
    "Skewness",
    "SpeechQuality",
]
