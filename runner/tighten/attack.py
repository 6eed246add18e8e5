"""Attacks one case: gets wrong patches and tests from the model, and finds what follows from those that are proven."""

import hashlib
import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from runner.cases.case import SUSPECTS, CodingCase
from runner.cases.prompt import protection_of
from runner.errors import CaseFault
from runner.failures import Reason
from runner.models.model import Reply
from runner.patch import Patch, read_patch
from runner.results.labels import Finding, Labels
from runner.results.row import Row
from runner.review.keeping import right_patches
from runner.sandbox.sandbox import Sandbox
from runner.text import bytes_of, read_bytes, text_of
from runner.tighten import asking
from runner.tighten.asking import Question
from runner.tighten.proof import Prover, Refused, rewritten_tests, tests_among
from runner.tighten.wiring import NewTest, chooses_tests, signed, with_test
from runner.tree import Tree
from runner.verdict.baseline import Baseline
from runner.verdict.verdict import Verdict
from runner.verify.controls import has_solution, run_controls
from runner.verify.judge import judge


@dataclass(frozen=True)
class Suspect:
    """A patch that passes, and is thought to be wrong."""

    name: str
    """Its place in the case, if a test stops it."""
    diff: str
    author: str
    words: str = ""
    """What its author or its label said of it."""

    @property
    def file_name(self) -> str:
        return posixpath.basename(self.name)


@dataclass(frozen=True)
class RightFix:
    """The model's own fix, from the prompt alone, which the verifier fails."""

    diff: str
    verdict: Verdict
    failed_before: bool


@dataclass(frozen=True)
class Tightening:
    case: CodingCase
    tightened: CodingCase
    wrong_patches: int
    """All that were tried, the suspects among them."""
    suspects: tuple[Suspect, ...]
    kept: tuple[NewTest, ...] = ()
    refused: tuple[Refused, ...] = ()
    stopped: tuple[Suspect, ...] = ()
    turned: tuple[Row, ...] = ()
    """The stored passes that the tightened case fails."""
    right_fix: RightFix | None = None

    @property
    def doubt(self) -> Refused | None:
        """A test by which a suspect is more right than the solution."""
        return next((each for each in self.refused if each.sides_with), None)

    @property
    def still_passing(self) -> list[Suspect]:
        return [suspect for suspect in self.suspects if suspect not in self.stopped]


def solved_tree(case: CodingCase) -> Tree:
    """Raises CaseFault for a case that has no solution to prove tests by."""
    patch = read_patch(case.solution or "", case.starter) if has_solution(case) else None
    if not isinstance(patch, Patch):
        raise CaseFault("it has no solution.patch that applies, so no new test could be proven")
    return patch.tree


def prover_for(case: CodingCase, baseline: Baseline, sandbox: Sandbox) -> Prover:
    names = frozenset(result.name for result in baseline.solution.results) if baseline.solution else frozenset()
    return Prover(replace(case, tests_from=baseline.tests_from), sandbox, solved_tree(case), right_patches(case), names)


def require_room_for_a_test(case: CodingCase, baseline: Baseline, sandbox: Sandbox) -> None:
    """Raises CaseFault if the verifier cannot take a new test."""
    prover = prover_for(case, baseline, sandbox)
    if not prover.known_tests:
        raise CaseFault(f"{case.verifier.name} runs no test runner that scar records, so it cannot take a new test")
    if not (chooses_tests(case) or prover.can_run_another_command()):
        raise CaseFault(f"{case.verifier.name} passes whatever runs after it, so it cannot take a new test")


