"""Whether a case is sound: its verifier passes the right fixes, and fails the wrong ones. No model is called."""

from runner.soundness.check import Progress, check_case, check_cases
from runner.soundness.finding import CaseReport, Finding, Level

__all__ = ["CaseReport", "Finding", "Level", "Progress", "check_case", "check_cases"]
