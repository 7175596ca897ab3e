import copy

import numpy as np
import pytest

from skqm import MFCC, Embedding, GMMUBMVerifier, VerificationSystem
from skqm.datasets import make_speakers


def spectrum(signal):
    """A stand-in for an encoder: the shape of the louder frames' spectrum."""
    frames = signal[: len(signal) // 512 * 512].reshape(-1, 512)
    power = np.abs(np.fft.rfft(frames * np.hanning(512)))[:, 3:90] ** 2
    shape = power[power.sum(axis=1).argsort()[-len(power) // 3 :]].mean(axis=0) ** 0.25
    return shape / shape.mean()


@pytest.fixture(scope="session")
def development():
    return make_speakers(40, 6, duration=3, random_state=1)


@pytest.fixture(scope="session")
def people():
    """Four recordings each of speakers whom no system was trained on."""
    corpus = make_speakers(30, 4, duration=4, random_state=2)
    return {name: takes.tolist() for name, takes in corpus.groupby("speaker")["recording"]}


@pytest.fixture(scope="session", params=["gmm", "cosine"])
def trained(request, development):
    parts = (MFCC(), GMMUBMVerifier(16)) if request.param == "gmm" else (Embedding(spectrum),)
    return VerificationSystem(*parts, min_confidence=0.9).fit(
        development["recording"], development["speaker"]
    )


@pytest.fixture
def system(trained, people):
    system = copy.copy(trained)
    for name in list(people)[:4]:
        system.enroll(people[name][:3], name)
    return system
