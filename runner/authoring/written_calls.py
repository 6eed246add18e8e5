"""The calls that a hidden test makes into the project, read from its text where they cannot be traced."""

import re

from runner.authoring.draft import Draft
from runner.check.source import balanced
from runner.languages.declarations import DECLARED
from runner.text import lossy_text
from runner.tree import File

_LONGEST_STATEMENT = 12
"""In lines."""
_CALL = re.compile(r"(?:\w+(?:\.|::))*(\w+)(?=\()")
_ASSIGNMENT = re.compile(r"^\s*(?:let (?:mut )?|const |var )?(\w+) :?= (.*?);?$", re.M)
_LABELLED_ROW = re.compile(r'\s*\{(?:\w+: )?"([^"]+)", (.*)\},?$')


def calls_at(draft: Draft, file: str, number: int) -> list[str]:
    """The last call that a test makes at or before this line, after the variables that it is given."""
    name = file.removeprefix("/case/starter/").removeprefix("./")
    path = next((path for path in draft.hidden if f"/{path}".endswith(f"/{name}")), None)
    if path is None:
        return []
    lines = _lines(draft.hidden[path])
    start = next((at for at in reversed(range(min(number, len(lines)))) if DECLARED.match(lines[at])), number)
    ends = (at for at in range(number, number + _LONGEST_STATEMENT) if balanced("".join(lines[number - 1 : at])))
    body = "\n".join(lines[start + 1 : next(ends, number)])
    call = _last_call(draft, body)
    if not call:
        return []
    given = [
        f"{variable} = {value}"
        for variable, value in _ASSIGNMENT.findall(body)
        if re.search(rf"\b{variable}\b", call) and balanced(value) and call not in " ".join(value.split())
    ]
    return [*given, call]


def calls_in_row(draft: Draft, test: str, message: str) -> list[str]:
    """For a test that goes through a table: the call in the row whose label the message gives."""
    rows, function = {}, ""
    for line in (line for file in draft.hidden.values() for line in _lines(file)):
        if declared := DECLARED.match(line):
            function = declared[1]
        row = _LABELLED_ROW.match(line)
        if row and function == test.partition("/")[0] and f" {row[1]}," in message:
            rows[row[1]] = row[2]
    call = _last_call(draft, rows[max(rows, key=len)]) if rows else ""
    return [call] if call else []


def _last_call(draft: Draft, code: str) -> str:
    """Of the outermost ones. Empty if it calls nothing of the project's."""
    source = (line for path, file in draft.solved.items() if path not in draft.hidden for line in _lines(file))
    functions = {declared[1] for line in source if (declared := DECLARED.match(line))}
    last, covered = "", 0
    for call in _CALL.finditer(code):
        if call[1] in functions and call.start() >= covered:
            closing = (at + 1 for at in range(call.end(), len(code)) if code[at] == ")")
            covered = next((end for end in closing if balanced(code[call.end() : end])), call.end())
            last = " ".join(code[call.start() : covered].split())
    return last


def _lines(file: File) -> list[str]:
    return lossy_text(file.data).splitlines()
