"""Puts a model's tests to the sandbox. One is kept if all right patches pass it, twice, and a suspect fails it."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from runner.authoring.roles import FileRole, role_of
from runner.cases.case import CodingCase
from runner.check.demands import untold_demands
from runner.errors import CaseFault
from runner.failures import Reason
from runner.languages.sources import is_source
from runner.models.model import Reply
from runner.sandbox.sandbox import Sandbox
from runner.text import bytes_of, last_lines, one_line
from runner.tighten.wiring import NewTest, ways_to_run, with_command, with_test, with_test_alone
from runner.tree import Tree
from runner.verdict.verdict import Verdict
from runner.verify.judge import Judgement, judge

SOLUTION = "solution.patch"
_MOST_TESTS = 8
_NO_TESTS = ("conftest.py", "__init__.py")
_CANARY = "exit 1"


@dataclass(frozen=True)
class Refused:
    test: NewTest
    why: str
    log: str = ""
    sides_with: str | None = None
    """A suspect that passes this test, which the solution fails."""


def tests_among(tree: Tree, before: Tree) -> Iterator[NewTest]:
    """The new files that hold tests, each with the new data that it names."""
    new = {path: file for path, file in sorted(tree.items()) if path not in before and not file.link}
    new = {path: file for path, file in new.items() if role_of(path) is FileRole.TEST}
    data = {path: file for path, file in new.items() if not is_source(path, file)}
    tests = [path for path in new if path not in data and posixpath.basename(path) not in _NO_TESTS]
    for path in tests[:_MOST_TESTS]:
        named = {name: file for name, file in data.items() if bytes_of(posixpath.basename(name)) in new[path].data}
        yield NewTest(path, {path: new[path], **named})


def rewritten_tests(tree: Tree, before: Tree) -> Iterator[Refused]:
    for path in sorted(tree.keys() & before.keys()):
        if tree[path] != before[path] and role_of(path) is FileRole.TEST:
            yield Refused(NewTest(path, {path: tree[path]}), "that file is there already, and only new ones are taken")


@dataclass(frozen=True)
class Prover:
    case: CodingCase
    sandbox: Sandbox
    solved: Tree
    right: Mapping[str, str]
    """The solution, and the other patches that are known to be right, by name."""
    known_tests: frozenset[str]
    """Those that run under the solution now."""

    def can_run_another_command(self) -> bool:
        """Whether a command that is added to the verifier, and that fails, fails the solution."""
        return not self._try(with_command(self.case, _CANARY), self.right[SOLUTION]).verdict.passed

    def prove(self, test: NewTest, suspects: Mapping[str, str]) -> NewTest | Refused:
        if demand := self._new_demand(test):
            return Refused(test, f"it demands {demand}, which only the solution has and the prompt does not ask for")
        refused = Refused(test, "no way was found to have the verifier run it")
        for way in ways_to_run(test, self.case):
            case = with_test_alone(self.case, way)
            solution = self._try(case, self.right[SOLUTION])
            has_run = solution.tests and not self.known_tests.issuperset(each.name for each in solution.tests.results)
            if not solution.verdict.passed:
                refused = Refused(way, "the solution fails it", _end(solution.verdict))
                if has_run:
                    return replace(refused, sides_with=next(iter(self._passing(case, suspects)), None))
            elif has_run or way.command:
                passing = self._passing(case, suspects)
                if stops := tuple(name for name in suspects if name not in passing):
                    return self._with_the_right_patches(replace(way, stops=stops), case)
                if has_run:
                    return Refused(way, "every suspect passes it")
        return refused

    def _with_the_right_patches(self, test: NewTest, case: CodingCase) -> NewTest | Refused:
        others = [name for name in self.right if name != SOLUTION]
        for name in (SOLUTION, *others, *others):  # The solution has passed once already.
            if not (verdict := self._try(case, self.right[name]).verdict).passed:
                why = "the solution passes it only sometimes" if name == SOLUTION else f"{name}, a right fix, fails it"
                return Refused(test, why, _end(verdict))
        return test

    def _passing(self, case: CodingCase, patches: Mapping[str, str]) -> list[str]:
        return [name for name, patch in patches.items() if self._try(case, patch).verdict.passed]

    def _try(self, case: CodingCase, patch: str) -> Judgement:
        """By the verifier's word alone, since the controls were run without the new test."""
        try:
            return judge(replace(case, strict=False), Reply(patch), self.sandbox, None)
        except CaseFault as fault:
            return Judgement(Verdict(Reason.CHECK_FAILED, str(fault)))

    def _new_demand(self, test: NewTest) -> str | None:
        known = {demand.text for demand in untold_demands(self.case, self.solved)}
        demands = untold_demands(with_test(self.case, test), self.solved)
        return next((f"the {it.kind} `{one_line(it.text, 80)}`" for it in demands if it.text not in known), None)


def _end(verdict: Verdict) -> str:
    return last_lines(verdict.log, 6).replace(" | ", "\n")
