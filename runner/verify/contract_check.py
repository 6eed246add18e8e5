"""Runs a fixture's Python check on an answer, in the sandbox."""

import json

from runner.cases.case import ContractCase, Verifier
from runner.errors import CaseFault
from runner.failures import Reason
from runner.sandbox.sandbox import Job, Outcome, Sandbox
from runner.text import one_line, shown
from runner.tree import File
from runner.verdict.verdict import Verdict

_HELD, _BROKEN = 70, 71
"""Statuses that Python never exits with by itself, so that a check which does not run to its end cannot pass."""

# The answer is data, so whatever it makes the check raise is a broken contract. What no answer causes is the case's.
_CALLER = f"""
import json, runpy, sys, traceback

check = runpy.run_path(sys.argv[1])["check"]
with open("answer.json") as file:
    answer = json.load(file)
try:
    result = check(answer)
except (ImportError, NameError):
    raise
except Exception as error:
    if error.__traceback__.tb_next is None:
        raise
    traceback.print_exception(type(error), error, error.__traceback__.tb_next)
    sys.exit({_BROKEN})
if result is not None and result is not True:
    print("check returned", result if isinstance(result, str) and result else repr(result))
    sys.exit({_BROKEN})
sys.exit({_HELD})
"""


def run_check(case: ContractCase, check: Verifier, answer: object, sandbox: Sandbox) -> tuple[Verdict, Outcome]:
    """Runs the check on an answer, and gives its verdict. Raises CaseFault if the check itself is broken."""
    files = {f"checks/{check.name}": File(check.text.encode()), "answer.json": File(json.dumps(answer).encode())}
    outcome = sandbox.run(Job(("python3", "-c", _CALLER, f"checks/{check.name}"), fixed=files, timeout=case.timeout))
    if outcome.exit_code in (_HELD, _BROKEN):
        return Verdict(None if outcome.exit_code == _HELD else Reason.CONTRACT_BROKEN, outcome.log), outcome
    if outcome.timed_out:
        return Verdict(
            Reason.TIME_LIMIT, f"{outcome.log}\nscar: the check ran past {case.timeout:g} s".lstrip()
        ), outcome
    if outcome.out_of_memory:
        return Verdict(Reason.OUT_OF_MEMORY, f"{outcome.log}\nscar: the check ran out of memory".lstrip()), outcome
    cause = one_line(outcome.log.strip().rpartition("\n")[2]) or "it ended the process; let it assert, or return"
    raise CaseFault(f"{shown(case.path)}: its check, {check.name}, cannot judge: {cause}")
