"""From a recording to frames or an embedding."""

from skqm.features._cepstra import MFCC, SubbandCentroids
from skqm.features._embedding import Embedding
from skqm.features._encoder import SpeakerEncoder

__all__ = ["MFCC", "Embedding", "SpeakerEncoder", "SubbandCentroids"]
