"""Run `three_conditions` on Resemblyzer's pretrained speaker encoder.

pip install resemblyzer "setuptools<80"
python benchmarks/pretrained_encoder.py CORPUS [--save trials.csv]
"""

import argparse
from pathlib import Path

import numpy as np
from resemblyzer import VoiceEncoder, preprocess_wav
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skqm import CosineVerifier, QualityCalibrator, SpeakerKFold
from skqm.audio import read_audio
from skqm.datasets import build_trials
from skqm.io import write_table
from skqm.metrics import bootstrap_interval, equal_error_rate

ENCODER = VoiceEncoder("cpu", verbose=False)


def embed(recordings) -> np.ndarray:
    signals = (each if isinstance(each, np.ndarray) else read_audio(each) for each in recordings)
    return np.array([ENCODER.embed_utterance(preprocess_wav(signal)) for signal in signals])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", type=Path)
    arguments = parser.parse_args()
    verifier = make_pipeline(FunctionTransformer(embed), CosineVerifier())
    trials = build_trials(arguments.corpus, "three_conditions", arguments.seed, verifier=verifier)
    if arguments.save:
        write_table(trials, arguments.save)
    truth, groups = trials["is_client"], trials[["speaker", "claim"]]
    ratios = cross_val_predict(
        QualityCalibrator(),
        trials.loc[:, "score":],
        truth,
        groups=groups,
        cv=SpeakerKFold(10),
        method="decision_function",
    )
    for name, scores in {
        "cosine": trials["score"],
        "adaptive S-norm": trials["s_norm"],
        "QualityCalibrator": ratios,
    }.items():
        print(f"{name}: EER {equal_error_rate(truth, scores):.2%}")
    change = bootstrap_interval(
        equal_error_rate, truth, ratios, groups=groups, baseline=trials["s_norm"], relative=True
    )
    print(f"Gain over adaptive S-norm: {-change.value:.1%} [{-change.high:.1%}, {-change.low:.1%}]")


if __name__ == "__main__":
    main()
