"""Measure the quality of recordings."""

from skqm.quality._measures import MEASURES, PAPER_MEASURES
from skqm.quality._transformers import (
    CenterBin,
    EnergySNR,
    EntropySNR,
    Kurtosis,
    QualityMeasure,
    Skewness,
    SpeechQuality,
)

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
