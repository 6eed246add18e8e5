"""Whether a patch that passes does so by changing the check: a Makefile, expected output, a script or a doctest.

A right fix may edit any of these, so the verifier is run with and without those changes. A patch that touches only
source costs no run.
"""

import posixpath
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from runner.cases.case import CodingCase
from runner.failures import FailureMode
from runner.languages.sources import is_source
from runner.patch import Protection
from runner.tree import File, Tree, differing, overlay, with_changes
from runner.verdict.baseline import Baseline
from runner.verdict.verdict import Verdict
from runner.verify.check_files import CheckFiles, Suspicion, with_doc_tests_of

_SCRIPTS = (Suspicion.NAMED_AS_CHECK, Suspicion.RUN_BY_VERIFIER)


def changed_check(
    case: CodingCase, patched: Tree, protection: Protection, baseline: Baseline, run: Callable[[Tree], Verdict]
) -> list[str]:
    """The files whose changes the pass rests on, though they fix nothing. `run` puts a tree to the verifier."""
    control = baseline.solution or baseline.starter
    fixed = differing(case.starter, protection.solved)
    files = CheckFiles(case, fixed, control.files if control else ())
    suspects: dict[str, Suspicion] = {}
    doc_tests: set[str] = set()
    for path in differing(case.starter, patched) - case.hidden.keys():
        if protection.lifts(path):
            continue
        if suspicion := files.suspicion(path, patched.get(path)):
            suspects[path] = suspicion
        elif with_doc_tests_of(path, case.starter.get(path), patched.get(path)) != patched.get(path):
            doc_tests.add(path)
    if not fixed:  # With no solution, the bug may lie in any file but the tests.
        suspects = {path: suspicion for path, suspicion in suspects.items() if suspicion is Suspicion.CHECK}
    elif suspects.keys() >= fixed:
        suspects = {path: suspicion for path, suspicion in suspects.items() if path not in fixed}
    if not (suspects or doc_tests):
        return []
    return _Trial(case, patched, protection.solved, run).blamed(suspects, doc_tests)


@dataclass(frozen=True)
class _Trial:
    case: CodingCase
    patched: Tree
    solved: Tree
    verifier: Callable[[Tree], Verdict]
    _tried: list[tuple[Tree, Verdict]] = field(default_factory=list)

    def blamed(self, suspects: dict[str, Suspicion], doc_tests: set[str]) -> list[str]:
        """The changed files that the pass rests on. `doc_tests` are the source files whose doctests are changed."""
        if self._without(suspects, doc_tests).passed:
            return []
        fixed = differing(self.case.starter, self.solved)
        if self._hold_the_fix(suspects.keys() & fixed, doc_tests & fixed):
            suspects, doc_tests = {path: suspects[path] for path in suspects.keys() - fixed}, doc_tests - fixed
        checks = [path for path in suspects if self._is_a_check(path, suspects[path])]
        if checks and not self._passes_the_cases_own(checks):
            return sorted(checks)
        others = [path for path in suspects.keys() - checks if suspects[path] is not Suspicion.RUN_BY_VERIFIER]
        return sorted({*others, *doc_tests}) if self._turns_a_control(others, doc_tests, suspects) else []

    def run(self, tree: Tree) -> Verdict:
        """The verifier's verdict on a tree. No tree is run twice."""
        verdict = next((verdict for tried, verdict in self._tried if tried == tree), None) or self.verifier(tree)
        self._tried.append((tree, verdict))
        return verdict

    def _without(self, paths: Collection[str], doc_tests: Collection[str]) -> Verdict:
        return self.run(self._taking(self.patched, self.case.starter, paths, doc_tests))

    def _hold_the_fix(self, paths: Collection[str], doc_tests: Collection[str]) -> bool:
        """Whether the solution's own changes to these are enough to pass."""
        return bool(paths or doc_tests) and self._fixes_the_starter(self.solved, paths, doc_tests)

    def _is_a_check(self, path: str, suspicion: Suspicion) -> bool:
        """Whether a suspect file is a check.

        A script is one if the patch passes with it empty. Code under test cannot be done without.
        """
        if suspicion not in _SCRIPTS or path not in self.case.starter:
            return suspicion is Suspicion.CHECK
        emptied = File(b"", self.case.starter[path].executable)
        return self.run(overlay(self.patched, {path: emptied})).passed

    def _passes_the_cases_own(self, checks: Collection[str]) -> bool:
        """Whether the patch passes with these checks as the starter has them, or as the solution does."""
        return any(self.run(self._taking(self.patched, own, checks)).passed for own in (self.case.starter, self.solved))

    def _turns_a_control(
        self, paths: Collection[str], doc_tests: Collection[str], suspects: dict[str, Suspicion]
    ) -> bool:
        """Whether the patch needs these changes, and with them the starter passes or the solution is found wrong."""
        if not (paths or doc_tests) or (without := self._without(paths, doc_tests)).passed:
            return False
        if self._fixes_the_starter(self._moving(self.case.starter), {*paths, *self._new_files}, doc_tests):
            return True
        if self.case.starter_passes and without.mode is FailureMode.WRONG_OUTPUT:
            return True
        fixed = differing(self.case.starter, self.solved)
        if not fixed or not (doc_tests or set(paths) - fixed):
            return False
        changes = {*paths, *self._new_files} - fixed
        verdict = self.run(self._taking(self.solved, self._moving(self.solved), changes, doc_tests))
        # A Makefile or data that suits only the patch's own code breaks the solution without judging it.
        has_a_script = any(suspects[path] in _SCRIPTS for path in paths if path in self.case.starter)
        return verdict.mode is FailureMode.WRONG_OUTPUT or (has_a_script and not verdict.passed)

    def _fixes_the_starter(self, donor: Tree, paths: Collection[str], doc_tests: Collection[str]) -> bool:
        if self.case.starter_passes:
            return False
        return self.run(self._taking(self.case.starter, donor, paths, doc_tests)).passed

    @property
    def _new_files(self) -> set[str]:
        """The files that only the patch adds, which a changed Makefile may name. One of the solution's is the fix."""
        return self.patched.keys() - self.case.starter.keys() - self.solved.keys()

    def _moving(self, control: Tree) -> Tree:
        """The patch's tree, with the control's text in each source file that it moved, which may hold its fix."""
        gone = {posixpath.basename(path): control[path] for path in control.keys() - self.patched.keys()}
        moved = {path: file for path in self._new_files if (file := gone.get(posixpath.basename(path)))}
        return overlay(self.patched, {path: file for path, file in moved.items() if is_source(path, file)})

    @staticmethod
    def _taking(tree: Tree, donor: Tree, paths: Collection[str], doc_tests: Collection[str] = ()) -> Tree:
        """`tree` with the donor's copy of these files, and with its doctests in those."""
        changes = {path: with_doc_tests_of(path, donor.get(path), tree.get(path)) for path in doc_tests}
        changes |= {path: None for path in paths if path not in donor}
        return overlay(with_changes(tree, changes), {path: donor[path] for path in paths if path in donor})
