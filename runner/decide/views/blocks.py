"""A decision as blocks, for the terminal, Markdown and HTML."""

import math
from collections.abc import Callable, Iterator, Sequence

from runner.decide import wording
from runner.decide.findings import Findings
from runner.decide.gate import Decision
from runner.decide.lines import GateStatus
from runner.decide.suspects import Suspect, SuspectStatus
from runner.display.document import Block, Checks, Drawn, Heading, Items, Paragraph, Table, Verbatim, at_most, cut_table
from runner.display.phrases import amount, between, duration, percent, some
from runner.reports.comparison import Change, Comparison, Exclusion, Pair, Relapse
from runner.reports.views import figures
from runner.reports.views.attempts import MOST_CHARS, head, outcome, tail
from runner.reports.views.report import MOST_ITEMS, MOST_LINES, errors, notes, provenance, warnings
from runner.reports.views.steps import shown_steps, step_blocks
from runner.results.claims import false_claim
from runner.results.named_tests import line_on_tests, sentences_on_tests
from runner.text import counted, one_line


def blocks(decision: Decision, *, diffs: bool, top_first: bool) -> Iterator[Block]:
    it, comparison = decision.findings, decision.findings.comparison
    answer = Heading(verdict(decision), level=1, tone=decision.word)
    yield from warnings(comparison.notices)
    if top_first:
        yield answer
        yield from _gate(decision)
    yield Heading(f"{it.sides['candidate'].title} against {it.sides['baseline'].title}", level=1 + top_first)
    whence = [f"{side}: {column.model}, {provenance(column, comparison.context)}" for side, column in it.sides.items()]
    yield Drawn("sides", [comparison], [Items([Paragraph(line) for line in whence])])
    if comparison.pairs:
        yield Paragraph(_the_whole(it))
    yield from _suspects(it, diffs)
    yield from _other_changes(comparison)
    yield from _groups(it)
    yield from errors(comparison.errors)
    yield from notes(comparison.notices)
    yield Drawn("cases_card", [], alone=True)
    if not top_first:
        yield from _gate(decision)
        yield answer


def verdict(decision: Decision) -> str:
    it, model = decision.findings, figures.short(decision.findings.terms.candidate)
    if decision.word == "undecided":
        return f"UNDECIDED on {model} ({', '.join(decision.having(GateStatus.OPEN))})"
    if decision.word == "hold":
        return f"HOLD {model} ({', '.join(decision.having(GateStatus.HOLD))}){_despite_a_gain(it)}"
    warned = decision.having(GateStatus.WARN)
    words = f"PROMOTE {model}" + (f", with {counted(len(warned), 'warning')} ({', '.join(warned)})" if warned else "")
    if it.standing.rule.goal:
        return f"{words}: {wording.goal_on_the_whole(it)}"
    if (loss := math.ceil(-it.interval[0])) <= 0:
        return f"{words}: no loss on the whole"
    return f"{words}: a loss of up to {counted(loss, 'point')} on the whole is not ruled out"


def _despite_a_gain(it: Findings) -> str:
    if it.interval[0] <= 0:
        return ""
    least, most = map(wording.points, it.interval)
    lost = sum(each.status is SuspectStatus.WORSE for each in it.suspects)
    back = f", and {counted(lost, 'mistake')} came back" if lost else ""
    return f": better on the whole ({wording.points(it.change, '+')}, {least} to {most}){back}"


def _gate(decision: Decision) -> Iterator[Block]:
    yield Heading("Gate")
    yield Checks([(line.status, rule, line.message) for rule, line in decision.lines.items()])
    if decision.settle:
        yield Paragraph("To settle it:", decision.settle)
    elif decision.lines["evidence"].status is GateStatus.HOLD:
        yield Paragraph("To live with the loss of a case, give --accept CASE.")


def _the_whole(it: Findings) -> str:
    overall, (old, new) = it.comparison.overall, it.per_attempt
    before, after = (f"{percent(score.rate)} ({between(score.interval)})" for score in (overall.before, overall.after))
    cases = counted(len(it.comparison.pairs), "shared case")
    sentences = [
        f"On {cases} the pass rate went from {before} to {after}.",
        f"On these very cases, that is {wording.change_of(it)}.",
        _mistakes(it.comparison),
        _shift("An attempt's cost", old.cost, new.cost, amount),
        _shift("An attempt's time", old.ms, new.ms, duration),
    ]
    return " ".join(filter(None, sentences))


def _mistakes(comparison: Comparison) -> str | None:
    old, new = comparison.baseline.summary, comparison.candidate.summary
    if not new.repeated_mistakes.of:
        return None
    repeated = [f"{each.repeated_mistakes.count} of {each.repeated_mistakes.of}" for each in (old, new)]
    return (
        f"On original tasks, attempts that repeated the mistake went from {repeated[0]} to {repeated[1]}, "
        f"and those that failed otherwise from {old.failed_otherwise.count} to {new.failed_otherwise.count}."
    )


def _shift(what: str, old: float | None, new: float | None, written: Callable[[float], str]) -> str | None:
    if not old or new is None:
        return None
    return f"{what} went from {written(old)} to {written(new)} ({round(100 * (new / old - 1)):+}%)."


