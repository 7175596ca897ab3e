"""The errors of a speech detector."""

import numpy as np
from numpy.typing import ArrayLike


def detector_errors(y_true: ArrayLike, y_pred: ArrayLike) -> dict[str, float]:
    """Break down a speech detector's errors (quality paper, section 4.2.1).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        True or 1 for speech, in the order of time.

    Returns
    -------
    dict
        As shares of the speech: `FEC`, missed from a pause's end until the detector first fires;
        `MSC`, missed otherwise; and their sum `SAN`. As shares of the noise: `OVER`, taken for
        speech from the end of speech until the detector first rests; `NDS`, taken for speech
        otherwise; and their sum `NAS`. `R` is the share of all samples that are wrong. A share
        of nothing is NaN.

    Examples
    --------
    >>> errors = detector_errors([0, 1, 1, 1, 1, 0, 0, 0], [0, 0, 1, 0, 1, 1, 0, 0])
    >>> errors["FEC"], errors["MSC"], errors["OVER"], errors["R"]
    (0.25, 0.25, 0.25, 0.375)
    """
    speech, detected = np.asarray(y_true), np.asarray(y_pred)
    if (
        speech.ndim != 1
        or speech.shape != detected.shape
        or not np.isin([speech, detected], [0, 1]).all()
    ):
        raise ValueError(
            f"y_true and y_pred must hold one boolean a sample; their shapes are {speech.shape} "
            f"and {detected.shape}."
        )
    speech, detected = speech.astype(bool), detected.astype(bool)
    wrong, time = speech != detected, np.arange(len(speech))
    last_change = np.maximum.accumulate(time * np.diff(speech, prepend=speech[:1]))
    last_right = np.maximum.accumulate(time * ~wrong)
    lagging = wrong & (last_right < last_change)

    def share(errors: np.ndarray, among: np.ndarray) -> float:
        return float(errors[among].mean()) if among.any() else np.nan

    return {
        "FEC": share(lagging, speech),
        "MSC": share(wrong & ~lagging, speech),
        "OVER": share(lagging, ~speech),
        "NDS": share(wrong & ~lagging, ~speech),
        "NAS": share(wrong, ~speech),
        "SAN": share(wrong, speech),
        "R": share(wrong, time >= 0),
    }
