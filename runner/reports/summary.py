"""The figures of one model in one run."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from runner.failures import FailureMode, Reason
from runner.models.usage import Prices, Usage, cost, total_cost
from runner.reports.context import ReportContext
from runner.reports.grid import Cell, Column
from runner.reports.stats import percentile, wilson
from runner.results.agent_files import FileUse, uses_of_files
from runner.results.claims import false_claim
from runner.results.labels import Finding
from runner.results.row import Row
from runner.results.tally import tally

NO_MODE = "fail"
"""The outcome of a failure whose row names no mode."""

_UNREADABLE = {Reason.TRUNCATED, Reason.TOO_LARGE, Reason.MALFORMED_DIFF, Reason.DOES_NOT_APPLY, Reason.UNSAFE_PATH}
_UNREADABLE |= {Reason.INVALID_JSON, Reason.NEEDED_REPAIR}


@dataclass(frozen=True)
class Score:
    """Counts of the cases and attempts that were judged, and that passed. Errors are in none of these."""

    cases: int
    every_time: int
    at_least_once: int
    passed: int
    judged: int
    exact: Fraction | None
    """The mean over cases of each one's share of passes, so that a case with more repeats weighs no more."""

    @property
    def rate(self) -> float | None:
        return None if self.exact is None else float(self.exact)

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.exact is None else wilson(float(self.exact), self.cases)

    @property
    def failing(self) -> int:
        """How many cases failed at least once."""
        return self.cases - self.every_time


@dataclass(frozen=True)
class Share:
    count: int
    of: int

    @property
    def rate(self) -> float | None:
        return self.count / self.of if self.of else None


@dataclass(frozen=True)
class Latency:
    p50_ms: float | None
    p95_ms: float | None
    p95_with_retries_ms: float | None


@dataclass(frozen=True)
class Spending:
    """The tokens and cost of every try, errors and further tries too: they were all paid for."""

    tokens_in: int | None = None
    tokens_out: int | None = None
    cost: float | None = None
    unpriced: int = 0
    """Replies whose cost is not known, and not in `cost`."""
    abandoned: float | None = None
    """The part of `cost` that went on calls that gave no verdict."""


@dataclass(frozen=True)
class PerAttempt:
    """An attempt's mean steps, cost and time, each over the first tries that have the figure."""

    steps: float | None
    cost: float | None
    ms: float | None


@dataclass(frozen=True)
class Summary:
    score: Score
    families: Mapping[str | None, Score]
    slices: Mapping[str | None, Score]
    modes: Mapping[str, int]
    labels: Mapping[Finding, int]
    """Failed attempts by their standing label. They are still failures in every other figure."""
    with_feedback: Share | None
    """Attempts that passed at any try. None if there were no further tries."""
    median_diff: float | None
    diff_to_reference: float | None
    """The median, over patches, of a patch's size over that of its case's solution."""
    clean_diffs: Share
    clean_json: Share
    repairs: Mapping[str, int]
    latency: Latency
    spending: Spending
    agent: str | None
    agent_files: Sequence[FileUse]
    per_attempt: PerAttempt
    false_claims: Share
    """Of an agent's failures, those in which it claimed success."""
    repeated_mistakes: Share
    """Of the attempts at original tasks, those that made the culprit's mistake."""
    failed_otherwise: Share
    """Of the same attempts."""
    wrong_passes: int
    """Passes that are labelled `model-wrong`. They are still passes in every other figure."""


def summarise(column: Column, context: ReportContext, *, paid: bool = True) -> Summary:
    """Works out a column's figures. `paid` is false where another column has the same replies, and their cost."""
    rows, cells = column.run.regular, list(column.cells.values())
    judged = [row for row in rows if row.passed is not None]
    failed = [row for row in judged if not row.passed]
    counts = tally(rows)
    with_feedback = None
    if counts.passed_with_feedback is not None:
        with_feedback = Share(counts.passed_with_feedback, counts.judged)
    return Summary(
        score=score_of(cells),
        families=scores_by(cells, lambda cell: cell.family),
        slices=scores_by(cells, lambda cell: cell.slice),
        modes=_count_modes(failed),
        labels=_count_labels(failed, context),
        with_feedback=with_feedback,
        median_diff=counts.median_diff,
        diff_to_reference=_to_reference(judged, context),
        clean_diffs=_clean(filter(_offers_diff, judged)),
        clean_json=_clean(filter(_offers_json, judged)),
        repairs=_count_repairs(judged),
        latency=latency_of(rows),
        spending=spending_of(column.run.rows, context.prices.get(column.model)) if paid else Spending(),
        agent=next((row.agent for row in rows if row.agent), None),
        agent_files=uses_of_files(judged),
        per_attempt=per_attempt(judged, context.prices),
        false_claims=_false_claims(failed),
        repeated_mistakes=repeated_mistakes(judged),
        failed_otherwise=Share(sum(row.repeated_mistake is False for row in failed), repeated_mistakes(judged).of),
        wrong_passes=sum(bool(context.labels.wrong_pass(row)) for row in judged),
    )


def repeated_mistakes(rows: Iterable[Row]) -> Share:
    known = [row.repeated_mistake for row in rows if row.repeated_mistake is not None]
    return Share(sum(known), len(known))


