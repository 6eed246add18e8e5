"""All that the gate goes by, whether the verdicts were asked for just now or come from two stored runs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from runner.cases.find import Selection
from runner.decide.rule import DecidingRule, Standing, tally
from runner.decide.suspects import Suspect, as_suspects, followed_up
from runner.decide.terms import Question, Terms
from runner.reports.comparison import Change, Comparison, Exclusion, Pair, compare
from runner.reports.context import ReportContext
from runner.reports.grid import Column
from runner.reports.signals import REFERENCE
from runner.reports.summary import PerAttempt, per_attempt
from runner.reports.thresholds import GateThresholds
from runner.results.read import Run
from runner.results.sources import REPLAY


@dataclass(frozen=True, kw_only=True)
class Findings:
    terms: Terms
    comparison: Comparison
    standing: Standing
    thresholds: GateThresholds
    left_out: Sequence[str]
    """The selected live cases that were not compared."""
    run: Run | None = None
    """Of `scar decide`. None for `scar compare`."""
    resume: str | None = None
    """The command that goes on with that run."""
    fail_under: float | None = None
    selections: Sequence[Selection] = ()
    options: Mapping[str, object] = field(default_factory=dict)
    """The flags that were given, by their names in Python."""

    @property
    def sides(self) -> dict[str, Column]:
        return {"baseline": self.comparison.baseline.column, "candidate": self.comparison.candidate.column}

    @cached_property
    def regressed(self) -> list[Pair]:
        """The cases that regressed, less the accepted ones."""
        return [pair for pair in self.comparison.having(Change.REGRESSED) if pair.case not in self.terms.accept]

    @property
    def not_compared(self) -> dict[str, Exclusion]:
        return dict.fromkeys(self.left_out, Exclusion.NO_VERDICT) | dict(self.comparison.left_out)

    @property
    def enough_tries(self) -> int:
        """How many tries a case needs for a flip to show."""
        return self.thresholds.min_repeats or DecidingRule.repeat

    @cached_property
    def is_face_value(self) -> bool:
        """Whether a drop is taken as it stands, since no verdict flips.

        With too few tries for a flip to show, cases that moved both ways are the sign of one.
        """
        if self.run or any(cell.flips for side in self.sides.values() for cell in side.cells.values()):
            return False
        sides = [side for side in self.sides.values() if not is_scripted(side.model)]
        has_enough = all(side.cells[pair.case].judged >= self.enough_tries for side in sides for pair in self.regressed)
        return has_enough or not self.comparison.having(Change.FIXED, Change.IMPROVED)

    @property
    def has_own_limits(self) -> bool:
        """Whether the user has said which drops `compare` may let through."""
        return not self.run and (self.thresholds.max_drop, self.thresholds.max_regressed) != (None, None)

    @cached_property
    def suspects(self) -> list[Suspect]:
        if self.run:
            return followed_up(self.standing, self.sides["baseline"].run, self.sides["candidate"].run)
        return as_suspects(self.comparison.having(Change.REGRESSED), self.standing, at_face_value=self.is_face_value)

    @property
    def change(self) -> float:
        """The change in the whole, in points."""
        return self.comparison.overall.points

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The interval of the change, in points. It is of the pairs, so it is stretched where tries are in no pair."""
        least, most = (100 * end for end in self.standing.whole.interval)
        return min(least, self.change), max(most, self.change)

    @cached_property
    def per_attempt(self) -> tuple[PerAttempt, PerAttempt]:
        """The baseline's and the candidate's means per attempt, on the cases that are compared."""
        pairs, prices = self.comparison.pairs, self.comparison.context.prices
        old = [row for pair in pairs for row in pair.before.rows if row.passed is not None]
        new = [row for pair in pairs for row in pair.after.rows if row.passed is not None]
        return per_attempt(old, prices), per_attempt(new, prices)


def is_scripted(model: str) -> bool:
    """Whether the model's replies are read from files, so that one try tells all."""
    return model == REFERENCE or model.startswith(REPLAY)


def of_run(
    question: Question, run: Run, context: ReportContext, thresholds: GateThresholds, fail_under: float | None
) -> Findings:
    """The findings of a run of `scar decide`. Each side must have a row."""
    terms = question.terms
    comparison = compare(question.baseline(run), run.of(terms.candidate), context)
    notices = tuple(notice for notice in comparison.notices if notice.rule != "extra-repeats")
    return Findings(
        terms=terms,
        comparison=replace(comparison, notices=notices),
        standing=question.standing(run.rows),
        thresholds=thresholds,
        left_out=terms.left_out,
        run=run,
        fail_under=fail_under,
    )


def of_comparison(
    comparison: Comparison,
    terms: Terms,
    thresholds: GateThresholds,
    selected: Collection[str] = (),
    broken: Collection[str] = (),
) -> Findings:
    """The findings of a comparison.

    Either side's cases count as selected, unless they have left the suite. So do those that fail to load.
    """
    pairs, suite = comparison.pairs, comparison.context.suite
    families = {pair.case: pair.family for pair in pairs}
    rule = replace(terms.rule_on(families), repeat=1, asks_nothing=True)
    old = {pair.case: [row.passed for row in pair.before.rows] for pair in pairs}
    new = {pair.case: [row.passed for row in pair.after.rows] for pair in pairs}
    lacking = {*selected, *comparison.left_out} - families.keys()
    live = [case for case in sorted(lacking) if case in suite or not suite.keys() & {*families, *lacking}]
    left_out = [*live, *sorted(set(broken) - {*live, *families})]
    return Findings(
        terms=terms, comparison=comparison, standing=tally(rule, old, new), thresholds=thresholds, left_out=left_out
    )
