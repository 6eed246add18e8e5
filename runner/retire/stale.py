"""Which cases need a look, why, and what to do about each. docs/reference/retiring.md states the rules."""

import datetime
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from runner.cases.case import Case, ContractCase, Slice
from runner.declared import Count, Whole
from runner.display.phrases import some
from runner.hints import hint
from runner.reports.context import ReportContext
from runner.reports.flips import Flips
from runner.reports.signals import REFERENCE
from runner.results.labels import Finding, Label, subject_of
from runner.results.row import Row
from runner.retire.stale_evidence import Evidence, ModelScore, scores
from runner.settings_file import SettingsTable, keys_of
from runner.text import counted, one_line


class Action(StrEnum):
    """What to do about a case, in the order of the listing."""

    RETIRE = "retire"
    RERUN = "rerun"
    MEND = "mend"


@dataclass(frozen=True)
class StaleThresholds:
    """`[stale]` in scar.toml."""

    models: Count = 3
    min_attempts: Count = 1
    min_failures: Count = 2
    max_age_days: Whole = 365

    @classmethod
    def read(cls, settings: SettingsTable) -> "StaleThresholds":
        return cls(**settings.table("stale").only(*keys_of(cls)).given(cls))


@dataclass(frozen=True)
class RuleMatch:
    """What a rule found."""

    evidence: str
    command: str
    """The words after `scar` of what to run next."""
    attempts: Sequence[Row] = ()
    conclusive: bool = False
    """Ground enough to retire the case with nobody looking. Age is not: an old case may still catch new models."""


@dataclass(frozen=True)
class Sign:
    rule: str
    action: Action
    evidence: str
    advice: str
    command: str
    attempts: tuple[str, ...]


@dataclass(frozen=True)
class StaleCase:
    case: Case
    signs: tuple[Sign, ...]
    """The one that decides comes first."""
    scores: tuple[ModelScore, ...]
    safe: bool
    """To retire with nobody looking."""

    @property
    def action(self) -> Action:
        return self.signs[0].action

    @property
    def why(self) -> str:
        return "; ".join(f"{sign.rule}: {sign.evidence}" for sign in self.signs)


@dataclass(frozen=True)
class _Subject:
    """All that a rule may look at."""

    case: Case
    attempts: dict[str, list[Row]]
    evidence: Evidence
    flips: Flips
    context: ReportContext
    limits: StaleThresholds
    today: datetime.date
    committed: datetime.date | None

    @property
    def joined(self) -> datetime.date | None:
        """The first sign of the case in the suite. It cannot have joined before its incident's `date`."""
        signs = [date for date in (self.case.added, self.committed, self.evidence.first_judged(self.case)) if date]
        return max(min(signs), self.case.date or datetime.date.min) if signs else None

    @property
    def recent(self) -> list[ModelScore]:
        """The scores of those of the last models that have a verdict on the case."""
        return [score for score in scores(self.attempts) if score.model in self.evidence.models[: self.limits.models]]


def _solved(it: _Subject) -> RuleMatch | None:
    perfect = [score for score in it.recent if score.passed == score.judged >= it.limits.min_attempts]
    if len(perfect) < it.limits.models:
        return None
    last = "model" if len(perfect) == 1 else f"{len(perfect)} models"
    evidence = f"passed by every attempt of the last {last} ({some(map(str, perfect))})"
    rows = [row for score in perfect for row in it.attempts[score.model]]
    # Among the models of one run, it is chance which answered last.
    runs = {it.evidence.last_run[score.model] for score in perfect}
    peers = [s for s in scores(it.attempts) if s.passed < s.judged and it.evidence.last_run[s.model] in runs]
    if peers:
        evidence += f"; but others of the same run failed it ({some(map(str, peers))})"
    return RuleMatch(
        evidence,
        hint("retire", it.case.name, options=("--why", f"solved by the last {last}")),
        rows,
        conclusive=not peers,
    )


