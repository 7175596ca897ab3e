import numpy as np
import pandas as pd
import pytest

from skqm.datasets._sessions import (
    _in_turn,
    build_presentations,
    draw_pairs,
    load_presentations,
    write_presentations,
)
from skqm.io import read_corpus


def test_trials_follow_the_protocol():
    _, labels = load_presentations("librispeech")
    assert (labels["speaker"].nunique(), len(labels)) == (122, 122 * 12 * 3)
    first, second, is_client = draw_pairs(labels, np.random.default_rng(0))
    same = labels.iloc[first].reset_index(drop=True) == labels.iloc[second].reset_index(drop=True)
    assert (is_client.sum(), (~is_client).sum()) == (6000, 30_000)
    assert (same["speaker"] == is_client).all()
    assert same["gender"].all()
    assert not same["session"][is_client].any()
    assert len(np.unique(np.sort([first, second], axis=0), axis=1).T) == 36_000


def test_recordings_come_in_turn_from_the_sessions():
    seconds = pd.Series([5, 3, 9, 4, 5, 6])
    labels = pd.DataFrame({"session": list("aaaabb")})
    chosen = _in_turn(labels, seconds.map(lambda count: np.zeros(16000 * count)), 4)
    assert [(row, len(signal) / 16000) for row, signal in chosen] == [
        (0, 5),
        (4, 5),
        (2, 8),
        (5, 6),
        (3, 4),
    ]


@pytest.mark.neural
def test_the_shipped_embeddings_are_what_the_code_builds(samples, tmp_path):
    corpus = read_corpus(samples / "librispeech").groupby("speaker").head(1)[:6]
    heard, labels = build_presentations(corpus, [], None)
    shipped, _ = load_presentations("librispeech")
    built, stored = np.concatenate(heard.features[::3]), np.concatenate(shipped.features[:216:36])
    np.testing.assert_allclose(stored.clip(built.min()), built, atol=0.01 * np.abs(built).max())
    write_presentations((heard, labels), tmp_path / "few.npz")
    assert np.load(tmp_path / "few.npz")["levels"].dtype == np.int8
