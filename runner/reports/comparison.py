"""A candidate beside a baseline, case by case."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from runner.display.phrases import some
from runner.reports.context import ReportContext
from runner.reports.differences import Difference, differences_between
from runner.reports.flips import Flips
from runner.reports.grid import Cell, Column, cells_of
from runner.reports.notices import Notice, notices_of
from runner.reports.report import ErrorGroup, Part, errors_of, parts_of, same_replies
from runner.reports.signals import REFERENCE
from runner.reports.stats import sign_test
from runner.reports.summary import Score, in_order, score_of
from runner.results.read import Run, independent, originals
from runner.results.row import Row


class Change(StrEnum):
    REGRESSED = "regressed"
    """It passes less often."""
    FIXED = "fixed"
    """It passes every time, and did not."""
    IMPROVED = "improved"
    """It passes more often, but not every time."""
    STILL_FAILING = "still failing"
    STILL_PASSING = "still passing"


class Exclusion(StrEnum):
    """Why a case is not compared."""

    ONLY_BASELINE = "the candidate did not run it"
    ONLY_CANDIDATE = "the baseline did not run it"
    CHANGED = "the case changed"
    NO_HASH = "one run has no hash for it (--by-name compares it anyway)"
    ERRORS = "one run has only errors for it"
    NO_VERDICT = "a side has no verdict on it as it is today"


@dataclass(frozen=True)
class Pair:
    case: str
    before: Cell
    after: Cell

    @property
    def family(self) -> str | None:
        return self.after.family or self.before.family

    @property
    def slice(self) -> str | None:
        return self.after.slice or self.before.slice

    @cached_property
    def change(self) -> Change:
        gain = self.after.passed * self.before.judged - self.before.passed * self.after.judged
        if gain < 0:
            return Change.REGRESSED
        if self.after.failed:
            return Change.IMPROVED if gain else Change.STILL_FAILING
        return Change.FIXED if gain else Change.STILL_PASSING


@dataclass(frozen=True)
class Shift:
    """The scores of the same cases, before and after."""

    before: Score
    after: Score

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> "Shift":
        return cls(score_of(pair.before for pair in pairs), score_of(pair.after for pair in pairs))

    @property
    def points(self) -> float:
        return float(100 * ((self.after.exact or 0) - (self.before.exact or 0)))


@dataclass(frozen=True)
class Relapse:
    """A failure that had been fixed, and is back."""

    case: str
    failed: Row
    fixed: Row
    source: str | None


@dataclass(frozen=True)
class Comparison:
    baseline: Part
    candidate: Part
    pairs: tuple[Pair, ...]
    left_out: Mapping[str, Exclusion]
    overall: Shift
    families: Mapping[str | None, Shift]
    slices: Mapping[str | None, Shift]
    relapses: tuple[Relapse, ...]
    differences: tuple[Difference, ...]
    notices: tuple[Notice, ...]
    errors: tuple[ErrorGroup, ...]
    flips: Flips
    context: ReportContext

    def having(self, *changes: Change) -> list[Pair]:
        return [pair for pair in self.pairs if pair.change in changes]

    @cached_property
    def split(self) -> tuple[int, int]:
        """How many cases got worse, and how many better."""
        return len(self.having(Change.REGRESSED)), len(self.having(Change.FIXED, Change.IMPROVED))

    @cached_property
    def p_value(self) -> float | None:
        """The sign test's p-value. None with nothing to test: no shared case, or the same replies on both sides."""
        return sign_test(*self.split) if self.pairs and self.candidate.paid else None


def compare(baseline: Run, candidate: Run, context: ReportContext, *, by_name: bool = False) -> Comparison:
    """Compares two runs, each one model's, case by case. `by_name` also pairs a case with a hash on one side only."""
    old, new = _columns(baseline, candidate)
    cases = sorted(old.cells.keys() | new.cells.keys())
    left_out = {case: why for case in cases if (why := _why_not(old.cells.get(case), new.cells.get(case), by_name))}
    pairs = tuple(Pair(case, old.cells[case], new.cells[case]) for case in cases if case not in left_out)
    before, after = parts_of((old, new), context)
    notices = [*notices_of((old, new), context), *_notices(old, new, pairs, context)]
    return Comparison(
        baseline=before,
        candidate=after,
        pairs=pairs,
        left_out=left_out,
        overall=Shift.of(pairs),
        families=_shifts(pairs, lambda pair: pair.family),
        slices=_shifts(pairs, lambda pair: pair.slice),
        relapses=tuple(_relapses(old, new, pairs, context)),
        differences=tuple(differences_between(baseline, candidate, {pair.case for pair in pairs})),
        notices=tuple(notices),
        errors=errors_of((old, new)),
        flips=Flips((baseline, candidate), context),
        context=context,
    )