def _old(it: _Subject) -> RuleMatch | None:
    most = it.limits.max_age_days
    joined = it.joined
    if not most or joined is None:
        return None
    age = (it.today - joined).days
    still_catches_a_model = any(score.passed < score.judged for score in it.recent)
    if age <= most or still_catches_a_model:
        return None
    evidence = f"in the suite since {joined}, {counted(age, 'day')} ago (the limit is {most:,})"
    return RuleMatch(evidence, hint("retire", it.case.name, options=("--why", f"older than {counted(most, 'day')}")))


def _never_passed(it: _Subject) -> RuleMatch | None:
    rows = [row for its in it.attempts.values() for row in its]
    if len(rows) < it.limits.min_failures or any(one.passed for row in rows for one in row.tries):
        return None
    evidence = f"no pass in {counted(len(rows), 'attempt')} ({some(map(str, scores(it.attempts)))})"
    solution = [row.passed for row in it.evidence.current(it.case) if row.model == REFERENCE]
    if solution:
        evidence += "; its own solution " + ("passes" if solution[-1] else "fails too")
    return RuleMatch(evidence, hint("show" if solution and solution[-1] else "check", it.case.name), rows)


def _flaky(it: _Subject) -> RuleMatch | None:
    rows = it.flips.flaky(it.evidence.current(it.case))
    if not rows:
        return None
    failed = next(row for row in reversed(rows) if not row.passed)
    passes = [row for row in rows if row.passed]
    passed = next((row for row in passes if subject_of(row) == subject_of(failed)), passes[0])
    what = "reply" if failed.patch is None else "patch"
    evidence = f"the same {what} passed in attempt {passed.attempt}, and failed in {failed.attempt} ({failed.outcome})"
    return RuleMatch(evidence, hint("show", failed.attempt), rows)


def _labelled(finding: Finding, it: _Subject) -> RuleMatch | None:
    """Matches today's failures that are labelled with this finding. `case-unclear` lapses once the question changes."""
    same_question = {row.case_hash for row in it.evidence.judged(it.case) if row.input_hash == it.case.input_hash}
    tries = (one for row in it.evidence.current(it.case) for one in row.tries)
    found: list[tuple[Label, Row]] = []
    for row in {subject_of(one): one for one in tries if one.passed is False}.values():
        label = it.context.labels.standing(row)
        if label and label.label is finding:
            reworded = label.case_hash not in {None, it.case.hash, *same_question}
            found += [] if finding is Finding.CASE_UNCLEAR and reworded else [(label, row)]
    if not found:
        return None
    return _of_labels(found, "failure", "failures")


def _too_lax(it: _Subject) -> RuleMatch | None:
    """Matches the patches that are labelled wrong and that today's verifier passes."""
    tries = (one for row in it.evidence.current(it.case) for one in row.tries)
    passes = {subject_of(one): one for one in tries if one.passed}.values()
    found = [(label, row) for row in passes if (label := it.context.labels.wrong_pass(row))]
    return _of_labels(found, "pass", "passes") if found else None


def _of_labels(found: Sequence[tuple[Label, Row]], noun: str, plural: str) -> RuleMatch:
    label, row = max(found, key=lambda pair: pair[0].time)
    authors = some(sorted({label.author for label, _ in found}))
    note = f': "{one_line(label.note, 200)}"' if label.note.strip() else ""
    finding = label.label if label.label is Finding.MODEL_WRONG else "so"
    evidence = f"{counted(len(found), noun, plural)} labelled {finding} by {authors}{note}"
    return RuleMatch(evidence, hint("show", row.attempt), [row for _, row in found])


def _schema_changed(it: _Subject) -> RuleMatch | None:
    case = it.case
    if not isinstance(case, ContractCase) or case.schema is None:
        return None
    judged = it.evidence.judged(case)
    rows = [row for row in judged if it.evidence.model_of(row) != REFERENCE] or judged
    if not rows or any(row.schema_hash == case.schema.hash or row.case_hash == case.hash for row in rows):
        return None
    last = rows[-1]
    if last.schema_hash is None and last.input_hash is None:  # Another tool's row, which does not say.
        return None
    schema = f"the schema {case.schema.name}" if case.schema.name else "its schema"
    evidence = f"{schema} has changed since its last run, {last.run}"
    if last.reply is not None and last.input_hash == case.input_hash:
        return RuleMatch(evidence, hint("rescore", last.run), [last])
    return RuleMatch(evidence, hint("run", case.name, options=("-m", last.model)), [last])


