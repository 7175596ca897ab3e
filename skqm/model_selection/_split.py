"""Folds that share no speaker."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold
from sklearn.utils import check_consistent_length, check_random_state

from skqm.utils._speakers import speaker_codes


class SpeakerKFold(GroupKFold):
    """K-fold over speakers, for trials that each involve a voice and a claimed speaker.

    Folds partition the voices, so every trial is tested once. Training drops each trial whose
    voice or claim is in the tested fold. Trials share recordings, so plain K-fold leaks.

    Parameters
    ----------
    n_splits : int, default=5
    strict : bool, default=False
        Test only the trials whose voice and claim are both in the fold.
    shuffle : bool, default=False
        Deal the speakers to the folds at random, rather than in turn by name.
    random_state : int, RandomState or None

    Examples
    --------
    >>> groups = [(voice, claim) for voice in "abcd" for claim in "abcd"]
    >>> train, test = next(SpeakerKFold(2).split(groups, groups=groups))
    >>> [groups[row] for row in train]
    [('b', 'b'), ('b', 'd'), ('d', 'b'), ('d', 'd')]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        strict: bool = False,
        shuffle: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(n_splits, shuffle=shuffle, random_state=random_state)
        self.strict = strict

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the training rows and the test rows of each fold.

        Parameters
        ----------
        X : array-like with one row a trial
        y : ignored
        groups : array-like of shape (n_trials, 2) or (n_trials,)
            Each trial's voice and claimed speaker, or its voice alone.
        """
        voices, claims = speaker_codes(groups)
        check_consistent_length(X, voices)
        n_voices = voices.max() + 1
        if n_voices < self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits} needs as many voices, but groups has {n_voices}."
            )
        # Speakers who are only ever claimed get a fold too, after the voices.
        folds = np.arange(max(n_voices, claims.max() + 1)) % self.n_splits
        if self.shuffle:
            check_random_state(self.random_state).shuffle(folds[:n_voices])
        voice_folds, claim_folds = folds[voices], folds[claims]
        for fold in range(self.n_splits):
            voice_in, claim_in = voice_folds == fold, claim_folds == fold
            tested = voice_in & claim_in if self.strict else voice_in
            yield np.flatnonzero(~voice_in & ~claim_in), np.flatnonzero(tested)
