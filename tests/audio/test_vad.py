import numpy as np
import pytest

from skqm.audio import add_noise, energy_vad, entropy_vad, pink_noise

detectors = pytest.mark.parametrize("detect", [energy_vad, entropy_vad])


@pytest.fixture(scope="module")
def with_pauses(voices):
    talk, gap = voices["recording"][1][4000:-7000], np.zeros(16000, np.float32)
    truth = np.repeat([False, True, False, True, False], [16000, len(talk)] * 2 + [16000])
    return np.concatenate([gap, talk, gap, talk, gap]), truth


@detectors
@pytest.mark.parametrize("snr", [None, 40, 10])
def test_finds_known_pauses(detect, with_pauses, snr):
    signal, truth = with_pauses
    if snr:
        signal = add_noise(signal, pink_noise(len(signal), random_state=0), snr)
    found = detect(signal, 16000)
    assert found.dtype == bool
    assert (found != truth).mean() < 0.11


@detectors
def test_ignores_gain_and_offset(detect, speech):
    np.testing.assert_array_equal(
        detect(0.01 * speech.astype(float) + 0.3, 16000), detect(speech, 16000)
    )


@detectors
@pytest.mark.parametrize(
    "signal",
    [
        np.zeros(16000),
        np.full(16000, 0.3),
        np.arange(80.0),
        np.empty(0),
        np.random.default_rng(0).normal(size=48000),
    ],
)
def test_finds_nothing_without_speech(detect, signal):
    np.testing.assert_array_equal(detect(signal, 16000), np.zeros(len(signal), bool))


def test_noise_floor_follows_a_step():
    signal = np.random.default_rng(0).normal(size=160000) * np.repeat([0.001, 0.02], 80000)
    for start in (30000, 120000):
        signal[start : start + 8000] += 0.3 * np.sin(0.1 * np.arange(8000))
    assert energy_vad(signal, 16000)[[10000, 34000, 90000, 124000, 150000]].tolist() == [
        False,
        True,
        False,
        True,
        False,
    ]


def test_hangover_bridges_short_pauses_and_clicks_are_no_speech():
    signal = np.random.default_rng(0).normal(0, 0.001, 64000)
    for start in (8000, 20000):
        signal[start : start + 8000] += 0.3 * np.sin(0.1 * np.arange(8000))
    signal[50000] = 0.5
    found = energy_vad(signal, 16000)
    assert found[8000:29500].all()
    assert not found[32000:].any()
