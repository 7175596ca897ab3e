"""What must hold on real speech. SKQM_CORPUS names speechocean762, or the tests skip."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from skqm import MFCC, GMMUBMVerifier
from skqm.cli import main
from skqm.datasets import build_trials, load_trials
from skqm.io import read_corpus
from skqm.metrics import equal_error_rate


def test_the_shipped_table_is_what_the_code_builds(real_corpus, shipped):
    built = build_trials(real_corpus, "three_conditions", n_jobs=2)
    pd.testing.assert_frame_equal(built.loc[:, :"added_snr"], shipped.loc[:, :"added_snr"])
    # EM in float32 takes a slightly different path on another processor.
    assert built.loc[:, "score":].corrwith(shipped.loc[:, "score":]).min() > 0.99


def test_measures_and_detectors(real_corpus, tmp_path):
    noises = [f"--noise={path}" for path in (real_corpus.parent / "noise").glob("*.ogg")]
    assert (
        main(
            [
                "reproduce",
                "snr",
                "detectors",
                f"--corpus={real_corpus}",
                f"--out={tmp_path}",
                *noises,
            ]
        )
        == 0
    )
    correlations = (
        pd.read_csv(tmp_path / "quality_snr.csv", index_col=0)
        .drop(columns="r, paper")
        .filter(like="r, ")
    )
    assert correlations.loc[["energy_snr", "entropy_snr"]].min(axis=None) >= 0.9
    assert pd.read_csv(tmp_path / "quality_table1.csv", index_col=0)["R"].max() <= 12.5


def test_top_n_costs_no_accuracy(real_corpus):
    corpus = read_corpus(real_corpus)
    turn = corpus.groupby("speaker").cumcount()
    enrollment, tests = corpus[turn < 6], corpus[turn == 6]
    verifier = make_pipeline(MFCC(), GMMUBMVerifier()).fit(
        enrollment["recording"], enrollment["speaker"]
    )
    truth = np.eye(len(tests), dtype=bool).ravel()
    fast, exact = (
        equal_error_rate(
            truth,
            verifier.set_params(gmmubmverifier__top_n=top_n).transform(tests["recording"]).ravel(),
        )
        for top_n in (GMMUBMVerifier().top_n, None)
    )
    assert fast == pytest.approx(exact, abs=0.001)


def test_centroids_are_nearly_as_good_as_mfcc():
    tables = load_trials("clean_centroids"), load_trials("babble").query("condition == 'clean'")
    centroids, mfcc = (equal_error_rate(table["is_client"], table["score"]) for table in tables)
    assert centroids <= 1.5 * mfcc