@dataclass(frozen=True)
class Rule:
    name: str
    action: Action
    find: Callable[[_Subject], RuleMatch | None]
    advice: str


RULES = (
    Rule("flaky-verifier", Action.MEND, _flaky, "read the log, and take the clock or the chance out of the verifier"),
    Rule("wrong-pass", Action.MEND, _too_lax, "make the verifier fail that answer, then rescore"),
    Rule(
        Finding.VERIFIER_TOO_STRICT.value,
        Action.MEND,
        partial(_labelled, Finding.VERIFIER_TOO_STRICT),
        "make the verifier accept that answer, then rescore",
    ),
    Rule(
        Finding.CASE_UNCLEAR.value,
        Action.MEND,
        partial(_labelled, Finding.CASE_UNCLEAR),
        "say in the prompt what the verifier wants, then run it again",
    ),
    Rule("never-passed", Action.MEND, _never_passed, "suspect the case: can it be solved from its prompt?"),
    Rule("schema-changed", Action.RERUN, _schema_changed, "judge it by today's schema"),
    Rule("solved", Action.RETIRE, _solved, "it no longer tells the latest models apart"),
    Rule("old", Action.RETIRE, _old, 'if its incident still matters, keep it with slice = "frozen"'),
)
"""The first that applies decides: passes under a faulty verifier are no ground to retire a case."""


class Staleness:
    """Finds the stale cases, in the light of `context.history`."""

    def __init__(
        self,
        context: ReportContext,
        limits: StaleThresholds,
        today: datetime.date,
        committed: Mapping[str, datetime.date] = {},
    ) -> None:
        """`committed` is when git first had each case."""
        self._committed = committed
        self._context, self._limits, self._today = context, limits, today
        self._evidence = Evidence(context.history)
        self._flips = Flips((), context)

    @property
    def last_models(self) -> list[str]:
        return self._evidence.models[: self._limits.models]

    def has_evidence(self, case: Case) -> bool:
        return bool(self._evidence.attempts(case))

    def items(self, cases: Iterable[Case]) -> list[StaleCase]:
        """The stale ones among these cases, with those to retire first."""
        found = filter(None, map(self.item, cases))
        return sorted(found, key=lambda item: (list(Action).index(item.action), not item.safe, item.case.name))

    def item(self, case: Case) -> StaleCase | None:
        attempts = self._evidence.attempts(case)
        subject = _Subject(
            case,
            attempts,
            self._evidence,
            self._flips,
            self._context,
            self._limits,
            self._today,
            self._committed.get(case.name),
        )
        rules = (rule for rule in RULES if rule.action is not Action.RETIRE or case.slice is not Slice.FROZEN)
        found = [(rule, seen) for rule in rules if (seen := rule.find(subject))]
        if not found:
            return None
        safe = found[0][1].conclusive
        return StaleCase(case, tuple(_sign(rule, seen) for rule, seen in found), tuple(scores(attempts)), safe)

    def for_the_record(self, case: Case) -> tuple[str, ...]:
        """What is known of a case as it retires, whether or not it is stale."""
        item = self.item(case)
        signs = [f"{sign.rule}: {sign.evidence}" for sign in item.signs] if item else []
        passes = ", ".join(map(str, scores(self._evidence.attempts(case))))
        return *signs, f"passes at hash {case.hash}: {passes}" if passes else f"no model's verdict at hash {case.hash}"


def _sign(rule: Rule, seen: RuleMatch) -> Sign:
    attempts = tuple(row.attempt for row in seen.attempts)
    return Sign(rule.name, rule.action, seen.evidence, rule.advice, seen.command, attempts)
