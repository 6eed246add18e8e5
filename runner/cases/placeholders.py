"""The notes that `scar new` leaves for a case's author. While one stands, the case is not finished."""

from collections.abc import Iterator

from runner.cases.case import Case, CodingCase
from runner.cases.prompt import messages_for
from runner.errors import InputError
from runner.text import shown

MARK = "TODO(scar)"
MEND = f"write what each {MARK} line asks for, and delete the line"


def says_something(note: str) -> bool:
    """Whether a note such as origin.md is more than headings and placeholders."""
    if MARK not in note:
        return bool(note.strip())
    return any(line.strip() and MARK not in line and not line.startswith("#") for line in note.splitlines())


def placeholders(case: Case) -> Iterator[str]:
    """Where the first placeholder stands in the prompt and in the verifier, or in a contract case's messages."""
    if not isinstance(case, CodingCase):
        if any(MARK in str(message) for message in messages_for(case)):
            yield f"{shown(case.path)}: {case.name}"
        return
    for name, text in (("prompt.md", case.prompt), (case.verifier.name, case.verifier.text)):
        if (at := text.find(MARK)) >= 0:
            line = text.count("\n", 0, at) + 1
            yield f"{shown(case.path / name)}:{line}"


def require_finished(case: Case) -> None:
    for place in placeholders(case):
        raise InputError(f"{place}: this case still has placeholders, so nothing was sent; {MEND}")
