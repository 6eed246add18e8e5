"""Drafts prompt.md from how the starter fails, and never from the commit's message, which often tells the fix."""

import re
from dataclasses import replace

from runner.authoring.draft import Draft
from runner.authoring.rehearsal import Rehearsal
from runner.authoring.symptom import symptom_of
from runner.authoring.ticket import Ticket, ticket_for
from runner.authoring.traces import ticket_from_traces
from runner.check.demands import Demand, changed_signatures, untold_demands
from runner.text import fenced, lossy_text, one_line, printable
from runner.tree import Tree

_LONGEST_LINE = 700
_TELLING_LENGTH = 12
_PASSING_DETAIL = ((r"/case/starter/", ""), (r" at 0x[0-9a-f]+", ""), (r"/tmp/pytest-of-[^/]+/pytest-\d+", "/tmp"))
_REQUIREMENTS = {
    "name": "The name {} must exist.",
    "parameter": "The parameter {} must exist.",
    "exception": "The exception to raise is {}.",
    "module": "The module {} must exist.",
    "text": "This text must be used as it stands: {}",
}


def prompt_for(draft: Draft, rehearsal: Rehearsal | None) -> tuple[str, bool]:
    """Gives the prompt, and whether the case is loose: the prompt shows its only failing example."""
    ticket = _ticket(draft, rehearsal) if rehearsal and rehearsal.shows_fault else Ticket([], False)
    symptom = _without_the_fix([*map(_tidy, "\n\n".join(ticket.parts).split("\n"))], draft)
    parts = ["# Find and fix the fault"]
    if ticket.parts:
        parts += ["This is what the code does now, and what is expected of it.", "\n".join(symptom)]
    elif draft.changed_tests:
        names = "\n".join(one_line(name) for name in draft.changed_tests[:8])
        parts += ["These tests fail on the code below. You are not given their source.", fenced(names)]
    else:
        parts.append("The code below has a fault, which tests that you are not given will show.")
    parts += requirements_of(draft, "\n".join(parts), rehearsal)
    parts.append("Fix the code, not only for these inputs, and keep all else working as it does now.")
    return "\n\n".join(parts) + "\n", ticket.is_loose


def _ticket(draft: Draft, rehearsal: Rehearsal) -> Ticket:
    if rehearsal.after.by_pytest and rehearsal.turned:
        return ticket_for(draft, rehearsal)
    if ticket := ticket_from_traces(draft, rehearsal):
        return ticket
    symptom = "\n".join(symptom_of(draft, rehearsal)).strip("\n")
    return Ticket([fenced(symptom)] if symptom else [], is_loose=len(rehearsal.turned) == 1)


def requirements_of(draft: Draft, told: str, rehearsal: Rehearsal | None) -> list[str]:
    """Paragraphs that give the names and texts which the tests demand, and which `told` lacks."""
    case = draft.as_shown()
    # An error that says that a name is missing does not give its signature.
    with_signature = [demand for demand in untold_demands(case, draft.solved) if demand.signature]
    untold = untold_demands(replace(case, prompt=told), draft.solved)
    lines = list(map(_requirement, (*with_signature, *untold)))
    # Tests that do not compile tell nothing of what they call.
    if rehearsal and not rehearsal.before.passed and not rehearsal.before.failed:
        lines += [f"{_quoted(head)} must exist." for head in changed_signatures(case, draft.solved)]
    return ["Other code depends on these:", "\n".join(f"- {line}" for line in dict.fromkeys(lines))] if lines else []


def _requirement(demand: Demand) -> str:
    if demand.signature:
        return f"{_quoted(demand.signature)} must exist."
    return _REQUIREMENTS[demand.kind].format(_quoted(demand.text))


def _quoted(text: str) -> str:
    return f"`` {printable(text)} ``" if "`" in text else f"`{printable(text)}`"


def _tidy(line: str) -> str:
    for pattern, plain in _PASSING_DETAIL:
        line = re.sub(pattern, plain, line)
    line = printable(line.replace("\x1b", "\\x1b")).rstrip()  # Colour codes may be the very symptom.
    return line if len(line) <= _LONGEST_LINE else line[: _LONGEST_LINE - 1] + "…"


def _without_the_fix(lines: list[str], draft: Draft) -> list[str]:
    """A test that compares source text, say, would quote the fix in its message."""
    telling = [line for line in new_lines(draft.starter, draft.solved) if len(line) >= _TELLING_LENGTH]
    return [line for line in lines if not any(part in " ".join(line.split()) for part in telling)]


def new_lines(old: Tree, new: Tree) -> set[str]:
    """Those that a file of `new` has and that file in `old` lacks, with single spaces."""

    def squeezed(tree: Tree, path: str) -> set[str]:
        text = lossy_text(tree[path].data) if path in tree else ""
        return {" ".join(line.split()) for line in text.splitlines()}

    changed = (path for path, file in new.items() if file != old.get(path))
    return {line for path in changed for line in squeezed(new, path) - squeezed(old, path)}
