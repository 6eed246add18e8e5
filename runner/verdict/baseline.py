"""Holds a patch's tests to those of the case's controls: a test that did not run is no pass."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from runner.cases.case import TestsFrom
from runner.failures import Reason
from runner.languages.test_results import UNNAMED, TestResult, TestRun, TestStatus
from runner.text import counted, one_line
from runner.verdict.needs import Need
from runner.verdict.rules import with_note
from runner.verdict.verdict import Verdict

_MOST_IN_A_NOTE = 5
_BEST_LAST = (TestStatus.SKIPPED, TestStatus.FAILED, TestStatus.PASSED)


@dataclass(frozen=True)
class Mistake:
    """How the culprit of an original task fares."""

    passes: frozenset[str]
    """The tests of the task: the starter does not pass them."""
    fails: frozenset[str]
    """The tests of the fix."""

    def is_repeated_in(self, run: TestRun | None) -> bool:
        results = _Results.of(run)
        does_the_task = self.passes.issubset(results.having(TestStatus.PASSED))
        return does_the_task and not self.fails.isdisjoint(results.having(TestStatus.FAILED))


@dataclass(frozen=True)
class Baseline:
    """What a case's controls showed. With no arguments: that they were skipped."""

    solved: bool = False
    """The case has a solution, and it passed."""
    starter: TestRun | None = None
    solution: TestRun | None = None
    added: frozenset[str] = frozenset()
    """The tests that the solution itself adds or renames."""
    starter_needs: tuple[Need, ...] = ()
    """What the starter's log said was missing."""
    generated: frozenset[str] = frozenset()
    """The tests whose names are made as they run, perhaps from the time or at random, and so may never come again."""
    meant_to_exit: frozenset[str] = frozenset()
    """The verifier's programs that starter code ends under the solution too, or with no solution, on the starter."""
    build_output: frozenset[str] = frozenset()
    """The files and folders that the verifier makes in the starter."""
    tests_from: TestsFrom = TestsFrom.SOLUTION
    mistake: Mistake | None = None


@dataclass(frozen=True)
class TestFindings:
    """The fields of a row that are about tests."""

    failed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    bug_fixed: bool | None = None


@dataclass(frozen=True)
class _Results:
    by_name: Mapping[str, TestResult] = field(default_factory=dict)
    group_sizes: Counter[str | None] = field(default_factory=Counter)
    """For each function, how many of its subtests or sets of parameters ran."""

    @classmethod
    def of(cls, run: TestRun | None) -> "_Results":
        """Indexes a run's results.

        Of several results under one name the best stands: a verifier may retry a test, or run it on broken code.
        """
        by_name: dict[str, TestResult] = {}
        for result in run.results if run else ():
            best = by_name.setdefault(result.name, result)
            if _BEST_LAST.index(result.status) > _BEST_LAST.index(best.status):
                by_name[result.name] = result
        ran = (result for result in by_name.values() if result.status is not TestStatus.SKIPPED)
        return cls(by_name, Counter(result.function for result in ran))

    def status(self, name: str) -> TestStatus | None:
        result = self.by_name.get(name)
        return result.status if result else None

    @cached_property
    def skips_by_function(self) -> defaultdict[str | None, list[str]]:
        skips = defaultdict(list)
        for name in self.having(TestStatus.SKIPPED):
            skips[self.by_name[name].function].append(name)
        return skips

    def having(self, *statuses: TestStatus) -> list[str]:
        return [name for name, result in self.by_name.items() if result.status in statuses]


def added_by_solution(
    starter: TestRun | None, solution: TestRun | None, is_new: Callable[[str], bool]
) -> frozenset[str]:
    """The names of the tests that the solution adds or renames.

    A starter that does not build runs no test at all, so `is_new` must say which names the solution brought.
    """
    on_starter = _Results.of(starter).by_name
    unseen = [result for result in _Results.of(solution).by_name.values() if result.name not in on_starter]
    return frozenset(result.name for result in unseen if is_new(result.function or result.name))


def generated_names(
    starter: TestRun | None, solution: TestRun | None, is_written: Callable[[str], bool]
) -> frozenset[str]:
    """The names of the tests that are made as they run.

    `is_written` says whether the case's files spell a name out. With no solution, pass the starter's run twice.
    """
    on_starter, on_solution = _Results.of(starter).by_name.keys(), _Results.of(solution).by_name.keys()
    generated = {name for name in on_solution if not is_written(name) and not name.startswith(UNNAMED)}
    replaced = [name for name in on_starter - on_solution if not is_written(name)]
    solution_adds_some = len(generated - on_starter) > len(replaced)
    return frozenset(generated & on_starter if solution_adds_some else generated)


def mistake_in(culprit: TestRun | None, baseline: Baseline) -> Mistake | None:
    """None unless the tests tell the culprit both from the starter and from a right patch."""
    results = _Results.of(culprit)
    passes, fails = (set(results.having(status)) for status in (TestStatus.PASSED, TestStatus.FAILED))
    passes -= {*_Results.of(baseline.starter).having(TestStatus.PASSED), *baseline.generated, *baseline.added}
    if baseline.solved:
        required = set(_Results.of(baseline.solution).having(TestStatus.PASSED))
        passes, fails = passes & required, fails & required
    return Mistake(frozenset(passes), frozenset(fails)) if passes and fails else None


def finds_no_test(baseline: Baseline, run: TestRun | None) -> bool:
    """Whether the runner finds no test, here or on the starter, and no solution shows that the case is not at fault."""
    on_starter = baseline.starter is not None and baseline.starter.found_none
    return not baseline.solved and on_starter and run is not None and run.found_none


