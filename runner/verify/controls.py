"""A case's controls: its verifier on the untouched starter, and on its solution. They show that it can judge."""

import contextlib
import re
from dataclasses import replace
from functools import cached_property

from runner.cases.case import CodingCase, TestsFrom
from runner.cases.prompt import protection_of
from runner.errors import CaseFault
from runner.failures import Reason
from runner.languages.test_results import TestRun, TestStatus
from runner.models.model import Reply
from runner.patch import Patch
from runner.sandbox.sandbox import Sandbox
from runner.text import last_lines, one_line, words_in
from runner.verdict.baseline import Baseline, added_by_solution, generated_names, mistake_in
from runner.verdict.early_exits import with_early_exit
from runner.verify.build_output import build_output
from runner.verify.job import place, sources_of
from runner.verify.judge import Judgement, judge
from runner.verify.missing import needs_shown_by, what_the_case_lacks
from runner.verify.solutions_tests import with_chosen_tests
from runner.verify.verification import Verification, verify

FIX_STARTER_PASSES = (
    "make the verifier exit non-zero on the bug that prompt.md describes, "
    "or for a refactoring set `starter_passes = true` in case.toml"
)
REST_NOT_RUN = "the tests that show the bug fail, so the rest are not run"
"""A verifier that prints this says that the tests which it did not get to do not turn on the bug."""
_WORD = re.compile(r"\w+")


def run_controls(case: CodingCase, sandbox: Sandbox) -> Baseline:
    """Runs the controls. Raises CaseFault if the case cannot tell a right patch from a wrong one.

    Where the solution changes tests, they are tried as the starter has them, then as the solution does, and last as
    part of the task.
    """
    try:
        return _run_both(replace(case, tests_from=TestsFrom.STARTER), sandbox)
    except CaseFault:
        if _solution_changes_tests(case):
            for tests_from in (TestsFrom.SOLUTION, TestsFrom.PATCH):
                with contextlib.suppress(CaseFault):
                    return _run_both(replace(case, tests_from=tests_from), sandbox)
        raise


def still_holds(case: CodingCase, baseline: Baseline, sandbox: Sandbox) -> bool:
    """Whether the solution passes now as it did then. With no solution, whether the controls show just the same."""
    if not baseline.solved:
        return run_controls(case, sandbox) == baseline
    return judge(replace(case, strict=False), Reply(case.solution or ""), sandbox, baseline).verdict.passed


def with_tests_chosen(case: CodingCase, sandbox: Sandbox) -> CodingCase:
    """The case with `tests_from` settled, for a caller with no baseline. The controls run only if there is a choice."""
    if _solution_changes_tests(case):
        with contextlib.suppress(CaseFault):
            return replace(case, tests_from=run_controls(case, sandbox).tests_from)
    return case


def _solution_changes_tests(case: CodingCase) -> bool:
    protection = protection_of(case)
    return not all(map(protection.lifts, protection.changed_by_solution))


def _run_both(case: CodingCase, sandbox: Sandbox) -> Baseline:
    starter = try_starter(case, sandbox)
    if starter.verdict.passed and not case.starter_passes:
        cause = "the verifier passes the untouched starter, so it would pass any patch"
        raise _fault(f"{place(case, case.verifier.name)}: {cause}; {_how_to_fail(_ran(starter).tests)}", starter)
    if not has_solution(case):
        return _with_the_mistake(case, baseline_of(case, starter, None), sandbox)
    solution = try_solution(case, sandbox)
    if not solution.verdict.passed:
        raise _fault(why_the_solution_fails(case, solution, sandbox), solution)
    return _with_the_mistake(case, baseline_of(case, starter, solution), sandbox)


def _with_the_mistake(case: CodingCase, baseline: Baseline, sandbox: Sandbox) -> Baseline:
    """An original task has a third control: its culprit."""
    if case.culprit is None:
        return baseline
    culprit = judge(replace(case, strict=False), Reply(case.culprit), sandbox, baseline)
    return replace(baseline, mistake=mistake_in(culprit.tests, baseline))


def _how_to_fail(tests: TestRun | None) -> str:
    """Advice for a verifier that passed the starter, from what its tests did there."""
    if tests is None:
        return FIX_STARTER_PASSES
    failed = [result.name for result in tests.results if result.status is TestStatus.FAILED]
    if failed:
        test = one_line(failed[0], 200)
        return f"{test} failed, but the exit status was lost: pass it on, in a script with `set -eo pipefail`"
    if tests.found_none:
        return "the test runner found no test: check the folder, the tests' names and any filter"
    return FIX_STARTER_PASSES


def has_solution(case: CodingCase) -> bool:
    return bool(case.solution and case.solution.strip())


