import numpy as np
import pytest
from scipy.signal import welch

from skqm.audio import add_noise, make_babble, pink_noise, telephone_band


@pytest.mark.parametrize("n_noise", [1000, 100_000])
@pytest.mark.parametrize("snr", [-5, 0, 37.5])
def test_snr_is_exact(speech, snr, n_noise):
    noise = np.random.default_rng(0).normal(3, 1, n_noise) * np.linspace(1, 9, n_noise)
    added = add_noise(speech, noise, snr, random_state=0) - speech
    assert 10 * np.log10(speech.var() / np.mean(added**2)) == pytest.approx(snr, abs=1e-3)


def test_the_seed_sets_the_offset(speech):
    noise = pink_noise(100_000, random_state=0)
    first, again, other = (add_noise(speech, noise, 10, random_state=seed) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_bad_input(speech):
    for arguments, cause in (
        ((speech, np.zeros(9), 0), "noise is silent"),
        ((np.ones(9), speech, 0), "signal is silent"),
        ((speech, speech, np.nan), "snr=nan"),
    ):
        with pytest.raises(ValueError, match=cause):
            add_noise(*arguments)


def test_babble_has_its_talkers_at_equal_level():
    time = np.arange(16000) / 16000
    babble = make_babble(
        [np.sin(2 * np.pi * 200 * time), 0.01 * np.sin(2 * np.pi * 900 * time)], 2, random_state=0
    )
    spectrum = np.abs(np.fft.rfft(babble))
    assert (len(babble), babble.std()) == (32000, pytest.approx(1))
    assert spectrum[400] == pytest.approx(spectrum[1800], rel=1e-3)


def test_pink_noise_falls_three_decibels_an_octave():
    _, power = welch(pink_noise(400_000, random_state=0), 16000, nperseg=160)
    assert 10 * np.log10(power[10] / power[40]) == pytest.approx(6, abs=0.4)


@pytest.mark.parametrize(("frequency", "gain"), [(300, 0.707), (1000, 1), (3400, 0.707)])
def test_telephone_band(frequency, gain):
    tone = np.sin(2 * np.pi * frequency * np.arange(16000) / 16000)
    assert telephone_band(tone, 16000).std() / tone.std() == pytest.approx(gain, abs=0.01)
