"""What a model is told after a failed try. It learns what went wrong, and never how it is checked."""

import json
import re

from runner import limits
from runner.cases.case import Case, CodingCase, ContractCase
from runner.cases.prompt import FORMAT_REQUESTS, Messages
from runner.edit_format import recorded_format
from runner.languages import LANGUAGES
from runner.patch import answer_of
from runner.results.row import Row
from runner.text import lossy_bytes, lossy_text, printable

MOST_CHARS = 2000
_WITHHELD = "[withheld]"
_SHORTEST_QUOTE = 8
"""A shorter line of source, such as `done` or `42`, is withheld only where it is a log line of its own."""

_MARGIN = re.compile(r"^(?:[\s>|+-]|E\s|\d+\s*[|:])*")
_SHORTEST_PIECE = 12
"""Of a line of source that was cut in two, as by a verifier that relays only the tail of a log."""

_ECHOES = {
    **{tool: echo for language in LANGUAGES for tool, echo in language.source_echoes.items()},
    "our own note": r"(does not match expect_log: ).*",
}
"""Where tools quote source in part or in their own spelling, so that no line of it matches. Group 1 stays."""


def what_went_wrong(case: Case, failed: Row) -> str:
    log = failed.log_tail
    if len(log) >= limits.LOG_TAIL_CHARS:
        log = log.partition("\n")[2]  # The cut may have left part of a line of source, which would not be recognised.
    log = printable(_without(log, _private_lines(case)))[-MOST_CHARS:].strip()
    return f"That did not pass: {failed.failure_mode} ({failed.reason}).\n\n{log}".rstrip()


def follow_up(case: Case, failed: Row) -> Messages:
    """The failed reply, and the message that answers it."""
    again = "Answer again."
    if isinstance(case, CodingCase):
        again = f"The files are back as they were at first. {FORMAT_REQUESTS[recorded_format(failed.settings)].again}"
    said = lossy_bytes(answer_of(failed.reply or "")).decode()
    return (
        {"role": "assistant", "content": said if said.strip() else "(no answer)"},
        {"role": "user", "content": f"{what_went_wrong(case, failed)}\n\n{again}"},
    )


def _private_lines(case: Case) -> set[str]:
    """The lines of the verifier, its helpers and the hidden files, less those that the starter has too."""

    def lines(*texts: bytes) -> set[str]:
        found = {line.strip() for text in texts for line in lossy_text(text).splitlines()}
        # unittest prints a test's docstring without its quotes.
        return found | {line.strip(line[0]).strip() for line in found if line.startswith(('"""', "'''"))}

    if isinstance(case, ContractCase):
        return lines(lossy_bytes(case.check.text)) - {""} if case.check else set()
    assert isinstance(case, CodingCase)
    private = [file.data for tree in (case.hidden, case.helpers) for file in tree.values() if not file.binary]
    known = [file.data for file in case.starter.values() if not file.binary]
    return lines(lossy_bytes(case.verifier.text), *private) - lines(*known) - {""}


def _without(log: str, private: set[str]) -> str:
    if not private:
        return log
    for echo in _ECHOES.values():
        log = re.sub(echo, rf"\1{_WITHHELD}", log, flags=re.M)
    quotes = [
        spelling
        for line in sorted((line for line in private if len(line) >= _SHORTEST_QUOTE), key=len, reverse=True)
        for spelling in {line, json.dumps(line)[1:-1], json.dumps(line, ensure_ascii=False)[1:-1], repr(line)[1:-1]}
    ]
    for quote in quotes:
        log = log.replace(quote, _WITHHELD)
    for quote in quotes:
        log = _without_end_of(quote, log)
    kept = (_WITHHELD if {line.strip(), _MARGIN.sub("", line).strip()} & private else line for line in log.split("\n"))
    return re.sub(rf"(?m)(^[ >]*{re.escape(_WITHHELD)}\n\s*?){{2,}}", _WITHHELD + "\n", "\n".join(kept))


def _without_end_of(quote: str, log: str) -> str:
    """Withholds the end of a quoted line of source, with which a log that was cut to its tail may begin."""
    if len(quote) <= _SHORTEST_PIECE or quote[-_SHORTEST_PIECE:] not in log:
        return log
    for start in range(max(1, len(quote) - len(log)), len(quote) - _SHORTEST_PIECE + 1):
        if (piece := quote[start:]) in log:
            return re.sub(rf"""(?m)(^|["']|: |\.\.\.){re.escape(piece)}(?=$|\\n)""", rf"\1{_WITHHELD}", log)
    return log
