"""Beyond the papers: calibration on all evidence, its controls, and an ablation."""

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skqm.decision import QualityCalibrator, ScoreThreshold
from skqm.experiments._study import Study, speakers
from skqm.forensic import elub
from skqm.metrics import score_metrics
from skqm.plots import CrossEntropyDisplay, DetDisplay, ErrorRejectDisplay, TippettDisplay
from skqm.quality import MEASURES
from skqm.report import Picture, Results, Table, error_table, gain_table, held_out, noise_remark

_RECORDING_SIDE = [
    "world_likelihood",
    "cohort_mean",
    "cohort_std",
    "cohort_top_mean",
    "cohort_top_std",
    "t_norm",
]
_CLAIM_SIDE = ["claim_mean", "claim_std", "z_norm"]
_BASELINE, _ALONE, _ALL = (
    "threshold, refitted",
    "calibrator, score alone",
    "calibrator, all evidence",
)


def run(study: Study) -> Results:
    """Beyond the papers: what does QualityCalibrator gain, and from which evidence?"""
    trials = study.trials("three_conditions")
    truth, groups, folds = trials["is_client"], speakers(trials), study.folds(trials)
    everything = list(trials.loc[:, "score":])
    linear = make_pipeline(
        SimpleImputer(), StandardScaler(), LogisticRegression(class_weight="balanced")
    )
    calibrated = {
        _ALONE: ["score"],
        "  + signal measures": ["score", *MEASURES],
        "  + the recording on the cohort": ["score", *_RECORDING_SIDE],
        "  + the claim on the cohort": ["score", *_CLAIM_SIDE],
        "  + both": ["score", *_RECORDING_SIDE, *_CLAIM_SIDE],
        "  + zt_norm": ["score", "zt_norm"],
        "  + all but zt_norm": [name for name in everything if name != "zt_norm"],
        _ALL: everything,
    }
    systems = {
        _BASELINE: (["score"], ScoreThreshold()),
        "adaptive S-norm, threshold": (["s_norm"], ScoreThreshold()),
        "linear: score, duration, SNR": (["score", "speech_duration", "energy_snr"], linear),
    } | {name: (columns, QualityCalibrator()) for name, columns in calibrated.items()}
    # At even priors and costs, a calibrator's margin is its log likelihood ratio.
    margins = {
        name: np.where(
            trials["score"].notna(),
            held_out(trials, columns, model, folds, "decision_function", study.n_jobs),
            np.nan,
        )
        for name, (columns, model) in systems.items()
    }
    decisions = {name: margin > 0 for name, margin in margins.items()}
    table = error_table(truth, decisions, groups, random_state=study.seed)
    others = {name: decided for name, decided in decisions.items() if name != _BASELINE}
    table = table.join(
        gain_table("gain", truth, others, decisions[_BASELINE], groups, random_state=study.seed)
    )
    costs = pd.DataFrame({name: score_metrics(truth, margin) for name, margin in margins.items()}).T
    table["EER"] = 100 * costs["eer"]
    table[["Cllr", "minCllr", "actDCF", "minDCF"]] = costs[
        ["cllr", "min_cllr", "actual_dcf", "min_dcf"]
    ]
    table.loc[table.index[:2], ["Cllr", "actDCF"]] = np.nan  # a threshold's margin is no ratio
    yield Table(
        "calibration",
        "Beyond the papers: error rates (%), and the gain in HTER over the refitted threshold",
        table,
        lambda frame: f"The DCF has a client prior of 0.01. {noise_remark(frame, 'gain')}",
    )
    bounds = pd.DataFrame(
        {name: elub(truth, margins[name]) for name in (_ALONE, _ALL)}, ["lower", "upper"]
    )
    yield Table(
        "calibration_bounds",
        "The log10 likelihood ratios that these trials support (ELUB)",
        bounds.T / np.log(10),
    )

    compared = {name: margins[name] for name in [*list(systems)[:3], _ALL]}
    ratios = {name: margins[name] for name in (_ALONE, _ALL)}
    trust = {"by likelihood ratio": np.abs(margins[_ALL]), "by energy SNR": trials["energy_snr"]}
    yield Picture(
        "calibration_det",
        "Three conditions, held-out speakers",
        lambda ax: DetDisplay.from_predictions(truth, compared, ax=ax),
    )
    yield Picture(
        "calibration_tippett",
        "Tippett plot",
        lambda ax: TippettDisplay.from_predictions(truth, ratios, ax=ax),
    )
    yield Picture(
        "calibration_cross_entropy",
        "Empirical cross-entropy",
        lambda ax: CrossEntropyDisplay.from_predictions(truth, ratios, ax=ax),
    )
    yield Picture(
        "calibration_discard",
        "Error against discard",
        lambda ax: ErrorRejectDisplay.from_predictions(truth, decisions[_ALL], trust, ax=ax),
    )
