"""From two sides' measures to the calibrator's evidence, and to the reasons for asking again."""

from functools import cache

import numpy as np
import pandas as pd

from skqm.system._listener import MEASURES, Heard
from skqm.verification import Verifier

DURATION, SPEECH, ENERGY_SNR, PERCENTILE_SNR, BANDWIDTH, PROBABILITY, CLIPPING = range(7)
_LOGARITHMIC, _LINEAR = [DURATION, SPEECH], [ENERGY_SNR, PERCENTILE_SNR, BANDWIDTH, PROBABILITY]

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


def with_own_measures(
    verifier: Verifier, statistics: np.ndarray, measures: np.ndarray
) -> np.ndarray:
    """Return some recordings' or models' `MEASURES`, followed by the verifier's own."""
    return np.hstack([measures, verifier.measures_from(statistics)])


def all_measures(verifier: Verifier, heard: Heard) -> np.ndarray:
    """Return `with_own_measures` of recordings, with NaN for those without speech."""
    measures = np.full((len(heard), len(MEASURES) + len(verifier.measure_names)), np.nan)
    measures[:, : len(MEASURES)], spoken = heard.measures, heard.has_speech
    if verifier.measure_names and spoken.any():
        statistics = verifier.statistics(heard.features[spoken])
        measures[spoken] = with_own_measures(verifier, statistics, heard.measures[spoken])
    return measures


def evidence_table(
    verifier: Verifier,
    scores: np.ndarray,
    counts: np.ndarray,
    enrolled: np.ndarray,
    tested: np.ndarray,
) -> pd.DataFrame:
    """Return the calibrator's table, given both sides' measures with the verifier's own."""
    both = np.array([enrolled, tested])
    parts = np.log(both[..., _LOGARITHMIC]), both[..., _LINEAR], both[..., len(MEASURES) :]
    sides = np.concatenate(parts, axis=2)
    columns = [scores, np.log(counts), sides.min(axis=0), sides.max(axis=0)]
    if not verifier.is_symmetric:
        columns.append(sides[0] - sides[1])
    table = np.column_stack(columns)
    names = _column_names(verifier.measure_names)[: table.shape[1]]
    return pd.DataFrame(table, columns=names, copy=False)


@cache
def _column_names(own_measures: tuple[str, ...]) -> pd.Index:
    names = [f"log_{MEASURES[index]}" for index in _LOGARITHMIC]
    names += [*(MEASURES[index] for index in _LINEAR), *own_measures]
    ways = [f"{way}_{name}" for way in ("lower", "higher", "enroll_minus_test") for name in names]
    return pd.Index(["score", "log_enroll_count", *ways])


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
