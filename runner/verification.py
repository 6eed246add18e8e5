"""Run a case's verifier on a patch, in a sandbox, and judge what it did."""

import secrets
import threading
from dataclasses import dataclass, field, replace

from runner.cases.case import CodingCase
from runner.errors import CaseFault
from runner.failures import Reason
from runner.patch import Patch, read_patch
from runner.sandbox.sandbox import Job, Outcome, Sandbox
from runner.text import one_line
from runner.tree import digest
from runner.verdict.judge import Rules, judge, plain, with_note
from runner.verdict.marks import read_marks
from runner.verdict.needs import ABSENT, Lack, Need, called_for, needs_in, probe
from runner.verdict.sources import Sources
from runner.verdict.verdict import Verdict
from runner.verifier_job import MEND, is_launched, job_for, place, run_in_image, sources_of, spec_of
from runner.verifier_syntax import does_not_parse, problem_in_image, verifier_problem

__all__ = ["Verification", "spec_of", "verifier_problem", "verify"]


@dataclass(frozen=True)
class Verification:
    verdict: Verdict
    outcome: Outcome


def verify(case: CodingCase, patch: Patch, reply: str, sandbox: Sandbox) -> Verification:
    """Raises CaseFault when the case cannot judge the patch. `reply` is used only under `apply = "verbatim"`."""
    result = _run(case, patch, reply, sandbox)
    if not result.verdict.passed:
        if fault := _case_fault(case, patch, result, sandbox):
            raise CaseFault(fault)
    elif patch.dropped and not patch.diff:
        note = "the verifier passed, but the patch changes only protected files, so nothing of it was applied"
        return replace(result, verdict=Verdict(Reason.NO_CHANGE, with_note(result.verdict.log, note)))
    return result


def _run(case: CodingCase, patch: Patch, reply: str, sandbox: Sandbox) -> Verification:
    token = secrets.token_hex(8)
    outcome = run_in_image(case, job_for(case, patch, reply, token), sandbox)
    marks = None
    if is_launched(case):
        marks, log = read_marks(outcome.log, token)
        outcome = replace(outcome, log=log)
        if marks.unparsed:
            raise CaseFault(does_not_parse(case, case.verifier.name, marks.unparsed))
        if not marks.started and outcome.exit_code and not outcome.out_of_memory:
            cause = one_line(log[-300:])
            raise CaseFault(f"{place(case, case.verifier.name)}: the image's python3 (3.6 or later?) failed: {cause}")
    rules = Rules(case.expect_log, case.reads_json, case.timeout, case.memory, sources_of(case, patch.tree))
    return Verification(judge(outcome, rules, marks), outcome)


def _case_fault(case: CodingCase, patch: Patch, result: Verification, sandbox: Sandbox) -> str | None:
    """The patch can print anything, so only a job that holds none of it can lay the blame on the case."""
    needs = needs_in(plain(result.outcome.log))
    if not needs:
        return None
    control = _control(case, patch, result, sandbox)
    if control and control.passed:
        return None
    sources = sources_of(case, case.starter)
    for need in needs:
        if fault := _own_need(case, need, sources, sandbox):
            return fault
    shared = next((need for need in needs if control and need in control.needs), None)
    if shared is None:
        return None
    return f"{place(case, 'solution.patch')}: it fails in the same way, so the case is at fault: {_said(shared)}"


def _own_need(case: CodingCase, need: Need, sources: Sources, sandbox: Sandbox) -> str | None:
    if need.lack is Lack.SYNTAX:
        path = sources.path_of(need.name)
        if path not in sources.own or not path.endswith((".py", ".sh")):
            return None
        return problem_in_image(case, path, sources.files[path].data, sandbox)
    caller = called_for(need, sources, case.prompt)
    if caller and _is_absent(case, need, sandbox):
        return f'{place(case, caller)}: the image has no {need.lack} "{need.name}"; {MEND}'
    return None


def _is_absent(case: CodingCase, need: Need, sandbox: Sandbox) -> bool:
    try:
        return run_in_image(case, Job(probe(need), spec_of(case)), sandbox).exit_code == ABSENT
    except CaseFault:  # No node, say. Then no node can have missed a module.
        return False


def _said(need: Need) -> str:
    if need.lack is Lack.SYNTAX:
        return f"{one_line(need.name)} does not parse"
    return one_line(need.name) if need.lack is Lack.OTHER else f'"{need.name}" was not found'


@dataclass(frozen=True)
class _Control:
    """How solution.patch fared."""

    passed: bool
    needs: tuple[Need, ...]


@dataclass
class _Once:
    lock: threading.Lock = field(default_factory=threading.Lock)
    control: _Control | None = None


_controls: dict[tuple[object, ...], _Once] = {}


def _control(case: CodingCase, patch: Patch, result: Verification, sandbox: Sandbox) -> _Control | None:
    """None without a solution that applies. It runs at most once for a case as it stands, in one image."""
    solution = read_patch(case.solution, case.starter) if case.solution else None
    if not case.solution or not isinstance(solution, Patch):
        return None
    job = job_for(case, solution, case.solution, "")
    key = (case.path, digest(job.fixed), digest(job.starter), job.spec, job.watch, sandbox.name, result.outcome.image)
    once = _controls.setdefault(key, _Once())
    with once.lock:
        if once.control is None:
            ran = result if patch.tree == solution.tree else _run(case, solution, case.solution, sandbox)
            once.control = _Control(ran.verdict.passed, tuple(needs_in(plain(ran.outcome.log))))
        return once.control
