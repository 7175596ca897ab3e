"""Read, frame and degrade audio, and find the speech in it."""

from skqm.audio._noise import add_noise, make_babble, pink_noise, telephone_band
from skqm.audio._read import Segment, read_audio
from skqm.audio._transformer import BadRecordingWarning, NoSpeechWarning
from skqm.audio._vad import energy_vad, entropy_vad

__all__ = [
    "BadRecordingWarning",
    "NoSpeechWarning",
    "Segment",
    "add_noise",
    "energy_vad",
    "entropy_vad",
    "make_babble",
    "pink_noise",
    "read_audio",
    "telephone_band",
]