def try_starter(case: CodingCase, sandbox: Sandbox) -> Judgement:
    """Runs the verifier on the untouched starter.

    No reply stands for the starter: one that changes nothing is refused before any verifier runs.
    """
    verification = verify(case, Patch(case.starter, "", 0), "", sandbox, None)
    verdict = verification.verdict
    # Either the exit is the bug, or it is how the program ends. The solution tells.
    if verdict.passed and verification.early_exits and (solved := try_solution(case, sandbox).verification):
        verdict = with_early_exit(verdict, verification.early_exits, solved.early_exits)
    return Judgement(verdict, verification=verification)


def try_solution(case: CodingCase, sandbox: Sandbox) -> Judgement:
    """Judges the case's solution.

    `strict` is about models' replies, so a solution that needs a repair still vouches for its case.
    """
    return judge(replace(case, strict=False), Reply(case.solution or ""), sandbox, None)


def baseline_of(case: CodingCase, starter: Judgement, solution: Judgement | None) -> Baseline:
    before = _ran(starter)
    if solution is None or not solution.verdict.passed:
        names = _TestNames(case, None, before.tests, before.tests)
        return Baseline(
            starter=before.tests,
            starter_needs=tuple(needs_shown_by(before.outcome.log, case)),
            generated=generated_names(before.tests, before.tests, names.is_written),
            meant_to_exit=frozenset(before.early_exits),
            build_output=build_output(case, before.written, None),
            tests_from=case.tests_from,
        )
    after = _ran(solution)
    if REST_NOT_RUN in before.outcome.log:
        before = replace(before, tests=_with_the_rest(before.tests, after.tests))
    names = _TestNames(case, solution.patch, before.tests, after.tests)
    generated = generated_names(before.tests, after.tests, names.is_written)
    return Baseline(
        solved=True,
        starter=before.tests,
        solution=after.tests,
        added=added_by_solution(before.tests, after.tests, names.is_new) - generated,
        generated=generated,
        meant_to_exit=frozenset(after.early_exits),
        build_output=build_output(case, before.written, after.written),
        tests_from=case.tests_from,
    )


def _with_the_rest(starter: TestRun | None, solution: TestRun | None) -> TestRun | None:
    """The starter's tests, with those that it did not get to taken as they are under the solution."""
    if starter is None or solution is None or not starter.results:
        return starter
    ran = {result.name for result in starter.results}
    return replace(starter, results=(*starter.results, *(each for each in solution.results if each.name not in ran)))


def _ran(control: Judgement) -> Verification:
    assert control.verification is not None
    return control.verification


def why_the_solution_fails(case: CodingCase, solution: Judgement, sandbox: Sandbox) -> str:
    file, verdict = place(case, "solution.patch"), solution.verdict
    if solution.verification is None:
        return f"{file}: it does not apply; make it again, with `git diff` in starter/"
    if lack := lack_shown_by(case, solution, sandbox):
        return lack
    if verdict.reason is Reason.TIME_LIMIT:
        fix = "raise `timeout` in case.toml, or --timeout"
    elif verdict.reason is Reason.OUT_OF_MEMORY:
        fix = "raise `memory` in case.toml"
    else:
        fix = "fix the verifier, or the solution"
    return f"{file}: it fails ({verdict.reason}), so any right fix may; {fix}"


def lack_shown_by(case: CodingCase, control: Judgement, sandbox: Sandbox) -> str | None:
    if control.verification is None or control.verdict.passed:
        return None
    return what_the_case_lacks(case, needs_shown_by(control.verification.outcome.log, case), sandbox)


def _fault(message: str, control: Judgement) -> CaseFault:
    """The fault of a failed control. Its message gets the log's last lines, and the row's `log_tail` much more."""
    log = control.verdict.log
    end = last_lines(log, 3)
    return CaseFault(f"{message}. The log ends: {end}" if end else message, log=log)


class _TestNames:
    """Tells where a test has its name from: the unpatched case, the solution, or neither."""

    def __init__(
        self, case: CodingCase, patch: Patch | None, starter: TestRun | None, solution: TestRun | None
    ) -> None:
        self._case = with_chosen_tests(case, Patch(case.starter, "", 0))[0]
        added_lines = re.findall(r"(?m)^\+.*", patch.diff if patch else "")
        self._added_words = set(_WORD.findall("\n".join(added_lines)))
        left = _names(starter) - _names(solution)
        self._last_words_of_renamed = {word for name in left for word in _WORD.findall(name)[-1:]}

    def is_written(self, name: str) -> bool:
        return all(word in self._unpatched_words or word in self._added_words for word in _WORD.findall(name))

    def is_new(self, name: str) -> bool:
        """Whether the solution brought this test, which ran under it and not on the starter."""
        words = _WORD.findall(name)
        if not words or words[-1] in self._added_words or words[-1] in self._last_words_of_renamed:
            return True
        return not self._unpatched_words.issuperset(words)

    @cached_property
    def _unpatched_words(self) -> set[str]:
        files = sources_of(self._case, self._case.starter).files
        in_paths = {word for path in files for word in _WORD.findall(path)}
        return in_paths | words_in(file.data for file in files.values() if not file.binary)


def _names(run: TestRun | None) -> set[str]:
    return {result.function or result.name for result in run.results} if run else set()
