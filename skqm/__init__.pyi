from . import audio as audio
