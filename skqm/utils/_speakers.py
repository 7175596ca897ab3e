"""The speakers behind a list of trials."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state


def speaker_codes(groups: Any) -> tuple[np.ndarray, np.ndarray]:
    """Number each trial's voice and claimed speaker on one scale, voices first, by name.

    With one column in `groups`, the claim is taken to be the voice.
    """
    if groups is None:
        raise ValueError('groups is needed: pass groups=trials[["speaker", "claim"]].')
    table = pd.DataFrame(groups)
    if table.shape[1] not in (1, 2):
        raise ValueError(
            f"groups must have the columns (voice, claimed speaker), not {table.shape[1]} columns."
        )
    voices, voice_names = pd.factorize(table.iloc[:, 0], sort=True)
    claims, claim_names = pd.factorize(table.iloc[:, -1], sort=True)
    if (voices < 0).any() or (claims < 0).any():
        raise ValueError("groups has trials without a speaker; drop them.")
    # Compared as text, since the two columns of one file may be parsed as different types.
    _, names = pd.factorize(
        np.concatenate([np.asarray(voice_names, str), np.asarray(claim_names, str)])
    )
    return voices, pd.Index(names).get_indexer(np.asarray(claim_names, str))[claims]


def resample_speakers(groups: Any, n_resamples: int, random_state: Any) -> Iterator[np.ndarray]:
    """Yield the rows of bootstrap samples in which speakers, not trials, are drawn.

    A trial between two speakers appears once for each pair of their draws.
    """
    voices, claims = speaker_codes(groups)
    n_speakers = max(voices.max(), claims.max()) + 1
    rng, rows = check_random_state(random_state), np.arange(len(voices))
    partners = np.where(voices == claims, n_speakers, claims)
    for _ in range(n_resamples):
        draws = np.bincount(rng.randint(n_speakers, size=n_speakers), minlength=n_speakers + 1)
        draws[-1] = 1
        yield rows.repeat(draws[voices] * draws[partners])
