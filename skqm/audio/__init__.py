"""Read, frame and degrade audio, and find the speech in it."""

from skqm.audio._read import Segment, read_audio

__all__ = ["Segment", "read_audio"]
