import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr

from skqm import SpeechQuality
from skqm.audio import Segment, read_audio


def write(path, signal, rate=16000, **options):
    soundfile.write(path, signal, rate, **options)
    return path


@pytest.mark.parametrize(
    ("name", "options", "error"),
    [
        ("a.wav", {"subtype": "PCM_U8"}, 0.1),
        ("a.WAV", {"subtype": "PCM_24", "endian": "BIG"}, 1e-5),
        ("a.wav", {"subtype": "ULAW"}, 0.02),
        ("a.wav", {"subtype": "DOUBLE", "format": "RF64"}, 1e-7),
        ("говор 声.Flac", {}, 1e-3),
        ("a.sph", {"format": "NIST"}, 1e-3),
        ("a.ogg", {}, 0.2),
        ("a.opus", {"format": "OGG", "subtype": "OPUS"}, 0.4),
        ("a.mp3", {}, 0.2),
    ],
)
def test_formats(speech, tmp_path, name, options, error):
    signal = read_audio(write(tmp_path / name, speech, **options))
    assert signal.dtype == np.float32
    assert (signal - speech).std() < error * speech.std()


@pytest.mark.parametrize("rate", [8000, 44100])
def test_resampling_in_blocks_equals_resampling_at_once(tmp_path, rate):
    noise = np.random.default_rng(0).normal(0, 0.1, 600_000).astype(np.float32)
    signal = read_audio(write(tmp_path / "a.wav", noise, rate, subtype="FLOAT"))
    np.testing.assert_allclose(signal, soxr.resample(noise, rate, 16000), atol=1e-5)


@pytest.mark.parametrize("second", ["same", "delayed", "unused"])
def test_ordinary_stereo_is_averaged(speech, tmp_path, second):
    other = {"same": 0.5 * speech, "delayed": np.roll(speech, 37), "unused": 0 * speech}[second]
    path = write(tmp_path / "a.wav", np.column_stack([speech, other]), subtype="FLOAT")
    np.testing.assert_allclose(read_audio(path), (speech + other) / 2, atol=1e-7)


def test_two_sides_of_a_call_need_a_channel(voices, tmp_path):
    sides = [
        np.concatenate(voices["recording"][start : start + 5].tolist())[:90000] for start in (0, 10)
    ]
    path = write(tmp_path / "call.wav", np.column_stack(sides), subtype="FLOAT")
    with pytest.raises(ValueError, match=r"call.wav are unrelated.*channel="):
        read_audio(path)
    np.testing.assert_array_equal(read_audio(path, channel=1), sides[1])
    np.testing.assert_array_equal(read_audio(Segment(path, channel=0), channel=1), sides[0])
    with pytest.raises(ValueError, match=r"channel=2, but .* has channels 0 to 1"):
        read_audio(path, channel=2)


def test_channels_of_opposite_polarity_are_not_averaged_away(speech, tmp_path):
    with pytest.raises(ValueError, match="cancel each other"):
        read_audio(write(tmp_path / "a.wav", np.column_stack([speech, -speech])))


def test_segment(speech, tmp_path):
    path = write(tmp_path / "a.wav", speech, subtype="FLOAT")
    np.testing.assert_array_equal(read_audio(Segment(path, 0.5, 1.0)), speech[8000:16000])
    with pytest.raises(ValueError, match=r"a.wav\[9:10\] is not within"):
        read_audio(Segment(path, 9, 10))


def test_bad_files_are_named(tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    write(tmp_path / "nan.wav", np.full(9, np.nan), subtype="FLOAT")
    for name, kind, cause in (
        ("gone.wav", FileNotFoundError, "No such audio file"),
        ("text.wav", OSError, "Cannot read"),
        ("nan.wav", ValueError, "NaN or infinite"),
        ("", IsADirectoryError, "is a folder"),
    ):
        with pytest.raises(kind, match=cause) as caught:
            read_audio(tmp_path / name)
        assert str(tmp_path / name) in str(caught.value)


def test_header_past_the_limit_is_refused(speech, tmp_path):
    data = bytearray(write(tmp_path / "a.flac", speech).read_bytes())
    data[22:26] = b"\xff" * 4  # the low bytes of FLAC's count of samples
    (tmp_path / "a.flac").write_bytes(data)
    with pytest.raises(ValueError, match=r"promises 74.6 hours, and the limit is 12"):
        read_audio(tmp_path / "a.flac")


def test_long_recordings_cost_little_beyond_their_samples(speech, tmp_path):
    signal = np.resize(speech, 16000 * 600)
    path = write(tmp_path / "long.wav", signal)
    tracemalloc.start()
    measures = SpeechQuality().transform([path])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.isfinite(measures).all()
    assert peak < 1.5 * signal.nbytes
