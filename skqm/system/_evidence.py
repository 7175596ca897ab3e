"""From two sides' measures to the calibrator's evidence, and to the reasons for asking again."""

import numpy as np
import pandas as pd

from skqm.system._listener import MEASURES

DURATION, SPEECH, ENERGY_SNR, PERCENTILE_SNR, BANDWIDTH, PROBABILITY, CLIPPING = range(7)
_CALIBRATED = [SPEECH, ENERGY_SNR, PERCENTILE_SNR, BANDWIDTH, PROBABILITY]
_NAMES = ["log_speech_duration", *(MEASURES[index] for index in _CALIBRATED[1:])]
_COLUMNS = pd.Index(
    [
        "score",
        "log_enroll_count",
        *(f"{end}_{name}" for end in ("lower", "higher") for name in _NAMES),
    ]
)

# Beyond these, audio is unusable whatever its score.
_MIN_DURATION, _MIN_SPEECH = 0.75, 0.3  # seconds; development crops last a second or more
_MIN_SNR = 5.0  # decibels by percentiles, where steady noise alone has 2 and speech at 0 dB has 6
_MAX_CLIPPING = 0.03  # of the samples; loud but sound recordings have a thirtieth of that
# Short of these, the cause of a doubt is probably the recording.
_AMPLE_SPEECH, _AMPLE_SNR = 2.0, 10.0


def pooled(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return enrollments' measures from their sums over recordings: durations add up."""
    measures = totals / counts[:, None]
    measures[:, [DURATION, SPEECH]] = totals[:, [DURATION, SPEECH]]
    return measures


def evidence_table(
    scores: np.ndarray, counts: np.ndarray, enrolled: np.ndarray, tested: np.ndarray
) -> pd.DataFrame:
    """Return the calibrator's table, which is the same with the two sides' measures swapped."""
    sides = np.array([enrolled[:, _CALIBRATED], tested[:, _CALIBRATED]])
    sides[..., 0] = np.log(sides[..., 0])
    table = np.column_stack([scores, np.log(counts), sides.min(axis=0), sides.max(axis=0)])
    return pd.DataFrame(table, columns=_COLUMNS, copy=False)


def faults(measures: np.ndarray, floors: np.ndarray | None = None) -> np.ndarray:
    """Return why each recording is unusable, or "". `floors` are those of `training_floors`."""
    rules = {
        "no_speech": np.isnan(measures[:, SPEECH]),
        "too_short": (measures[:, DURATION] < _MIN_DURATION) | (measures[:, SPEECH] < _MIN_SPEECH),
        "clipped": measures[:, CLIPPING] > _MAX_CLIPPING,
        "too_noisy": measures[:, PERCENTILE_SNR] < _MIN_SNR,
    }
    if floors is not None:
        rules["out_of_range"] = (measures[:, [BANDWIDTH, PROBABILITY]] < floors).any(axis=1)
    return np.select(list(rules.values()), list(rules), "").astype(object)


def training_floors(measures: np.ndarray) -> np.ndarray:
    """Return the bandwidth and the speech probability under which calibration knows nothing."""
    return 0.9 * measures[:, [BANDWIDTH, PROBABILITY]].min(axis=0)


def doubts(measures: np.ndarray) -> np.ndarray:
    """Return what to tell the person whose usable recording leaves the system unsure."""
    rules = measures[:, SPEECH] < _AMPLE_SPEECH, measures[:, ENERGY_SNR] < _AMPLE_SNR
    return np.select(rules, ["too_short", "too_noisy"], "unsure").astype(object)
