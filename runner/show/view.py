"""What `scar show` prints: a case with its history, or one attempt."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from runner.cases.case import Case, CodingCase
from runner.cases.prompt import Messages, messages_for
from runner.display.document import Block, Heading, Paragraph, Table, Verbatim
from runner.display.phrases import amount, duration, moment
from runner.edit_format import recorded_format
from runner.models.usage import plain_text
from runner.reports.context import ReportContext
from runner.reports.grid import Cell
from runner.reports.views.attempts import outcome
from runner.reports.views.figures import short
from runner.reports.views.steps import USUAL_CHARS, shown_steps, step_blocks
from runner.results.claims import claim_sentence, false_claim
from runner.results.legacy import LEGACY_VERSION
from runner.results.named_tests import fields_on_tests, line_on_tests, sentences_on_tests
from runner.results.read import Run
from runner.results.row import Row
from runner.results.step_files import load_steps
from runner.results.trajectory import Trajectory
from runner.retire.record import Retirement
from runner.show.atif import atif_of
from runner.text import counted, one_line, shown

MOST_ATTEMPTS = 60
_NOT_IN_LEGACY_ROWS = ("kind", "repairs", "dropped", "retries", "retry_ms", "settings", "cut_off")


def history_of(name: str, runs: Sequence[Run]) -> list[tuple[Run, Row]]:
    """Every row of a case, each with its run, oldest run first."""
    cells = ((run, Cell.of(row for row in run.rows if row.case == name)) for run in runs)
    return [(run, row) for run, cell in cells for row in sorted(cell.rows, key=lambda row: row.model)]


def case_blocks(name: str, case: Case | None, retirement: Retirement | None, context: ReportContext) -> Iterator[Block]:
    yield Heading(name, level=1)
    if case is None:
        yield Paragraph("This workspace has no such case now, or it does not load. Its rows remain.")
    else:
        yield from _description(case, retirement)
    yield Heading("History")
    yield from _history(name, case, context)


def _description(case: Case, retirement: Retirement | None) -> Iterator[Block]:
    facts = {what: value for what, value in _facts(case).items() if value and what not in ("case", "origin")}
    yield _listed({what: "yes" if value is True else value for what, value in facts.items()})
    if retirement:
        yield Heading(f"Retired on {retirement.date}" if retirement.date else "Retired")
        yield Verbatim("\n".join([retirement.why or "No reason was given.", *retirement.evidence]))
    if case.origin:
        yield Heading("Origin")
        yield Verbatim(case.origin)
    elif isinstance(case, CodingCase):
        yield Heading("Origin")
        yield Paragraph("It has no origin.md.")


def _history(name: str, case: Case | None, context: ReportContext) -> Iterator[Block]:
    attempts = history_of(name, context.history)
    if not attempts:
        yield Paragraph("It has never been run.", context.command("run", name, options=("-m", "MODEL")))
        return
    lines = [_history_line(run, row, case, context) for run, row in attempts[-MOST_ATTEMPTS:]]
    headers = ["run", "time (UTC)", "model", "repeat", "outcome", "diff", "attempt"]
    has_notes = any(line[-1] for line in lines)
    if has_notes:
        headers.append("notes")
    yield Table(headers, [line[: len(headers)] for line in lines], left=len(headers))
    if left_out := len(attempts) - len(lines):
        yield Paragraph(f"Before these came {counted(left_out, 'more attempt')}; --json has them all.")
    failures = [(run, row) for run, row in attempts if row.passed is False]
    run, row = (failures or attempts)[-1]
    yield Paragraph("For an attempt's prompt, reply, patch and log:", context.show(row, run))


def _history_line(run: Run, row: Row, case: Case | None, context: ReportContext) -> list[object]:
    notes = []
    if row.rescored_from:
        notes.append(f"rescores {row.rescored_from}")
    if case and row.case_hash not in (None, case.hash):
        notes.append("another version of the case")
    if any(later.passed for later in row.feedback):
        notes.append("passed after feedback")
    if false_claim(row):
        notes.append("claimed success")
    if context.labels.wrong_pass(row):
        notes.append("labelled model-wrong")
    if row.passed is False and (label := context.labels.standing(row)):
        notes.append(f"labelled {label.label}")
    if tests := line_on_tests(row, most=1):
        notes.append(one_line(tests, 80))
    about = [run.id, moment(row.time) or None, short(row.model), row.repeat]
    return [*about, outcome(row), row.diff_size, row.attempt, ", ".join(notes)]


def case_json(name: str, case: Case | None, retirement: Retirement | None, context: ReportContext) -> dict[str, Any]:
    names = ("run", "attempt", "time", "model", "repeat", "case_hash", "passed", "failure_mode", "reason", "error")
    history = [
        {name: getattr(row, name) for name in (*names, "diff_size", "model_ms", "rescored_from")}
        | fields_on_tests(row)
        | {"time": row.time or None, "labels": [asdict(label) for label in context.labels.on(row)]}
        for _, row in history_of(name, context.history)
    ]
    facts = {**_facts(case), "retirement": retirement and asdict(retirement)} if case else {}
    return {"case": name, "in_workspace": case is not None, **facts, "history": history}


def _facts(case: Case) -> dict[str, Any]:
    names = ("kind", "family", "slice", "date", "source", "retired", "origin")
    return {"path": shown(case.path), **{name: getattr(case, name) for name in names}, "case_hash": case.hash}


def attempt_blocks(row: Row, case: Case | None, context: ReportContext, *, full: bool = False) -> Iterator[Block]:
    yield Heading(f"{row.case}: {outcome(row)}", level=1, tone=row.outcome)
    yield from _findings(row)
    yield _listed(_about(row))
    for label in context.labels.on(row):
        yield Paragraph(f"Labelled {label.label} by {label.author}, {moment(label.time)}. {label.note}")
    messages, caveat = prompt_of(row, case, context)
    yield Heading("Prompt")
    if caveat:
        yield Paragraph(caveat, tone="warn")
    for message in messages or ():
        role = f"[{message.get('role')}]\n" if len(messages or ()) > 1 else ""
        yield Verbatim(role + plain_text(message.get("content")))
    yield from _try(row, "", context, full)
    for number, later in enumerate(row.feedback, 2):
        yield Heading(f"Try {number}, after feedback: {outcome(later)}", level=1, tone=later.outcome)
        yield from _findings(later)
        yield from _try(later, f" of try {number}", context, full)


def attempt_json(row: Row, case: Case | None, context: ReportContext) -> dict[str, Any]:
    messages, caveat = prompt_of(row, case, context)
    labels = [asdict(label) for label in context.labels.on(row)]
    unknown = dict.fromkeys(_NOT_IN_LEGACY_ROWS if row.v == LEGACY_VERSION else ())
    more = {"time": row.time or None, "messages": messages, "messages_note": caveat, "labels": labels}
    return row.to_json() | unknown | more | {"false_claim": false_claim(row)}


def attempt_atif(row: Row, case: Case | None, context: ReportContext) -> dict[str, Any]:
    messages, caveat = prompt_of(row, case, context)
    trajectory, notes = load_steps(row, context.step_folders) if row.agent else (Trajectory(), [])
    return atif_of(row, messages, trajectory, [*notes, caveat] if caveat else notes)


def prompt_of(row: Row, case: Case | None, context: ReportContext) -> tuple[Messages | None, str | None]:
    """The row's prompt, and a caveat unless it is known to be the one sent. Rows hold no prompts, so it is today's."""
    if row.agent:
        return _agents_prompt(row, context)
    if case is None:
        return None, "Rows do not hold their prompts, and this workspace has no such case now, or it does not load."
    messages = messages_for(case, recorded_format(row.settings))
    if row.input_hash is None:
        return messages, "This is today's prompt. The row does not say whether the model got the same."
    if row.input_hash != case.input_hash:
        return messages, "The prompt or the starter has changed since this attempt. This is today's."
    return messages, None


def _agents_prompt(row: Row, context: ReportContext) -> tuple[Messages | None, str | None]:
    trajectory, _ = load_steps(row, context.step_folders)
    if trajectory.start is None:
        return None, "An agent's prompt is kept with its steps, and this one is not there."
    texts = {"system": trajectory.start.system, "user": trajectory.start.prompt}
    return tuple({"role": role, "content": text} for role, text in texts.items() if text), None


def _findings(row: Row) -> Iterator[Block]:
    if claim := claim_sentence(row):
        yield Paragraph(claim, tone="fail")
    if sentences := sentences_on_tests(row):
        yield Verbatim("\n".join(sentences))


def _try(row: Row, which: str, context: ReportContext, full: bool) -> Iterator[Block]:
    steps = shown_steps(row, context.step_folders, None if full else USUAL_CHARS)
    if steps:
        yield Heading(f"Steps{which}", level=1)
        yield from step_blocks(steps)
    # An agent's reply is the diff of its work, which is news only where it did not become the patch.
    if not steps or (row.reply and not row.patch):
        yield Heading(f"Reply{which}")
        nothing = "The row holds none." if row.reply is None else "It was empty."
        yield Verbatim(row.reply) if row.reply else Paragraph(nothing)
    if row.patch:
        yield Heading(f"Patch{which}")
        yield Verbatim(row.patch, diff=True)
    yield Heading(f"Log{which}")
    yield Verbatim(row.log_tail) if row.log_tail.strip() else Paragraph("Nothing was printed.")


def _about(row: Row) -> dict[str, object]:
    times = {
        "the agent in all": row.agent_ms,
        "the model": row.model_ms,
        "retries": row.retry_ms or None,
        "the verifier": row.verify_ms,
    }
    tokens = {"in": row.tokens_in, "out": row.tokens_out}
    facts = {
        "attempt": row.attempt,
        "model": row.model,
        "served as": row.served_model,
        "steps": row.steps,
        "run": row.run,
        "rescores": row.rescored_from,
        "repeat": row.repeat,
        "time": row.time,
        "error": row.error,
        "refusal": row.refusal,
        "diff": None if row.diff_size is None else counted(row.diff_size, "line"),
        "repairs": ", ".join(row.repairs),
        "dropped": ", ".join(row.dropped),
        "took": ", ".join(f"{duration(ms)} for {what}" for what, ms in times.items() if ms is not None),
        "tokens": ", ".join(f"{count:,} {way}" for way, count in tokens.items() if count is not None),
        "cost": None if row.cost is None else amount(row.cost),
        "settings": ", ".join(f"{name}={value}" for name, value in row.settings.items()),
        "sandbox": row.sandbox,
    }
    return {what: value for what, value in facts.items() if value}


def _listed(facts: dict[str, object]) -> Verbatim:
    width = max(map(len, facts))
    return Verbatim("\n".join(f"{what:<{width}}  {' '.join(str(value).split())}" for what, value in facts.items()))
