"""Reads a run for the user: what stands out, and the next move for each."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from runner.display.phrases import amount, between, duration, percent, some
from runner.failures import FailureMode
from runner.reports.context import ReportContext
from runner.reports.flips import Blame, Flips
from runner.reports.grid import Cell, Column
from runner.reports.stats import wilson
from runner.reports.summary import Summary, per_attempt, score_of, waited_ms
from runner.results.claims import false_claim
from runner.results.labels import Finding
from runner.text import counted

FEW_CASES = 30
REFERENCE = "reference"
_WHEN_SLOW = "Try less reasoning or a shorter prompt, or keep the model for work that can wait."
_SLOW_FLOOR_MS = 2000
"""With no budget, nothing quicker than this is called slow, whatever it is a multiple of."""


@dataclass(frozen=True)
class Signal:
    rule: str
    models: tuple[str, ...]
    """The titles of the columns that it is about."""
    message: str
    move: str
    command: str | None = None
    cases: tuple[str, ...] = ()

    def also_of(self, model: str, cases: Sequence[str]) -> "Signal":
        models = dict.fromkeys([*self.models, model])
        return replace(self, models=tuple(models), cases=tuple(dict.fromkeys([*self.cases, *cases])))


@dataclass(frozen=True)
class Observation:
    message: str
    move: str
    command: str | None = None
    cases: Sequence[str] = ()


@dataclass(frozen=True)
class Subject:
    """A column, and all that a rule may look at."""

    column: Column
    summary: Summary
    others: Sequence[tuple[Column, Summary]]
    """The columns of other models, but not the reference's."""
    context: ReportContext
    flips: Flips
    latency_limit_ms: float | None

    @cached_property
    def failing(self) -> dict[str, Cell]:
        return {case: cell for case, cell in self.column.cells.items() if cell.failed}

    @cached_property
    def flipping(self) -> dict[str, Blame]:
        return {case: self.flips.blame(cell) for case, cell in self.failing.items() if cell.flips}

    def show(self, case: str) -> str:
        return self.context.show(self.column.cells[case].telling, self.column.run)

    def history(self, case: str) -> str:
        return self.context.command("show", case, run=self.column.run)


def _wrong_pass(subject: Subject) -> Iterator[Observation]:
    if rows := [row for row in subject.column.run.rows if subject.context.labels.wrong_pass(row)]:
        cases = sorted({row.case for row in rows})
        yield Observation(
            f"A pass is labelled model-wrong in {some(cases)}: the verifier lets a wrong answer through.",
            "It still counts as a pass. Fix the verifier so that it fails that answer, then rescore.",
            subject.context.show(rows[0], subject.column.run),
            cases,
        )


def _false_claim(subject: Subject) -> Iterator[Observation]:
    if rows := [row for cell in subject.failing.values() for row in cell.rows if false_claim(row)]:
        cases = sorted({row.case for row in rows})
        yield Observation(
            f"The agent claimed success in {counted(len(rows), 'attempt')} that failed: {some(cases)}.",
            "Whoever took its word would have committed the patch. Read its steps.",
            subject.context.show(rows[0], subject.column.run),
            cases,
        )


def _agent_against_alone(subject: Subject) -> Iterator[Observation]:
    """Sets a model in an agent beside the same model alone."""
    model = subject.column.model.removesuffix(f"+{subject.summary.agent}")
    columns = {column.model: column for column, _ in subject.others}
    if model not in columns:
        return
    inside, alone = _shared_cells(subject.column, columns[model])
    if not inside:
        return
    gains = {case: (inside[case].rate or 0) - (alone[case].rate or 0) for case in inside}
    better = [case for case, gain in gains.items() if gain > 0]
    worse = [case for case, gain in gains.items() if gain < 0]
    changes = []
    if better:
        changes.append(f"Better on {some(better)}.")
    if worse:
        changes.append(f"Worse on {some(worse)}.")
    yield Observation(
        f"On {counted(len(inside), 'shared case')}, {model} passes {_rate_and_price(alone, subject.context)} alone, "
        f"and {_rate_and_price(inside, subject.context)} in {subject.summary.agent}.",
        " ".join(changes) or "No case is passed more or less often.",
        cases=[*better, *worse],
    )


