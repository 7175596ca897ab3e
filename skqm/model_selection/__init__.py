"""Folds over speakers, and balancing over outcomes."""

from skqm.model_selection._ratios import cross_val_log_ratios
from skqm.model_selection._sampler import OutcomeSampler
from skqm.model_selection._split import SpeakerKFold

__all__ = ["OutcomeSampler", "SpeakerKFold", "cross_val_log_ratios"]
