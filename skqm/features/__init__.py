"""From a recording to frames or an embedding."""

from skqm.features._cepstra import MFCC, SubbandCentroids

__all__ = ["MFCC", "SubbandCentroids"]