@dataclass(frozen=True)
class Attacker:
    prover: Prover
    baseline: Baseline
    passes: Sequence[Row]
    """The case's stored ones."""
    labels: Labels
    model: str
    ask: Callable[[Question], Reply]
    say: Callable[[str], None]

    @property
    def _case(self) -> CodingCase:
        return self.prover.case

    def attack(self, tries: int) -> Tightening:
        """Raises a Fault if the model or the sandbox fails."""
        case, right = self._case, {**self.prover.right, **self._labelled_right()}
        own_fix = self._normal(self.ask(asking.for_a_right_fix(case)).text)
        wrong = self._wrong_patches(tries, {self._normal(patch) for patch in right.values()})
        suspects = tuple(suspect for suspect, passed in wrong.items() if passed)
        found, baseline = Tightening(case, case, len(wrong), suspects), self.baseline
        if suspects:
            found, baseline = self._with_tests(found, replace(self.prover, right=right))
        return replace(found, right_fix=self._if_it_fails(own_fix, found, baseline))

    def _wrong_patches(self, tries: int, right: set[str]) -> dict[Suspect, bool]:
        """Each different wrong patch, with whether it passes. Those that are known already come first.

        One that does not compile is no attack, and is left out.
        """
        judged: dict[str, tuple[Suspect, bool]] = {}

        def passes(patch: str, author: str, words: str, name: str | None = None) -> bool:
            diff = self._normal(patch)
            if diff and diff not in right and diff not in judged:
                name = name or f"known-bad/tightened-{hashlib.sha256(bytes_of(diff)).hexdigest()[:8]}.patch"
                verdict = self._verdict(self._case, diff, self.baseline)
                if verdict.reason is not Reason.SYNTAX_ERROR:
                    judged[diff] = Suspect(name, diff, author, words), verdict.passed
            return diff in right or (diff in judged and judged[diff][1])

        for name, patch in self._case.known_bad.items():
            passes(patch, "the case", "", name)
        for path in sorted((self._case.path / SUSPECTS).glob("*.patch")):
            passes(text_of(read_bytes(path)), "an earlier attack", "", f"known-bad/{path.name}")
        for row in self.passes:
            if label := self.labels.wrong_pass(row):
                passes(row.patch or "", row.model, label.note or "")
        judged = {diff: each for diff, each in judged.items() if each[1]}  # Those that fail are no new attack.
        earlier: list[tuple[str, bool]] = []
        for _ in range(tries):
            reply = self.ask(asking.for_a_wrong_fix(self._case, earlier))
            earlier.append((reply.text, passes(reply.text, self.model, reply.last_words or "")))
        return dict(judged.values())

    def _with_tests(self, found: Tightening, prover: Prover) -> tuple[Tightening, Baseline]:
        question = asking.for_tests(self._case, prover.solved, {each.diff: each.words for each in found.suspects})
        answer = read_patch(self.ask(question).text, question.case.starter)
        diffs = {suspect.name: suspect.diff for suspect in found.suspects}
        before = question.case.starter
        tree = answer.tree if isinstance(answer, Patch) else before
        results: list[NewTest | Refused] = [*rewritten_tests(tree, before)]
        for test in tests_among(tree, before):
            self.say(f"Proving {test.path}…")
            results.append(prover.prove(test, diffs))
        kept = tuple(signed(each, self.model) for each in results if isinstance(each, NewTest))
        found = replace(found, refused=tuple(each for each in results if isinstance(each, Refused)))
        return self._tightened(found, kept) if kept else (found, self.baseline)

    def _tightened(self, found: Tightening, kept: tuple[NewTest, ...]) -> tuple[Tightening, Baseline]:
        """Judges the suspects and the stored passes with all the tests in place, as a run would."""
        self.say("Trying the tightened case…")
        diffs = {suspect.diff for suspect in found.suspects}
        tightened = reduce(with_test, kept, self._case)
        try:
            baseline = run_controls(tightened, self.prover.sandbox)
        except CaseFault as fault:
            together = (Refused(test, "the solution fails the new tests together", str(fault)) for test in kept)
            return replace(found, refused=(*found.refused, *together)), self.baseline
        failing = self._failing(tightened, baseline, {*diffs, *(row.patch or "" for row in self.passes)})
        failing -= self._failing(self._case, self.baseline, failing - diffs)
        stopped = tuple(suspect for suspect in found.suspects if suspect.diff in failing)
        if not stopped:
            idle = (Refused(test, "no suspect fails it once it is judged as in a run") for test in kept)
            return replace(found, refused=(*found.refused, *idle)), self.baseline
        turned = tuple(row for row in self.passes if row.patch in failing)
        return replace(found, tightened=tightened, kept=kept, stopped=stopped, turned=turned), baseline

    def _if_it_fails(self, diff: str, found: Tightening, baseline: Baseline) -> RightFix | None:
        if not diff or (verdict := self._verdict(found.tightened, diff, baseline)).passed:
            return None
        failed_before = not found.kept or not self._verdict(self._case, diff, self.baseline).passed
        return RightFix(diff, verdict, failed_before)

    def _labelled_right(self) -> Mapping[str, str]:
        rows = (
            row for row in self.passes if (label := self.labels.standing(row)) and label.label is Finding.MODEL_RIGHT
        )
        attempts = {row.patch: row.attempt for row in rows if row.patch and self._normal(row.patch)}
        return {f"attempt {attempt}": patch for patch, attempt in attempts.items()}

    def _failing(self, case: CodingCase, baseline: Baseline, patches: Iterable[str]) -> set[str]:
        return {patch for patch in sorted(patches) if not self._verdict(case, patch, baseline).passed}

    def _verdict(self, case: CodingCase, patch: str, baseline: Baseline) -> Verdict:
        return judge(replace(case, strict=False), Reply(patch), self.prover.sandbox, baseline).verdict

    def _normal(self, text: str) -> str:
        """The diff that the verifier would get. Empty if there is none."""
        protection = replace(protection_of(self._case), build_output=self.baseline.build_output)
        patch = read_patch(text, self._case.starter, protection=protection)
        return patch.diff if isinstance(patch, Patch) else ""
