"""Score identity claims."""

from skqm.features import MFCC, SubbandCentroids
from skqm.verification._base import Verifier
from skqm.verification._cohort import CohortEvidence
from skqm.verification._cosine import CosineVerifier
from skqm.verification._gmm import DiagonalGMM
from skqm.verification._gmm_ubm import GMMUBMVerifier
from skqm.verification._pairs import score_pairs
from skqm.verification._trials import VerificationScore

__all__ = [
    "MFCC",
    "CohortEvidence",
    "CosineVerifier",
    "DiagonalGMM",
    "GMMUBMVerifier",
    "SubbandCentroids",
    "VerificationScore",
    "Verifier",
    "score_pairs",
]