def per_attempt(rows: Sequence[Row], prices: Mapping[str, Prices]) -> PerAttempt:
    return PerAttempt(
        steps=_mean(row.steps for row in rows),
        cost=_mean(row.own_cost or cost_of(row, prices.get(row.model)) for row in rows),
        ms=_mean(map(waited_ms, rows)),
    )


def _mean(amounts: Iterable[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return round(statistics.fmean(known), 10) if known else None


def score_of(cells: Iterable[Cell]) -> Score:
    # Counted first, because fractions are slow and there are few different ones.
    tallies = Counter((cell.passed, cell.judged) for cell in cells if cell.judged)
    cases = tallies.total()
    return Score(
        cases=cases,
        every_time=sum(count for (passed, judged), count in tallies.items() if passed == judged),
        at_least_once=sum(count for (passed, _), count in tallies.items() if passed),
        passed=sum(passed * count for (passed, _), count in tallies.items()),
        judged=sum(judged * count for (_, judged), count in tallies.items()),
        exact=sum(Fraction(*tally) * count for tally, count in tallies.items()) / Fraction(cases) if cases else None,
    )


def scores_by(cells: Iterable[Cell], group_of: Callable[[Cell], str | None]) -> dict[str | None, Score]:
    groups: dict[str | None, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(group_of(cell), []).append(cell)
    return {name: score_of(groups[name]) for name in in_order(groups)}


def in_order(groups: Iterable[str | None]) -> list[str | None]:
    """The distinct names of families or slices, sorted, with None last."""
    return sorted(set(groups), key=lambda name: (name is None, name or ""))


def latency_ms(row: Row) -> float | None:
    """The time to an answer, less retries. An agent's includes its commands."""
    return row.model_ms if row.agent_ms is None else row.agent_ms


def waited_ms(row: Row) -> float | None:
    """How long a caller would have waited for the answer."""
    latency = latency_ms(row)
    return None if latency is None else latency + row.retry_ms


def latency_of(rows: Sequence[Row]) -> Latency:
    alone = sorted(latency for latency in map(latency_ms, rows) if latency is not None)
    waits = sorted(wait for wait in map(waited_ms, rows) if wait is not None)
    return Latency(percentile(alone, 50), percentile(alone, 95), percentile(waits, 95))


def spending_of(rows: Sequence[Row], prices: Prices | None) -> Spending:
    tries = [one for row in rows if not row.reused_from for one in row.tries]  # Another run paid for reused rows.
    costs, unpriced = [], 0
    for row in tries:
        cost = cost_of(row, prices)
        if cost is not None:
            costs.append(cost)
        elif row.passed is not None or row.reply is not None:
            unpriced += 1
    return Spending(
        tokens_in=_total(row.tokens_in for row in tries),
        tokens_out=_total(row.tokens_out for row in tries),
        cost=total_cost(costs),
        unpriced=unpriced,
        abandoned=total_cost(row.abandoned_cost for row in tries),
    )


def _total(counts: Iterable[int | None]) -> int | None:
    """The sum of those that are known. None if none is."""
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def cost_of(row: Row, prices: Prices | None) -> float | None:
    return row.cost if row.cost is not None or not prices else cost(Usage(row.tokens_in, row.tokens_out), prices)


def _count_labels(failed: Sequence[Row], context: ReportContext) -> dict[Finding, int]:
    counts = Counter(label.label for label in map(context.labels.standing, failed) if label)
    return {finding: counts[finding] for finding in Finding if counts[finding]}


def _count_repairs(judged: Sequence[Row]) -> dict[str, int]:
    counts = Counter(repair for row in judged for repair in row.repairs)
    return dict(counts.most_common())


def _false_claims(failed: Sequence[Row]) -> Share:
    of_agents = [row for row in failed if row.agent]
    return Share(sum(bool(false_claim(row)) for row in of_agents), len(of_agents))


def _to_reference(judged: Sequence[Row], context: ReportContext) -> float | None:
    if not context.cases:
        return None
    ratios = []
    for row in judged:
        case = context.case(row.case)
        # Today's solution is no yardstick for a patch to another starter.
        if row.diff_size is not None and case.reference_size and row.input_hash in (None, case.input_hash):
            ratios.append(row.diff_size / case.reference_size)
    return statistics.median(ratios) if ratios else None


def _count_modes(failed: Sequence[Row]) -> dict[str, int]:
    """Counts the failures in each of the four modes, even at zero, and those with no mode if there are any."""
    counts = Counter(row.outcome for row in failed)
    modes: dict[str, int] = {mode: counts[mode] for mode in FailureMode}
    if NO_MODE in counts:
        modes[NO_MODE] = counts[NO_MODE]
    return modes


def _offers_diff(row: Row) -> bool:
    if row.kind == "contract" or row.agent:  # scar itself writes an agent's diff.
        return False
    return row.diff_size is not None or _unreadable(row)


def _offers_json(row: Row) -> bool:
    return row.kind == "contract" and row.failure_mode is not FailureMode.REFUSED


def _unreadable(row: Row) -> bool:
    return row.reason in _UNREADABLE


def _clean(offered: Iterable[Row]) -> Share:
    """The share of these replies that could be read with no repair."""
    is_clean = [not row.repairs and not _unreadable(row) for row in offered]
    return Share(sum(is_clean), len(is_clean))
