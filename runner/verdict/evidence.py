"""Loud or quiet: what a failed verifier's log says went wrong."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from runner.failures import Reason
from runner.languages import LANGUAGES, SIGNATURES
from runner.languages.python.failures import reason_of_exception_text
from runner.languages.sources import Sources
from runner.languages.statuses import reason_of_status
from runner.text import without_colour
from runner.verdict.printed import Printed, read_json

PRECEDENCE = (
    Reason.CHECK_FAILED,
    Reason.OUT_OF_MEMORY,
    Reason.MALFORMED_DIFF,
    Reason.DOES_NOT_APPLY,
    Reason.SYNTAX_ERROR,
    Reason.VERIFIER_TIMEOUT,
    Reason.EXCEPTION,
    Reason.SIGNAL,
)
"""A failed assertion stands, whatever else happened. After it, a cause comes before what it leads to."""

_MOST_RELAYS = 3
_ERROR_KEY = re.compile(r"err|exc|trace|reason|message|detail|status|fail(?!ure_mode)")
_DATA_KEY = re.compile(r"expect|want|input|name|task")
_STATUS_KEY = re.compile(r"(?:return|exit)_?(?:code|status)|rc")
_TIMED_OUT = re.compile(r"(?i)timed?[ _-]?out(?: after .{1,30}|\.)?")


def reason_in(log: str, sources: Sources) -> Reason | None:
    """The reason for a failure, by the verifier's log. None when the log fits no rule."""
    return _Reader(sources).reason(log)


@dataclass(frozen=True)
class _Reader:
    sources: Sources
    depth: int = 0
    """How many messages and JSON strings the text lies within."""
    quoted: bool = False
    """The text is an assertion's message, where only another program's whole report counts, and no mere words."""

    def reason(self, text: str) -> Reason | None:
        found = set()
        for reason in self._reasons(text):
            if reason is Reason.CHECK_FAILED:
                return reason
            found.add(reason)
        return next((reason for reason in PRECEDENCE if reason in found), None)

    def _reasons(self, text: str) -> Iterator[Reason | None]:
        for language in LANGUAGES:
            text = language.unwrap_log(text)
        printed = read_json(text)
        yield from self._relayed_in_json(printed)
        for language in LANGUAGES:
            yield from language.read_failures(printed.rest, self)
        yield from self._of_signatures(printed.rest)

    def of_relayed(self, text: str) -> Reason | None:
        if self.depth >= _MOST_RELAYS or not text:
            return None
        return replace(self, depth=self.depth + 1).reason(without_colour(text))

    def _relayed_in_json(self, printed: Printed) -> Iterator[Reason | None]:
        texts: dict[str, None] = {}
        last_lines: list[str] = []
        for key, value in printed.members():
            if isinstance(value, str) and not _DATA_KEY.match(key):
                texts[value] = None
                if _ERROR_KEY.search(key) and 'File "' not in value:
                    last_lines.append(value.strip().rpartition("\n")[2])
            elif value is True and key in ("timed_out", "timeout", "timedout"):
                yield Reason.VERIFIER_TIMEOUT
            elif isinstance(value, int) and _STATUS_KEY.fullmatch(key):
                yield reason_of_status(value)
        relayed = self.of_relayed("\n=====\n".join(texts))
        yield relayed
        if relayed is None and not self.quoted:
            yield from map(_of_error_text, last_lines)

    def of_assertion(self, message: str) -> Reason:
        """The reason for a failed assertion: quiet, unless its message is another program's crash, or a repr of one."""
        message = message.replace("\\n", "\n")
        if "\n" not in message.strip():
            return Reason.CHECK_FAILED
        return replace(self, quoted=True).of_relayed(message) or Reason.CHECK_FAILED

    def _of_signatures(self, text: str) -> Iterator[Reason]:
        for signature in SIGNATURES:
            if "message" in signature.regex.groupindex:
                yield from (self.of_assertion(match["message"]) for match in signature.regex.finditer(text))
            elif not (self.quoted and signature.mere_words) and signature.regex.search(text):
                yield signature.reason


def _of_error_text(line: str) -> Reason | None:
    """The reason in a JSON member such as `"error": "KeyError('x')"` or `"error": "timed out"`."""
    return Reason.VERIFIER_TIMEOUT if _TIMED_OUT.fullmatch(line) else reason_of_exception_text(line)
