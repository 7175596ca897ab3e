import hashlib
import shutil
import threading
import tracemalloc
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pooch
import pytest
import soxr
from sklearn.pipeline import make_pipeline

from skqm import MFCC, CosineVerifier, SpeakerEncoder, SpeechQuality
from skqm.audio import NoSpeechWarning, _models, energy_vad, entropy_vad, neural_vad, read_audio
from skqm.audio._frames import Frames
from skqm.features._filter_banks import kaldi_filter_banks
from skqm.io import load_verifier, save_verifier


def kaldi(signal, window="povey", rate=16000):
    knf = pytest.importorskip("kaldi_native_fbank")
    options = knf.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type = 0, window
    options.frame_opts.samp_freq, options.mel_opts.num_bins = rate, 80
    banks = knf.OnlineFbank(options)
    banks.accept_waveform(rate, signal)
    banks.input_finished()
    return np.array([banks.get_frame(index) for index in range(banks.num_frames_ready)])


def cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


@pytest.fixture
def make_model(tmp_path):
    """Write a network that returns each filter's highest value."""
    onnx = pytest.importorskip("onnx")

    def make(input_name="x", shape=("N", "T", 80), **metadata):
        helper, path = onnx.helper, tmp_path / f"{input_name}{len(shape)}{len(metadata)}.onnx"
        graph = helper.make_graph(
            [helper.make_node("ReduceMax", [input_name], ["out"], axes=[1], keepdims=0)],
            "peaks",
            [helper.make_tensor_value_info(input_name, onnx.TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info("out", onnx.TensorProto.FLOAT, None)],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
        helper.set_model_props(model, metadata)
        onnx.save(model, path)
        return path

    return make


@pytest.mark.parametrize(("window", "scale"), [("povey", 1), ("hamming", 32768)])
def test_filter_banks_are_kaldis(voices, window, scale):
    for signal in voices["recording"][::20]:
        expected = kaldi(scale * signal, window)
        found = kaldi_filter_banks(
            Frames(signal, 16000), np.arange(len(expected)), 80, window, scale
        )
        np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("file", "options", "window", "scale", "rate"),
    [
        ({}, {}, "povey", 1, 16000),
        ({"input_name": "feats"}, {}, "hamming", 32768, 16000),
        ({"framework": "wespeaker"}, {}, "hamming", 32768, 16000),
        ({}, {"toolkit": "wespeaker"}, "hamming", 32768, 16000),
        ({"framework": "3d-speaker", "sample_rate": "8000"}, {}, "povey", 1, 8000),
    ],
)
def test_a_file_gets_its_toolkits_features(make_model, speech, file, options, window, scale, rate):
    features = kaldi(scale * soxr.resample(speech, 16000, rate), window, rate)
    np.testing.assert_allclose(
        SpeakerEncoder(make_model(**file), **options).transform([speech])[0],
        (features - features.mean(axis=0)).max(axis=0),
        atol=2e-3,
    )


def test_files_that_are_no_such_encoder(make_model, speech, tmp_path):
    (tmp_path / "text.onnx").write_text("hello")
    for model, cause in (
        (make_model(shape=("N", "T")), "Wrap any other encoder in Embedding"),
        (make_model(framework="nemo"), "framework='nemo' is unknown"),
        (tmp_path / "text.onnx", "Cannot load .*text.onnx"),
        ("gone.onnx", "No such model file: gone.onnx"),
    ):
        with pytest.raises((OSError, ValueError), match=cause):
            SpeakerEncoder(model, on_error="nan").transform([speech])


def test_a_long_recording_takes_little_memory_and_skips_its_silence(make_model, speech):
    encoder, talk = SpeakerEncoder(make_model()), np.tile(speech, 12)[:300_000]
    long = np.concatenate(
        [np.tile(talk, 30), np.random.default_rng(0).normal(0, 3e-4, 900_000)], dtype="f"
    )
    expected = encoder.transform([talk])
    tracemalloc.start()
    found = encoder.transform([long])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < long.nbytes / 2
    np.testing.assert_allclose(found, expected, rtol=0.1, atol=0.2)


def test_a_saved_verifier_knows_its_encoder(make_model, voices, tmp_path, monkeypatch):
    model, corpus = make_model(), voices[:30]
    verifier = make_pipeline(SpeakerEncoder(model), CosineVerifier(whiten=True))
    save_verifier(verifier.fit(corpus["recording"], corpus["speaker"]), tmp_path / "saved")
    assert str(tmp_path).encode() not in (tmp_path / "saved").read_bytes()
    monkeypatch.setenv("SKQM_MODELS", str(tmp_path))
    np.testing.assert_array_equal(
        load_verifier(tmp_path / "saved").transform(corpus["recording"]),
        verifier.transform(corpus["recording"]),
    )
    (tmp_path / "other").mkdir()
    shutil.copy(make_model(shape=("N", "T", 64)), tmp_path / "other" / model.name)
    monkeypatch.setenv("SKQM_MODELS", str(tmp_path / "other"))
    with pytest.raises(ValueError, match="made with another encoder"):
        load_verifier(tmp_path / "saved")


def test_a_folder_without_the_models_says_what_to_put_there(speech, tmp_path, monkeypatch):
    monkeypatch.setenv("SKQM_MODELS", str(tmp_path))
    for use in (lambda: neural_vad(speech, 16000), lambda: SpeakerEncoder().transform([speech])):
        with pytest.raises(OSError, match=rf"(?s)into {tmp_path}.*campplus.*silero_vad.onnx"):
            use()


def test_the_download_from_a_local_server(tmp_path, monkeypatch):
    (served := tmp_path / "served").mkdir()
    (served / "good").write_text("weights")
    (served / "altered").write_text("other weights")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    source = f"http://127.0.0.1:{server.server_port}/", hashlib.sha256(b"weights").hexdigest()
    monkeypatch.delenv("SKQM_MODELS", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(_models, "SOURCES", dict.fromkeys(["good", "altered", "absent"], source))
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    with server:
        threading.Thread(target=server.serve_forever).start()
        try:
            assert _models.model_path("good").read_text() == "weights"
            for name in ("altered", "absent"):
                with pytest.raises(OSError, match=rf"(?s)Cannot download {name}.*cache.models"):
                    _models.model_path(name)
        finally:
            server.shutdown()
    _models._download.cache_clear()
    assert [path.name for path in _models.model_path("good").parent.iterdir()] == ["good"]


@pytest.mark.parametrize(("name", "function"), [("energy", energy_vad), ("entropy", entropy_vad)])
def test_a_detector_by_name_or_as_a_function(name, function, speech):
    seconds = function(speech, 16000).sum() / 16000
    for detector in (name, function, lambda *arguments: function(*arguments)):
        found = SpeechQuality("speech_duration", detector=detector).transform([speech]).item()
        assert found == pytest.approx(seconds, abs=0.01)
    first_half = MFCC(detector=lambda signal, _: np.arange(len(signal)) < 8000)
    assert len(first_half.transform([speech])[0, 0]) == 50
    for detector, cause in (("webrtc", "'webrtc' is unknown"), (lambda *_: [True], "one boolean")):
        with pytest.raises(ValueError, match=cause):
            MFCC(detector=detector).transform([speech])


@pytest.mark.neural
def test_the_default_encoder_on_real_speech(samples):
    signal = read_audio(next((samples / "librispeech" / "84").rglob("*.opus")))
    features, session = kaldi(signal), _models.load_model(_models.model_path(_models.ENCODER))
    [[expected]] = session.run(None, {"x": (features - features.mean(axis=0))[None]})
    same, faint, padded, long = SpeakerEncoder().transform(
        [signal, signal / 1000, np.pad(signal, 40000), np.tile(signal, 6)]
    )
    assert cosine(same, expected) > 0.9999
    assert min(cosine(each, expected) for each in (faint, padded, long)) > 0.97


@pytest.mark.neural
def test_the_neural_detector_tells_speech_from_a_tune(samples):
    signal = read_audio(next((samples / "librispeech" / "84").rglob("*.opus")))
    tune = np.sin(np.arange(48000) * np.repeat([0.17, 0, 0.21, 0, 0.26, 0], 8000)) / 4
    found = neural_vad(np.append(tune, signal), 16000)
    assert found[:48000].mean() == 0 < 0.6 < found[48000:].mean()
    assert neural_vad(soxr.resample(signal, 16000, 44100) / 500, 44100).mean() == pytest.approx(
        found[48000:].mean(), abs=0.05
    )
    assert not neural_vad(np.zeros(16000), 16000).any()
    with pytest.warns(NoSpeechWarning):
        table = SpeechQuality("speech_probability", detector=neural_vad).transform([signal, tune])
    assert table[0] > 0.9
    assert np.isnan(table[1])