def _suspects(it: Findings, diffs: bool) -> Iterator[Block]:
    """The blocks on the suspects. In `decide`, what merely differs over the first rounds is not called a regression."""
    if suspects := [each for each in it.suspects if each.status is not SuspectStatus.CLEARED]:
        yield Heading(f"{'Suspects' if it.run else 'Regressed'}: {counted(len(suspects), 'case')}")
        shown = [(each, failure(each.tries, it.comparison)) for each in suspects[:MOST_ITEMS]]
        more = [each.tries.case for each in suspects[MOST_ITEMS:]]
        yield Drawn("suspects", [shown, more], _suspects_as_text(suspects, it.comparison, diffs))
    if cleared := [wording.counts_of(each.tries) for each in it.suspects if each.status is SuspectStatus.CLEARED]:
        yield from [] if suspects else [Heading("Suspects")]
        yield Paragraph(f"Cleared by extra repeats: {some(cleared)}.")


def _suspects_as_text(suspects: Sequence[Suspect], comparison: Comparison, diffs: bool) -> Iterator[Block]:
    headers = ["case", "status", "baseline", "candidate", "evidence", "how it fails", "attempt", "tests"]
    rows = [
        [
            *(each.tries.case, each.status, *_passes(each.tries), wording.figure(each.evidence)),
            *(failure(each.tries, comparison), each.tries.after.telling.attempt),
            one_line(line_on_tests(each.tries.after.telling, most=1), 80) or None,
        ]
        for each in suspects
    ]
    width = len(headers) - (not any(row[-1] for row in rows))
    yield from cut_table(MOST_LINES, Table(headers[:width], [row[:width] for row in rows], left=width), "case")
    if diffs:
        yield from _evidence([each.tries for each in suspects], comparison)
    else:
        yield Paragraph("Add --diff for the candidate's patches and logs.")


def _passes(pair: Pair) -> list[str]:
    return [f"{cell.passed}/{cell.judged}" for cell in (pair.before, pair.after)]


def _other_changes(comparison: Comparison) -> Iterator[Block]:
    for change in (Change.FIXED, Change.IMPROVED):
        if pairs := comparison.having(change):
            yield Heading(f"{change.capitalize()}: {counted(len(pairs), 'case')}")
            rows = [[pair.case, pair.family, *_passes(pair)] for pair in pairs]
            yield from cut_table(MOST_LINES, Table(["case", "family", "baseline", "candidate"], rows, left=4), "case")
    if pairs := comparison.having(Change.STILL_FAILING):
        yield Heading("Failing as often as before")
        yield Paragraph(some((pair.case for pair in pairs), MOST_ITEMS))
    if comparison.relapses:
        yield Heading("Fixed before, and back")
        yield at_most(MOST_ITEMS, [Paragraph(f"{each.case}: {_relapse(each)}") for each in comparison.relapses])


def _groups(it: Findings) -> Iterator[Block]:
    """The rates by family and by slice, and what was not alike on the two sides."""
    comparison = it.comparison
    for kind, shifts in (("family", comparison.families), ("slice", comparison.slices)):
        if any(shifts):
            yield Heading(f"By {kind}")
            yield from cut_table(MOST_LINES, figures.shifts(kind, shifts), "line")
    if left_out := it.not_compared:
        cases = {why: [case for case in left_out if left_out[case] is why] for why in Exclusion}
        yield Heading("Not compared")
        yield Items([Paragraph(f"{why}: {some(names, MOST_ITEMS)}") for why, names in cases.items() if names])
    if comparison.differences:
        yield Heading("What else differs")
        rows = [[each.what, each.before, each.after] for each in comparison.differences]
        yield Table(["", "baseline", "candidate"], rows, left=3)


def _relapse(relapse: Relapse) -> str:
    source = f" Source: {relapse.source}" if relapse.source else ""
    failed, fixed = (f"run {row.run} ({row.model})" for row in (relapse.failed, relapse.fixed))
    return f"it failed in {failed}, and passed in {fixed}.{source}"


def failure(pair: Pair, comparison: Comparison) -> str:
    """How the candidate fails."""
    row = pair.after.telling
    label = comparison.context.labels.standing(row)
    blame = comparison.flips.blame(pair.after) if pair.after.flips or comparison.flips.flaky(pair.after.rows) else None
    claim = "claimed success" if false_claim(row) else None
    mistake = "repeated the mistake" if any(each.repeated_mistake for each in pair.after.rows) else None
    return ", ".join(filter(None, (outcome(row), mistake, claim, blame, f"labelled {label.label}" if label else None)))


def _evidence(pairs: list[Pair], comparison: Comparison) -> Iterator[Block]:
    for pair in pairs[:MOST_LINES]:
        row = pair.after.telling
        if steps := shown_steps(row, comparison.context.step_folders, MOST_CHARS):
            yield Heading(f"{pair.case}: the candidate's steps in repeat {row.repeat}", level=2)
            yield from step_blocks(steps)
        yield Heading(f"{pair.case}: the candidate's {'patch' if row.patch else 'reply'} in repeat {row.repeat}", 3)
        answer = row.patch or row.reply
        yield Verbatim(head(answer), diff=bool(row.patch)) if answer else Paragraph("The row holds none.")
        if sentences := sentences_on_tests(row):
            yield Heading(f"{pair.case}: the tests", level=3)
            yield Verbatim("\n".join(sentences))
        yield Heading(f"{pair.case}: the log", level=3)
        yield Verbatim(tail(row.log_tail)) if row.log_tail.strip() else Paragraph("Nothing was printed.")
