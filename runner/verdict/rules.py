"""The pass rule, and the reason for a failure."""

import re
from dataclasses import dataclass, field

from runner.failures import FailureMode, Reason
from runner.languages.sources import Sources
from runner.languages.statuses import reason_of_status, signal_of
from runner.limits import MIB, size
from runner.sandbox.sandbox import Outcome
from runner.text import without_colour
from runner.verdict.evidence import reason_in
from runner.verdict.marks import Marks
from runner.verdict.printed import read_json, says_failed
from runner.verdict.verdict import Verdict

_USUAL_REASON = {
    FailureMode.WRONG_OUTPUT: Reason.CHECK_FAILED,
    FailureMode.CRASH: Reason.EXCEPTION,
    FailureMode.TIMEOUT: Reason.VERIFIER_TIMEOUT,
    FailureMode.REFUSED: Reason.NO_CHANGE,
}


@dataclass(frozen=True)
class Rules:
    """What the case says about judging, and the limits that the job ran under."""

    expect_log: str | None = None
    reads_json: bool = True
    timeout: float = 60
    memory: int = 1024 * MIB
    sources: Sources = field(default_factory=Sources)


def judge(outcome: Outcome, rules: Rules, marks: Marks | None = None) -> Verdict:
    """Gives the verdict on a verifier's outcome.

    `marks` is None for a verifier that ran without the launcher. The outcome's log holds none of them.
    """
    reason, note = _decide(outcome, plain(outcome.log), rules, marks)
    return Verdict(reason, with_note(outcome.log, note))


def plain(log: str) -> str:
    return without_colour(log).replace("\r\n", "\n")


def with_note(log: str, note: str) -> str:
    if not note:
        return log
    return f"{log}\nscar: {note}\n" if log and not log.endswith("\n") else f"{log}scar: {note}\n"


def _decide(outcome: Outcome, log: str, rules: Rules, marks: Marks | None) -> tuple[Reason | None, str]:
    status = outcome.exit_code
    killed = f"a process was killed at the memory limit of {size(rules.memory)}" if outcome.out_of_memory else ""
    if status is None:
        stopped = f"stopped at the time limit of {rules.timeout:g} s"
        return Reason.TIME_LIMIT, f"{stopped}; {killed}" if killed else stopped
    if status == 0 and marks and not marks.done:
        return Reason.EARLY_EXIT, _ended_early(marks, status)
    claims_pass = status == 0 and not (rules.reads_json and says_failed(log, rules.sources))
    if claims_pass and (rules.expect_log is None or re.search(rules.expect_log, log, re.M)):
        return None, ""
    if killed:
        return Reason.OUT_OF_MEMORY, killed
    if claims_pass:
        return Reason.EARLY_EXIT, f"the verifier exited 0, but its log does not match expect_log: {rules.expect_log}"
    return _failure(status, log, rules, marks or Marks())


def _failure(status: int, log: str, rules: Rules, marks: Marks) -> tuple[Reason, str]:
    by_status = reason_of_status(status)
    # An assertion outweighs a signal, since C's `assert` ends in one. Nothing outweighs the verifier's own time limit.
    by_log = None if by_status is Reason.VERIFIER_TIMEOUT else reason_in(log, rules.sources)
    reason = by_log or by_status or Reason.CHECK_FAILED
    if rules.reads_json and (stated := read_json(log).stated()):
        mode, named = stated
        reason = named or (reason if reason.mode is mode else _USUAL_REASON[mode])
    return reason, _explanation(status, log, marks)


def _explanation(status: int, log: str, marks: Marks) -> str:
    if marks.ended_at:
        return _ended_early(marks, status)
    if signal := signal_of(status):
        return f"the verifier exited {status}, which stands for {signal}"
    if status == 124:
        return "the verifier exited 124, as `timeout` does when time is up"
    return "" if log.strip() else f"the verifier exited {status} and printed nothing"


def _ended_early(marks: Marks, status: int) -> str:
    if marks.ended_at:
        return f"starter code ({marks.ended_at}) ended check.py's process with exit status {status}"
    return f"check.py's process ended with exit status {status}, but not by check.py's doing"
