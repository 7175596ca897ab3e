"""Score identity claims."""

from skqm.verification._front_ends import MFCC, SubbandCentroids
from skqm.verification._gmm import DiagonalGMM
from skqm.verification._gmm_ubm import GMMUBMVerifier

__all__ = ["MFCC", "DiagonalGMM", "GMMUBMVerifier", "SubbandCentroids"]