def _shared_cells(of_agent: Column, of_model: Column) -> tuple[dict[str, Cell], dict[str, Cell]]:
    """Each column's cells for the cases that the agent worked on and the model answered alone, in one version."""
    inside, alone = {}, {}
    for case, cell in of_agent.cells.items():
        other = of_model.cells.get(case, Cell())
        if cell.judged and other.judged and cell.hashes == other.hashes and any(row.agent for row in cell.rows):
            inside[case], alone[case] = cell, other
    return inside, alone


def _rate_and_price(cells: dict[str, Cell], context: ReportContext) -> str:
    mean = per_attempt([row for cell in cells.values() for row in cell.rows if row.passed is not None], context.prices)
    prices = []
    if mean.ms is not None:
        prices.append(duration(mean.ms))
    if mean.cost is not None:
        prices.append(f"a cost of {amount(mean.cost)}")
    rate = percent(score_of(cells.values()).rate)
    return f"{rate} ({' and '.join(prices)} an attempt)" if prices else rate


def _lone_failure(subject: Subject) -> Iterator[Observation]:
    if len(subject.failing) == 1:
        (case,) = subject.failing
        origin = subject.context.case(case).origin_file
        move = f"Open {origin}, then read the attempt." if origin else "It has no origin.md here, so read the attempt."
        yield Observation(f"One lone failure: {case}.", move, subject.show(case), [case])


def _blind_spot(subject: Subject) -> Iterator[Observation]:
    whole = subject.summary.score
    for family, score in subject.summary.families.items():
        rest, rest_failing = whole.cases - score.cases, whole.failing - score.failing
        stands_out = rest and score.failing * rest >= 2 * rest_failing * score.cases
        if family and score.failing >= 2 and stands_out and 2 * score.failing >= min(score.cases, whole.failing):
            cases = [case for case, cell in subject.failing.items() if cell.family == family]
            yield Observation(
                f"Failures cluster in the family {family}: {score.failing} of its {score.cases} cases fail, "
                f"against {rest_failing} of the other {rest}. That looks like a blind spot.",
                f"Read them together ({some(cases)}), and check this kind of work by hand until they pass.",
                subject.show(cases[0]),
                cases,
            )


def _all_green(subject: Subject) -> Iterator[Observation]:
    is_green = not subject.failing and not subject.summary.wrong_passes
    catches_another = any(summary.score.failing for _, summary in subject.others)
    if is_green and not catches_another and subject.column.run.complete and subject.column.model != REFERENCE:
        yield Observation(
            "All green: every attempt passed. The suite may be stale.",
            "Cut new cases from recent incidents, and retire those that no model fails any more.",
            "scar stale",
        )


def _right_but_slow(subject: Subject) -> Iterator[Observation]:
    waits = _waits_of_passes(subject)
    usual = subject.summary.latency.p50_ms or 0
    if subject.latency_limit_ms is not None:
        limit, what = subject.latency_limit_ms, "the budget's limit"
        times = {case: max(each) for case, each in waits.items()}
    else:
        limit, what = max(3 * usual, _SLOW_FLOOR_MS), f"while the model's median is {duration(usual)}"
        times = {case: statistics.median(each) for case, each in waits.items()}
    slow = sorted((case for case in times if times[case] > limit), key=lambda case: -times[case])
    if slow:
        named = some((f"{case} ({duration(times[case])})" for case in slow), 3)
        finding = f"Right but slow: {named} passed, but took over {duration(limit)}, {what}."
        yield Observation(finding, _WHEN_SLOW, cases=slow)
    elif subject.latency_limit_ms is None and usual >= _SLOW_FLOOR_MS:
        yield from _slower_than_another(subject, usual)


def _waits_of_passes(subject: Subject) -> dict[str, list[float]]:
    waits: dict[str, list[float]] = {}
    for case, cell in subject.column.cells.items():
        for row in cell.rows:
            if row.passed and (wait := waited_ms(row)) is not None:
                waits.setdefault(case, []).append(wait)
    return waits


def _slower_than_another(subject: Subject, usual_ms: float) -> Iterator[Observation]:
    """Notes the first other model that takes half the time or less, and whose pass rate is no higher."""
    rate = subject.summary.score.rate
    if not rate:
        return
    for column, other in subject.others:
        other_ms = other.latency.p50_ms
        if other.agent != subject.summary.agent:  # An agent is always slower than one reply.
            continue
        if other_ms and usual_ms >= 2 * other_ms and rate >= (other.score.rate or 0):
            medians = f"{duration(usual_ms)} against {duration(other_ms)} for {column.title}"
            yield Observation(f"Right but slow: {percent(rate)} pass, at a median of {medians}.", _WHEN_SLOW)
            return


