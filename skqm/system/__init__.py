"""Two recordings in, a calibrated answer out."""

from skqm.system._dialogue import LoginDialogue
from skqm.system._system import VerificationSystem

__all__ = ["LoginDialogue", "VerificationSystem"]
