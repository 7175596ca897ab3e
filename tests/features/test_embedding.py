import numpy as np
import pytest

from skqm import Embedding
from skqm.audio import BadRecordingWarning, NoSpeechWarning


def test_the_function_gets_each_recording_once_at_its_rate(corpus_folder, speech):
    seen, path = [], corpus_folder / "s000" / "0.wav"
    encoder = Embedding(lambda signal: seen.append(signal) or [[1, 2], [3, 6]], sample_rate=8000)
    assert encoder.fit_transform([path, path]).tolist() == [[2, 4]] * 2
    assert [(len(each), each.dtype) for each in seen] == [
        (pytest.approx(len(speech) / 2, abs=1), np.float32)
    ]


def test_no_speech_and_bad_files_give_rows_of_nan(speech):
    encoder = Embedding(lambda signal: signal[:3], on_error="nan").set_output(transform="pandas")
    hiss = np.random.default_rng(0).normal(size=32000)
    with pytest.warns(NoSpeechWarning), pytest.warns(BadRecordingWarning, match="gone.wav"):
        table = encoder.transform([np.zeros(8000), hiss, "gone.wav", speech])
    assert table.isna().sum(axis=1).tolist() == [3, 3, 3, 0]
    with pytest.warns(NoSpeechWarning):
        assert encoder.transform([hiss]).columns.tolist() == table.columns.tolist()


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        ("ecapa", "must turn a signal"),
        (np.mean, "must return a vector"),
        (np.abs, "different lengths"),
    ],
)
def test_wrong_functions(function, cause, voices):
    with pytest.raises((TypeError, ValueError), match=cause):
        Embedding(function).transform(voices["recording"][:2])
