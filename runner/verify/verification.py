"""Run a case's verifier on a patch, in a sandbox, and judge what it did."""

import secrets
from dataclasses import dataclass, field, replace

from runner.cases.case import CodingCase
from runner.cases.setup import setup_files
from runner.errors import CaseFault
from runner.languages.test_results import TestRun
from runner.patch import Patch
from runner.sandbox.sandbox import Outcome, Sandbox
from runner.text import one_line
from runner.verdict.baseline import Baseline, TestFindings, finds_no_test, hold_to
from runner.verdict.marks import read_marks
from runner.verdict.rules import Rules, judge
from runner.verdict.verdict import Verdict
from runner.verify.job import is_launched, job_for, place, run_in_image, sources_of
from runner.verify.missing import what_the_case_lacks
from runner.verify.recording import recorded, recorders_for, recording
from runner.verify.setup import after_setup, verifiers_part
from runner.verify.syntax import does_not_parse


@dataclass(frozen=True)
class Verification:
    verdict: Verdict
    outcome: Outcome
    tests: TestRun | None = None
    """None if no known test runner started."""
    findings: TestFindings = field(default_factory=TestFindings)


def verify(case: CodingCase, patch: Patch, reply: str, sandbox: Sandbox, baseline: Baseline | None) -> Verification:
    """Raises CaseFault when the case cannot judge the patch. `reply` is used only under `apply = "verbatim"`.

    `baseline` is None for the controls themselves, which are held to nothing.
    """
    result = _run(case, patch, reply, sandbox)
    if baseline is None:
        return result
    if finds_no_test(baseline, result.tests):
        raise CaseFault(no_test_found(case), log=result.outcome.log)
    # A solution that passes shows that the case lacks nothing.
    in_doubt = not result.verdict.passed and not baseline.solved
    if in_doubt and (lack := what_the_case_lacks(case, patch.tree, result.outcome, baseline.starter_needs, sandbox)):
        raise CaseFault(lack, log=result.outcome.log)
    verdict, findings = hold_to(baseline, result.verdict, result.tests)
    return replace(result, verdict=verdict, findings=findings)


def no_test_found(case: CodingCase) -> str:
    cause = "the test runner finds no test"
    fix = "name the tests' files as the runner expects, or add a solution.patch to show that the case can be passed"
    return f"{place(case, case.verifier.name)}: {cause}; {fix}"


def _run(case: CodingCase, patch: Patch, reply: str, sandbox: Sandbox) -> Verification:
    token = secrets.token_hex(8)
    sources = sources_of(case, case.starter)
    recorders = recorders_for(sources)
    job = replace(recording(job_for(case, patch, reply, token), recorders), awaits_filters=sources.has_filter)
    if setup_files(case):
        mark = secrets.token_hex(8)
        outcome = verifiers_part(run_in_image(case, after_setup(job, case, mark), sandbox), case, mark)
    else:
        outcome = run_in_image(case, job, sandbox)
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
    tests = recorded(outcome, recorders, case.starter, patch.tree)
    return Verification(judge(outcome, rules, marks), replace(outcome, files={}), tests)
