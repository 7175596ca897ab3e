"""The reliability paper's Figure 7, and summed likelihood ratios."""

from typing import Any

import numpy as np
import pandas as pd

from skqm.confidence import BNReliability, Reacquisition
from skqm.decision import QualityCalibrator, ScoreThreshold
from skqm.experiments._study import Study, halves, speakers
from skqm.metrics import equal_error_rate, false_accept_rate, false_reject_rate
from skqm.plots import DetDisplay, ErrorRejectDisplay
from skqm.report import Picture, Results, Table, gain_table, noise_remark

_PAPER_EER = {
    "first presentation": 10.0,
    "weighted by reliability, 50%": 6.0,
    "always two, mean": 6.0,
}
_FIRST = "first presentation"


def run(study: Study) -> Results:
    """Fig. 7 of the reliability paper: what does asking again gain?"""
    table, dialogues, played = _compare(study.trials("babble"), study.seed)
    table.insert(1, "paper", pd.Series(_PAPER_EER))
    yield Table(
        "reliability_figure7", "Reliability paper, Fig. 7: asking again (%)", table, _remark
    )

    truth = dialogues["is_client"]
    yield Picture(
        "reliability_figure7",
        "Reliability paper, Fig. 7",
        lambda ax: DetDisplay.from_predictions(
            truth, {name: played[name]["score"] for name in played}, ax=ax
        ),
    )
    first, ratios = played[_FIRST], played["ratios, first presentation"]
    yield Picture(
        "reacquisition_budget",
        "HTER against the share asked again",
        lambda ax: ErrorRejectDisplay.from_predictions(
            truth,
            {
                "scores, averaged": first["decision"],
                "likelihood ratios, summed": ratios["decision"],
            },
            {
                "scores, averaged": first["distance"],
                "likelihood ratios, summed": ratios["score"].abs(),
            },
            y_retry={
                "scores, averaged": played["always two, mean"]["decision"],
                "likelihood ratios, summed": played["ratios summed, always"]["decision"],
            },
            ax=ax,
        ),
    )
    if study.corpus is None:
        yield "Asking again with the SNR held across attempts needs audio; skipped. Pass --corpus."
    else:
        held, *_ = _compare(study.build("babble", hold_snr=True), study.seed)
        yield Table(
            "reacquisition_held_snr",
            "Asking again, with the SNR held across attempts (%)",
            held,
            _remark,
        )


def _compare(
    trials: pd.DataFrame, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, pd.DataFrame]]:
    rng, runs = np.random.default_rng(seed), []
    for train, test in halves(trials):
        ordered = test.sort_values(["speaker", "claim", "presentation"])
        # Each pair of rows is a dialogue, played forward and then backward.
        both = pd.concat([ordered, ordered[::-1]])
        runs.append((both[::2], _score_policies(train, both, rng) | _ratio_policies(train, both)))
    rates = [
        pd.DataFrame({name: _rates(starts["is_client"], each) for name, each in results.items()}).T
        for starts, results in runs
    ]
    dialogues = pd.concat([starts[["speaker", "claim", "is_client"]] for starts, _ in runs])
    played = {name: pd.concat([results[name] for _, results in runs]) for name in runs[0][1]}
    table = 100 * (rates[0] + rates[1]) / 2
    scores = {name: each["score"].to_numpy() for name, each in played.items()}
    first = scores.pop(_FIRST)
    gains = gain_table(
        "EER gain",
        dialogues["is_client"],
        scores,
        first,
        speakers(dialogues),
        equal_error_rate,
        n_resamples=100,
        random_state=seed,
    )
    # The interval pools the halves, whose thresholds differ a little; the figure averages them.
    gains["EER gain"] = 100 * (1 - table["EER"] / table.loc[_FIRST, "EER"])
    return table.join(gains), dialogues, played


def _score_policies(
    train: pd.DataFrame, test: pd.DataFrame, rng: np.random.Generator
) -> dict[str, pd.DataFrame]:
    threshold = ScoreThreshold().fit(train[["score"]], train["is_client"]).threshold_
    first, mean = (
        test["score"].to_numpy()[::2],
        pd.DataFrame(test["score"].to_numpy().reshape(-1, 2)).mean(axis=1),
    )
    distance = np.nan_to_num(np.abs(first - threshold))

    def averaged(asked: Any) -> pd.DataFrame:
        score = np.where(asked, mean, first)
        return pd.DataFrame(
            {
                "decision": score >= threshold,
                "score": score,
                "n_presentations": 1 + asked,
                "distance": distance,
            }
        )

    def by_network(fusion: str, budget: float) -> pd.DataFrame:
        return _play(
            Reacquisition(BNReliability(), fusion=fusion, budget=budget),
            ["score", "energy_snr"],
            train,
            test,
        )

    return {
        _FIRST: averaged(False),
        "at random, 50%": averaged(rng.random(len(first)) < 0.5),
        "nearest the threshold, 50%": averaged(
            distance < (train["score"] - threshold).abs().median()
        ),
        "most reliable of two, 50%": by_network("most_reliable", 0.5),
        "weighted by reliability, 50%": by_network("weighted", 0.5),
        "always two, mean": averaged(True),
    }


def _ratio_policies(train: pd.DataFrame, test: pd.DataFrame) -> dict[str, pd.DataFrame]:
    budgets = {
        "ratios, first presentation": 0.0,
        "ratios summed, 24%": 0.24,
        "ratios summed, always": 1.0,
    }
    evidence = list(train.loc[:, "score":])
    return {
        name: _play(
            Reacquisition(QualityCalibrator(), max_presentations=2 if budget else 1, budget=budget),
            evidence,
            train,
            test,
        )
        for name, budget in budgets.items()
    }


def _play(
    policy: Reacquisition, columns: list[str], train: pd.DataFrame, test: pd.DataFrame
) -> pd.DataFrame:
    return policy.fit(train[columns], train["is_client"], speakers(train)).simulate(
        test[columns], np.arange(len(test)) // 2
    )


def _rates(truth: pd.Series, played: pd.DataFrame) -> dict[str, float]:
    asked = played["n_presentations"].to_numpy() > 1
    return {
        "EER": equal_error_rate(truth, played["score"]),
        "FAR": false_accept_rate(truth, played["decision"]),
        "FRR": false_reject_rate(truth, played["decision"]),
        "asked": asked.mean(),
        "of clients": asked[truth].mean(),
        "of impostors": asked[~truth].mean(),
    }


def _remark(table: pd.DataFrame) -> str:
    return (
        "FAR and FRR are those of whole dialogues. Budgets count all trials and are set on the "
        "training half. 'Ratios' are those of QualityCalibrator on all evidence. "
    ) + noise_remark(table, "EER gain")
