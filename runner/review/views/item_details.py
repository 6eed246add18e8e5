"""All that is shown of one item, in words that the table, the terminal and the page share."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.cases.case import Case, CodingCase, Kind
from runner.cases.prompt import messages_for
from runner.display.phrases import percent
from runner.hints import hint
from runner.reports.views.steps import ShownSteps
from runner.results.labels import Label, disagree
from runner.results.named_tests import sentences_on_tests
from runner.results.row import Row
from runner.review.keeping import known_as
from runner.review.queue import QueueItem
from runner.review.views.log_excerpt import failing_part
from runner.text import one_line, printable

_WRAPPED = 65
"""A line of prose this long was broken by its editor, not by its meaning."""
_MOST_CHARS = 100_000


@dataclass(frozen=True)
class QueueReason:
    """Why an item stands where it does in the queue."""

    short: str
    long: str


@dataclass(frozen=True)
class ItemDetails:
    """All that is shown of an item. Its texts are printable, but a patch is left as it is, for the diff views."""

    row: Row
    reasons: tuple[QueueReason, ...]
    models: tuple[str, ...]
    notices: tuple[str, ...]
    labels: tuple[Label, ...]
    tests: tuple[str, ...]
    failure: str
    log: str
    reply: str | None
    reference: str | None
    prompt: str | None
    markdown: bool
    """Whether the prompt and the origin are prompt.md and origin.md, and not a contract's fields."""
    origin: str | None
    steps: ShownSteps | None


def details_of(
    item: QueueItem, case: Case | None, labels: Sequence[Label], run_name: str, steps: ShownSteps | None = None
) -> ItemDetails:
    row = item.row
    reply = None if row.agent and row.patch else row.reply or row.refusal  # An agent's reply is its patch.
    known = known_as(row, case)
    notices = list(notices_for(row, case, run_name))
    if known and all(label.kept != known for label in labels):
        notices.append(f"The case holds this change already, as {one_line(known)}.")
    return ItemDetails(
        row=row,
        reasons=tuple(reasons_for(item, labels)),
        models=tuple(models_of(item)),
        notices=tuple(notices),
        labels=tuple(labels),
        tests=tuple(sentences_on_tests(row)),
        failure=failure_of(row),
        log=_cut(row.log_tail or row.error or ""),
        reply=_cut(reply) if reply else None,
        reference=case.solution if isinstance(case, CodingCase) else None,
        prompt=_prompt(case) if case else None,
        markdown=isinstance(case, CodingCase),
        origin=reflowed(_cut(case.origin)) if case and case.origin else None,
        steps=steps,
    )


def failure_of(row: Row) -> str:
    """The part of the row's log that tells of the failure. A contract that ran no code logs nothing else."""
    log = row.log_tail or row.error or ""
    return _cut(log) if row.kind == Kind.CONTRACT and not row.sandbox else failing_part(log)


def reasons_for(item: QueueItem, labels: Sequence[Label]) -> Iterator[QueueReason]:
    if disagree(labels):
        yield QueueReason(
            "labels disagree", "people read this differently, which may itself mean that the case is unclear"
        )
    if item.row.repeated_mistake:
        source = one_line(re.sub(r"\b([0-9a-f]{10})[0-9a-f]{30,}", r"\1", item.source or ""), 60)
        short = f"repeated the mistake (fix: {source})" if source else "repeated the mistake"
        yield QueueReason(short, "like the culprit, it passes the tests of the task and fails those of the fix")
    if found := item.regression:
        passed = f"{one_line(found.baseline, 60)} passed this case in run {one_line(found.run, 40)}"
        new = f", before {one_line(found.model, 60)} tried it" if found.model != found.baseline else ""
        yield QueueReason("regression", passed + new)
    if item.claim:
        yield QueueReason("claimed success", f'the verifier disagrees with the agent, which said "{item.claim}"')
    if item.peek:
        yield QueueReason("looks at the tests", f"it passed, and adds a line that may fool the check: {item.peek}")
    if item.likeness is not None:
        hint = "it passed, and shares that much of its change with the nearest patch that is known to be right"
        yield QueueReason(f"{percent(item.likeness)} alike", hint)
    if item.agreement > 1:
        hint = "the verifier may be too strict" if item.row.passed is False else "they gave the same answer"
        yield QueueReason(f"{item.agreement} models agree", hint)
    if item.flaky:
        yield QueueReason("flaky", "this very answer has both passed and failed, with the case unchanged")


def models_of(item: QueueItem) -> Iterator[str]:
    for model, times in sorted(Counter(row.model for row in item.votes).items()):
        yield one_line(model, 60) + (f" \N{MULTIPLICATION SIGN}{times}" if times > 1 else "")


def notices_for(row: Row, case: Case | None, run_name: str) -> Iterator[str]:
    if case is None:
        yield "The case is gone from the workspace, or does not load. This is what the row holds."
    elif row.input_hash and row.input_hash != case.input_hash:
        yield "The prompt or starter has changed since this attempt. The prompt and reference here are today's."
    elif row.case_hash and row.case_hash != case.hash:
        yield f"The case has changed since this verdict. `{hint('rescore', run_name)}` judges it again."
    if case and case.retired:
        yield "The case is retired."
    if row.passed is not None and row.patch is None and row.reply is None:
        yield "The row holds neither a patch nor a reply, so a label goes by its log."
    if row.dropped:
        yield f"Changes to protected files were dropped: {one_line(', '.join(row.dropped))}"


def reflowed(text: str) -> str:
    """Markdown with its hard-wrapped paragraphs joined, to be wrapped again at any width. Short lines stay lines."""
    lines: list[str] = []
    fenced, runs_on = False, False
    for line in text.strip("\n").split("\n"):
        fence = line.lstrip().startswith(("```", "~~~"))
        fenced ^= fence
        prose = not (fenced or fence or re.match(r"\s*$| {4}|\t|\s*[#|>]", line))
        if runs_on and prose and not re.match(r"\s*(?:[-*+]|\d+[.)]) ", line):
            lines[-1] += f" {line.strip()}"
        else:
            lines.append(line)
        runs_on = prose and len(line) >= _WRAPPED
    return "\n".join(lines)


def _prompt(case: Case) -> str:
    if isinstance(case, CodingCase):
        return reflowed(_cut(case.prompt))
    messages = [(message.get("role"), message.get("content")) for message in messages_for(case)]
    texts = [(role, text if isinstance(text, str) else json.dumps(text, indent=2)) for role, text in messages]
    return _cut("\n\n".join(f"[{role}]\n{text}" if texts[1:] else text for role, text in texts))


def _cut(text: str) -> str:
    more = f"\n… {len(text) - _MOST_CHARS:,} more characters" if len(text) > _MOST_CHARS else ""
    return printable(text[:_MOST_CHARS]).rstrip() + more
