"""Run a case's verifier on a patch, in a sandbox, and judge what it did."""

import secrets
from dataclasses import dataclass, field, replace

from runner.cases.case import CodingCase
from runner.cases.setup import setup_files
from runner.errors import CaseFault
from runner.failures import Reason
from runner.languages.test_results import EXITS, TestRun
from runner.patch import Patch
from runner.sandbox.sandbox import Job, Outcome, Sandbox
from runner.text import one_line
from runner.verdict.baseline import Baseline, TestFindings, finds_no_test, hold_to
from runner.verdict.early_exits import EarlyExits, read_exits, with_early_exit
from runner.verdict.evidence import reason_in
from runner.verdict.marks import Marks, read_marks
from runner.verdict.needs import Need
from runner.verdict.rules import Rules, judge, plain
from runner.verdict.verdict import Verdict
from runner.verify.build_output import Written, listing_written, written_in
from runner.verify.job import is_launched, job_for, place, run_in_image, sources_of
from runner.verify.missing import needs_shown_by, what_the_case_lacks
from runner.verify.recording import recorded, recorders_for, recording
from runner.verify.scratch import added_files
from runner.verify.setup import after_setup, verifiers_part
from runner.verify.solutions_tests import with_chosen_tests
from runner.verify.syntax import does_not_parse


@dataclass(frozen=True)
class Verification:
    verdict: Verdict
    outcome: Outcome
    tests: TestRun | None = None
    """None if no known test runner started."""
    early_exits: EarlyExits = field(default_factory=dict)
    written: Written = field(default_factory=dict)
    """Listed only for a control."""
    findings: TestFindings = field(default_factory=TestFindings)


def verify(case: CodingCase, patch: Patch, reply: str, sandbox: Sandbox, baseline: Baseline | None) -> Verification:
    """Runs the verifier on a patch. Raises CaseFault when the case cannot judge it.

    `reply` is used only under `apply = "verbatim"`. `baseline` is None for the controls themselves, which are held to
    nothing.
    """
    result = _run(*with_chosen_tests(case, patch), reply, sandbox, is_control=baseline is None)
    if baseline is None:
        return result
    if finds_no_test(baseline, result.tests):
        raise CaseFault(no_test_found(case), log=result.outcome.log)
    if lack := what_the_case_lacks(case, _needs_shared_with_starter(case, patch, result, baseline), sandbox):
        raise CaseFault(lack, log=result.outcome.log)
    verdict = with_early_exit(result.verdict, result.early_exits, baseline.meant_to_exit)
    verdict, findings = hold_to(baseline, verdict, result.tests)
    return replace(result, verdict=verdict, findings=findings)


def _needs_shared_with_starter(case: CodingCase, patch: Patch, result: Verification, baseline: Baseline) -> list[Need]:
    """What both this log and the starter's say is missing.

    Only a case with no solution has any. A failed assertion shows that the check could run all the same.
    """
    if result.verdict.passed or not baseline.starter_needs:
        return []
    log = result.outcome.log
    if reason_in(plain(log), sources_of(case, patch.tree)) is Reason.CHECK_FAILED:
        return []
    return [need for need in needs_shown_by(log, case) if need in baseline.starter_needs]


def no_test_found(case: CodingCase) -> str:
    cause = "the test runner finds no test"
    fix = "name the tests' files as the runner expects, or add a solution.patch to show that the case can be passed"
    return f"{place(case, case.verifier.name)}: {cause}; {fix}"


def _run(case: CodingCase, patch: Patch, reply: str, sandbox: Sandbox, *, is_control: bool) -> Verification:
    token = secrets.token_hex(8)
    unpatched, patched = sources_of(case, case.starter), sources_of(case, patch.tree)
    recorders = recorders_for(unpatched)
    job = replace(job_for(case, patch, reply, token), awaits_filters=unpatched.has_filter)
    job = recording(job, recorders, patched.own, added_files(case, patch.tree))
    outcome = _after_any_setup(case, listing_written(job) if is_control else job, sandbox)
    marks = None
    if is_launched(case):
        marks, log = read_marks(outcome.log, token)
        outcome = replace(outcome, log=log)
        _require_a_start(case, marks, outcome)
    return Verification(
        verdict=judge(outcome, Rules(case.expect_log, case.reads_json, case.timeout, case.memory, patched), marks),
        outcome=replace(outcome, files={}),
        tests=recorded(outcome, recorders, case.starter, patch.tree),
        early_exits=read_exits(outcome.files.get(EXITS, b""), patched),
        written=written_in(outcome),
    )


def _after_any_setup(case: CodingCase, job: Job, sandbox: Sandbox) -> Outcome:
    if not setup_files(case):
        return run_in_image(case, job, sandbox)
    mark = secrets.token_hex(8)
    return verifiers_part(run_in_image(case, after_setup(job, case, mark), sandbox), case, mark)


def _require_a_start(case: CodingCase, marks: Marks, outcome: Outcome) -> None:
    if marks.unparsed:
        raise CaseFault(does_not_parse(case, case.verifier.name, marks.unparsed))
    if not marks.started and outcome.exit_code and not outcome.out_of_memory:
        cause = one_line(outcome.log[-300:])
        raise CaseFault(f"{place(case, case.verifier.name)}: the image's python3 (3.6 or later?) failed: {cause}")