def _flaky_verifier(subject: Subject) -> Iterator[Observation]:
    if cases := [case for case, cell in subject.column.cells.items() if subject.flips.flaky(cell.rows)]:
        yield Observation(
            f"Flaky verifier in {some(cases)}: the same patch has both passed and failed.",
            "That is the case's fault and not the model's. Look for clocks, randomness and tight time limits.",
            subject.context.command("check", cases[0]),
            cases,
        )


def _unstable_model(subject: Subject) -> Iterator[Observation]:
    if cases := [case for case, blame in subject.flipping.items() if blame is Blame.MODEL]:
        yield Observation(
            f"Unstable model in {some(cases)}: the verdict flips, with different answers from repeat to repeat.",
            "One pass there proves little. Set a failing attempt beside a passing one.",
            subject.history(cases[0]),
            cases,
        )


def _unexplained_flip(subject: Subject) -> Iterator[Observation]:
    if cases := [case for case, blame in subject.flipping.items() if blame is Blame.UNKNOWN]:
        yield Observation(
            f"The verdict flips in {some(cases)}. The rows hold no patches to tell whose fault that is.",
            "Run it again, which keeps them.",
            subject.context.command("run", cases[0], options=("-m", subject.column.model, "--repeat", "3")),
            cases,
        )


def _unread_quiet_failures(subject: Subject) -> Iterator[Observation]:
    quiet = (
        row for cell in subject.failing.values() for row in cell.rows if row.failure_mode is FailureMode.WRONG_OUTPUT
    )
    if len(subject.failing) > 1 and (unread := [row.case for row in quiet if not subject.context.labels.standing(row)]):
        yield Observation(
            "Some quiet failures have no label yet: the code ran, and its answer is wrong.",
            "That is the kind that gets committed, so read them.",
            subject.context.command("review", run=subject.column.run),
            unread,
        )


def _doubted_case(subject: Subject) -> Iterator[Observation]:
    labels = (
        subject.context.labels.standing(row) for cell in subject.failing.values() for row in cell.rows if not row.passed
    )
    if cases := sorted({label.case for label in labels if label and label.label is not Finding.MODEL_WRONG}):
        yield Observation(
            f"Labels blame the case and not the model in {some(cases)}. Those attempts still count as failures.",
            "Fix the case. If only its verifier changes, the same replies can be judged again.",
            subject.context.command("rescore", subject.context.name_of(subject.column.run)),
            cases,
        )


def _few_cases(subject: Subject) -> Iterator[Observation]:
    score = subject.summary.score
    if 0 < score.cases < FEW_CASES and subject.column.model != REFERENCE:
        yield Observation(
            f"With {counted(score.cases, 'case')} a rate shows little: each moves it by {100 / score.cases:.0f} "
            f"points, and even a clean sweep would only put it at {between(wilson(1, score.cases))}.",
            "Go by which cases fail, and add cases: more repeats do not narrow the interval.",
        )


RULES: dict[str, Callable[[Subject], Iterator[Observation]]] = {
    "flaky-verifier": _flaky_verifier,
    "wrong-pass": _wrong_pass,
    "false-claim": _false_claim,
    "agent-against-alone": _agent_against_alone,
    "lone-failure": _lone_failure,
    "blind-spot": _blind_spot,
    "unstable-model": _unstable_model,
    "unexplained-flip": _unexplained_flip,
    "right-but-slow": _right_but_slow,
    "all-green": _all_green,
    "doubted-case": _doubted_case,
    "unread-quiet-failures": _unread_quiet_failures,
    "few-cases": _few_cases,
}


def signals_of(parts: Sequence[tuple[Column, Summary]], context: ReportContext, limit_ms: float | None) -> list[Signal]:
    """Applies each rule, in order, to each column. What holds word for word of several columns is said once."""
    flips = Flips([column.run for column, _ in parts], context)
    subjects = []
    for column, summary in parts:
        others = [part for part in parts if part[0].model not in (column.model, REFERENCE)]
        if summary.score.cases:
            subjects.append(Subject(column, summary, others, context, flips, limit_ms))
    signals: dict[Signal, Signal] = {}
    for name, rule in RULES.items():
        for subject in subjects:
            for seen in rule(subject):
                wording = Signal(name, (), seen.message, seen.move, seen.command)
                signals[wording] = signals.get(wording, wording).also_of(subject.column.title, seen.cases)
    return list(signals.values())
