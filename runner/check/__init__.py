"""Whether a case is sound: its verifier passes the right fixes, and fails the wrong ones. No model is called."""

from runner.check.checker import Progress, check_case, check_cases
from runner.check.finding import CaseReport, Finding, Level

__all__ = ["CaseReport", "Finding", "Level", "Progress", "check_case", "check_cases"]