def hold_to(baseline: Baseline, verdict: Verdict, run: TestRun | None) -> tuple[Verdict, TestFindings]:
    """Holds the tests to the baseline. The verifier's verdict stands, unless it is a pass that they do not bear out."""
    tests = _Comparison(baseline, run)
    if not verdict.passed:
        # After a failure, tests may be missing only because the runner stopped there.
        return verdict, tests.findings(tests.skipped)
    if tests.none_ran:
        return _failed(verdict, Reason.EARLY_EXIT, "the verifier exited 0, but none of its tests ran"), TestFindings()
    if tests.must_pass_but_failed:
        note = f"the verifier exited 0, but {_named(tests.must_pass_but_failed)} failed"
        return _failed(verdict, Reason.CHECK_FAILED, note), tests.findings(tests.skipped)
    if not_run := [*tests.skipped, *tests.gone]:
        note = f"the verifier exited 0, but {_named(not_run)} did not run"
        return _failed(verdict, Reason.TESTS_SKIPPED, note), tests.findings(not_run)
    return verdict, TestFindings(bug_fixed=tests.bug_tests_pass)


class _Comparison:
    def __init__(self, baseline: Baseline, run: TestRun | None) -> None:
        self._baseline, self._run = baseline, run
        self._patched, self._starter = _Results.of(run), _Results.of(baseline.starter)
        self._control = _Results.of(baseline.solution) if baseline.solved else self._starter
        must_pass = self._control.having(TestStatus.PASSED)
        # With no solution, nothing shows that a test which the starter fails can pass. It has to run all the same.
        self._must_run = must_pass if baseline.solved else self._control.having(TestStatus.PASSED, TestStatus.FAILED)

        status = self._patched.status
        self.must_pass_but_failed = [name for name in must_pass if status(name) is TestStatus.FAILED]
        self.skipped = [name for name in self._must_run if status(name) is TestStatus.SKIPPED]
        self.skipped += self._skipped_under_new_names()
        self.gone = [name for name in self._must_run if status(name) is None and not self._may_be_absent(name)]

    @property
    def none_ran(self) -> bool:
        if self._patched.by_name:
            return False
        if self.gone:
            return True
        if self._run is not None and self._run.found_none:
            return False
        if self._baseline.solved:
            return bool(self._must_run)
        starter = self._baseline.starter
        return self._run is not None if starter is None else not starter.found_none

    @property
    def bug_tests_pass(self) -> bool | None:
        """Whether the tests that show the bug now pass. They are those that the starter fails, or cannot even run."""
        wanted = [name for name in self._must_run if name not in self._baseline.added]
        failing = [name for name in wanted if self._starter.status(name) is TestStatus.FAILED]
        not_passing = [name for name in wanted if self._starter.status(name) is not TestStatus.PASSED]
        statuses = {self._patched.status(name) for name in failing or not_passing}
        if TestStatus.FAILED in statuses:
            return False
        return True if statuses == {TestStatus.PASSED} else None

    def findings(self, not_run: Sequence[str]) -> TestFindings:
        """What the tests show of an attempt that failed."""
        failed = [name for name in self._patched.having(TestStatus.FAILED) if not self._fails_under_solution(name)]
        broken = [name for name in failed if self._starter.status(name) is TestStatus.PASSED]
        bug_fixed = self.bug_tests_pass
        if bug_fixed and not broken:
            bug_fixed = None  # What failed may be another check of the same bug.
        return TestFindings(tuple(failed), tuple(broken), tuple(not_run), bug_fixed)

    def _skipped_under_new_names(self) -> list[str]:
        """The new subtests and sets of parameters that are skipped, where a test skips more than under the control."""
        wanted = {self._control.by_name[name].function for name in self._must_run} - {None}
        before, now = self._control.skips_by_function, self._patched.skips_by_function
        more = [names for function, names in now.items() if function in wanted and len(names) > len(before[function])]
        return [name for names in more for name in names if name not in self._control.by_name]

    def _fails_under_solution(self, name: str) -> bool:
        return self._baseline.solved and self._control.status(name) is TestStatus.FAILED

    @cached_property
    def _generated_tests_were_replaced(self) -> bool:
        """Whether as many tests ran under new names as are absent under generated ones, with no more skips."""
        generated = self._baseline.generated.intersection(self._must_run)
        absent = generated - self._patched.by_name.keys()
        new = self._patched.by_name.keys() - self._control.by_name.keys()
        skipped = new.intersection(self._patched.having(TestStatus.SKIPPED))
        skips_no_more = len(skipped) <= len(self._baseline.generated) - len(generated)
        return skips_no_more and len(new - skipped) >= len(absent)

    def _may_be_absent(self, name: str) -> bool:
        """Whether a test of the control's need not have run under this name.

        Parameters may come from the code under test, or be random. Then it is enough that as many ran.
        """
        if name in self._baseline.added:
            return True
        function = self._control.by_name[name].function
        if (function or name) in self._baseline.generated:
            return self._generated_tests_were_replaced
        is_stable = self._baseline.solved and name in self._starter.by_name and name not in self._baseline.generated
        if function is None or is_stable:
            return False
        enough = self._starter.group_sizes[function] or self._control.group_sizes[function]
        return self._patched.group_sizes[function] >= enough


def _failed(verdict: Verdict, reason: Reason, note: str) -> Verdict:
    return replace(verdict, reason=reason, log=with_note(verdict.log, note))


def _named(names: Sequence[str]) -> str:
    more = ", …" if len(names) > _MOST_IN_A_NOTE else ""
    listed = ", ".join(one_line(name, 120) for name in names[:_MOST_IN_A_NOTE])
    return f"{counted(len(names), 'test')} ({listed}{more})"