def _columns(baseline: Run, candidate: Run) -> tuple[Column, Column]:
    old, new = (Column(run.models[0], run.models[0], run) for run in (baseline, candidate))
    if old.model != new.model:
        return old, new
    return replace(old, title=f"{old.model} (baseline)"), replace(new, title=f"{new.model} (candidate)")


def _why_not(before: Cell | None, after: Cell | None, by_name: bool) -> Exclusion | None:
    if before is None or after is None:
        return Exclusion.ONLY_BASELINE if before else Exclusion.ONLY_CANDIDATE
    hashes = before.hashes | after.hashes
    if len(hashes - {None}) > 1:
        return Exclusion.CHANGED
    if len(hashes) > 1 and not by_name:
        return Exclusion.NO_HASH
    return None if before.judged and after.judged else Exclusion.ERRORS


def _shifts(pairs: Sequence[Pair], group_of: Callable[[Pair], str | None]) -> dict[str | None, Shift]:
    groups: dict[str | None, list[Pair]] = {}
    for pair in pairs:
        groups.setdefault(group_of(pair), []).append(pair)
    return {name: Shift.of(groups[name]) for name in in_order(groups)}


def _notices(old: Column, new: Column, pairs: Sequence[Pair], context: ReportContext) -> Iterator[Notice]:
    if same_replies(old, new, originals([*context.history, old.run, new.run])):
        yield Notice("same-replies", "Both sides are the same replies, so this says nothing about a change of model.")
    if unlike := [pair.case for pair in pairs if len(_judging_hashes(pair)) > 1]:
        cause = "Judged under another time limit, solution or set of empty folders"
        yield Notice("judged-differently", f"{cause}: {some(unlike)}. `scar rescore` judges a run again, for free.")
    if unhashed := [pair.case for pair in pairs if None in pair.before.hashes | pair.after.hashes]:
        yield Notice(
            "by-name", f"Paired by name alone, with no hash to show that they are unchanged: {some(unhashed)}."
        )


def _judging_hashes(pair: Pair) -> set[str]:
    return {row.judging_hash for row in (*pair.before.rows, *pair.after.rows) if row.judging_hash}


def _relapses(old: Column, new: Column, pairs: Sequence[Pair], context: ReportContext) -> list[Relapse]:
    """Finds the candidate's failures that an earlier run had, and a later one fixed.

    Any model may have had the failure. Only these two can have fixed it: what a third can do is no promise.
    """
    failing = {pair.case: pair.after.hashes for pair in pairs if pair.after.failed}
    if not failing:
        return []
    failed: dict[str, Row] = {}
    found: dict[str, Relapse] = {}
    for run in _runs_before(old.run, new.run, context):
        # Nothing is known to have come before a run whose rows have no times.
        can_fix = run.models[0] in (old.model, new.model) and run.time
        for case, cell in _verdicts_on(failing, run):
            if cell.failed:
                failed[case] = cell.telling
            elif case in failed and failed[case].run != run.id and can_fix:
                found[case] = Relapse(case, failed.pop(case), cell.rows[0], context.case(case).source)
    return [found[case] for case in sorted(found)]


def _verdicts_on(hashes: Mapping[str, set[str | None]], run: Run) -> Iterator[tuple[str, Cell]]:
    """A model's cells in a run for these cases, in these versions."""
    if run.models[0] == REFERENCE:
        return
    for case, cell in cells_of(row for row in run.rows if row.case in hashes).items():
        versions = (cell.hashes | hashes[case]) - {None}
        if cell.judged and len(versions) <= 1:
            yield case, cell


def _runs_before(baseline: Run, candidate: Run, context: ReportContext) -> list[Run]:
    """The baseline, and whatever was asked before the candidate was, oldest first."""
    known = {(run.id, model) for run in context.history for model in run.models}
    named = [run for run in (baseline, candidate) if (run.id, run.models[0]) not in known]
    runs = sorted([*context.history, *named], key=lambda run: (run.time, run.id))
    original, times = originals(runs), {run.id: run.time for run in reversed(runs)}

    def asked(run: Run) -> tuple[str, str]:
        return times.get(original[run.id], run.time), original[run.id]

    earlier = []
    for run in independent(runs):
        if (asked(run), run.models) == (asked(baseline), baseline.models):
            earlier.append(baseline)
        elif asked(run) < asked(candidate):
            earlier.append(run)
    return earlier
