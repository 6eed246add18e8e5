"""Loud or quiet: what a failed verifier's log says went wrong."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from runner.failures import Reason
from runner.text import without_colour
from runner.verdict.printed import Printed, read_json
from runner.verdict.signatures import PYTHON_EXCEPTIONS, SIGNATURES, reason_of_status
from runner.verdict.sources import Sources, is_library
from runner.verdict.tracebacks import Raised, exceptions_in, is_assertion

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
_PYTEST_SUMMARY = re.compile(r"^(?:(?:FAILED|ERROR) [^\s:]++::.{1,500}? - |/[^\s:]++(?<=\.py):\d++: )(.*)", re.M)
_EXCEPTION_NAME = re.compile(r"[\w.]++(?=[:(]|$)")
_ERROR_KEY = re.compile(r"err|exc|trace|reason|message|detail|status|fail(?!ure_mode)")
_DATA_KEY = re.compile(r"expect|want|input|name|task")
_STATUS_KEY = re.compile(r"(?:return|exit)_?(?:code|status)|rc")
_CALLED = re.compile(r"died with <Signals\.\w{1,12}: (\d{1,2})>|returned non-zero exit status (\d{1,3})")
_BEHIND_A_MARGIN = re.compile(
    r'^(.{0,200}Traceback \(most recent call last\):\n)?( *+\S.{0,80}?)(  File ".*+(?:\n\2.*+)++)', re.M
)
_ON_ONE_LINE = re.compile(r'Traceback \(most recent call last\): ++(File ".*+)')
_EXCEPTION_IN_LINE = re.compile(r"[ .](\w{1,60}(?:Error|Exception))(?::|$)")
_FILE = re.compile(r'File "([^"\n]{1,300}+)"')
_RUST_PANIC = re.compile(r"^thread '.{1,300}?' (?:\(\d+\) )?panicked at ([^\s:]++):(\d{1,9}):\d++:\n(.*)", re.M)
_RUST_RUNTIME = ("called `", "index out of", "attempt to ", "range ", "byte index", "slice index")


def reason_in(log: str, sources: Sources) -> Reason | None:
    """None when the log fits no rule."""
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
        printed = read_json(text)
        yield from self._relayed_in_json(printed)
        reported = False
        for raised in exceptions_in(printed.rest, self.sources.assertion_classes):
            reason = self._of_exception(raised)
            reported = reported or reason is not None
            yield reason
        # The summary cuts messages short, so it is read only where there is no report, as under `--tb=no`.
        if not reported:
            yield from (_of_summary(line) for line in _PYTEST_SUMMARY.findall(printed.rest))
        # A traceback in a repr, as `print(done.stderr)` gives for bytes.
        if not reported:
            reprs = (line for line in printed.rest.split("\n") if '\\n  File "' in line)
            yield self._within("\n".join(reprs).replace("\\n", "\n"))
            yield from self._of_reshaped(printed.rest)
        yield from self._of_signatures(printed.rest)
        yield from self._of_rust_panics(printed.rest)

    def _within(self, text: str) -> Reason | None:
        if self.depth >= _MOST_RELAYS or not text:
            return None
        return replace(self, depth=self.depth + 1).reason(without_colour(text))

    def _of_reshaped(self, text: str) -> Iterator[Reason | None]:
        """Tracebacks behind a margin, as `diff` or `sed` gives them, or on one line, as `echo $out` does."""
        if "File " not in text:
            return
        blocks = [
            head + lines.replace(f"\n{margin}", "\n")
            for head, margin, lines in _BEHIND_A_MARGIN.findall(text)
            if self._is_of_starter(lines)
        ]
        yield self._within("\n=====\n".join(blocks))
        for line in filter(self._is_of_starter, _ON_ONE_LINE.findall(text)):
            if raised := _EXCEPTION_IN_LINE.search(line.rpartition('File "')[2]):
                yield _of_error_text(raised[1])

    def _is_of_starter(self, traceback: str) -> bool:
        """One that is not may be the text that a comparison expected."""
        return any(map(self.sources.is_under_test, _FILE.findall(traceback)))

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
        relayed = self._within("\n=====\n".join(texts))
        yield relayed
        if relayed is None and not self.quoted:
            yield from map(_of_error_text, last_lines)

    def _of_exception(self, raised: Raised) -> Reason | None:
        name = raised.name.rpartition(".")[2]
        if self._was_handled(raised):
            return None
        if raised.assertion:
            timed_out = name == "Failed" and re.match(r"Timeout (?:>|\(>)", raised.message)
            return Reason.VERIFIER_TIMEOUT if timed_out else self._of_assertion(raised.message)
        # With no memory left, Python may print the name alone.
        if raised.bare and (self.quoted or name != "MemoryError"):
            return None
        if name == "CalledProcessError" and (called := _CALLED.search(raised.message)):
            return reason_of_status(-int(called[1]) if called[1] else int(called[2])) or Reason.EXCEPTION
        if "Timeout" in name and self._raised_by_verifier(raised):
            return Reason.VERIFIER_TIMEOUT
        if raised.message.startswith("[Errno 12]"):
            return Reason.OUT_OF_MEMORY
        return PYTHON_EXCEPTIONS.get(name, Reason.EXCEPTION)

    def _of_assertion(self, message: str) -> Reason:
        """A failed assertion is quiet, unless its message is another program's crash, as it is or in a repr."""
        message = message.replace("\\n", "\n")
        if "\n" not in message.strip():
            return Reason.CHECK_FAILED
        return replace(self, quoted=True)._within(message) or Reason.CHECK_FAILED

    def _was_handled(self, raised: Raised) -> bool:
        """A traceback starts where the exception was caught. An uncaught one starts at the top of a script."""
        if not raised.whole or not raised.frames:
            return False
        first = raised.frames[0]
        return first.function not in ("<module>", "") and self.sources.is_under_test(first.file)

    def _raised_by_verifier(self, raised: Raised) -> bool:
        callers = [frame.file for frame in raised.frames if not is_library(frame.file)]
        return bool(callers) and self.sources.is_own(callers[-1])

    def _of_signatures(self, text: str) -> Iterator[Reason]:
        for signature in SIGNATURES:
            if "message" in signature.regex.groupindex:
                yield from (self._of_assertion(match["message"]) for match in signature.regex.finditer(text))
            elif not (self.quoted and signature.mere_words) and signature.regex.search(text):
                yield signature.reason

    def _of_rust_panics(self, text: str) -> Iterator[Reason]:
        """`assert!` with a message of its own prints just what `panic!` does, so only the source tells them apart."""
        for file, number, message in _RUST_PANIC.findall(text):
            if not message.startswith(_RUST_RUNTIME) and "assert" in self.sources.line(file, int(number)):
                yield Reason.CHECK_FAILED


def _of_summary(line: str) -> Reason | None:
    """From what pytest says of a test in one line, which it may cut short with `...`."""
    if line.startswith("Failed: Timeout"):
        return Reason.VERIFIER_TIMEOUT
    word = line.partition(" ")[0].partition(":")[0].removesuffix("...")
    if is_assertion(word) or any(known.startswith(word) for known in ("assert", "AssertionError", "Failed")):
        return Reason.CHECK_FAILED if word else None
    if word.endswith("Warning") or not re.match(r"[\w.]++(?::|$)", line):
        return None
    return PYTHON_EXCEPTIONS.get(word.rpartition(".")[2], Reason.EXCEPTION)


def _of_error_text(line: str) -> Reason | None:
    """From a JSON member such as `"error": "KeyError('x')"` or `"error": "timed out"`."""
    if re.fullmatch(r"(?i)timed?[ _-]?out(?: after .{1,30}|\.)?", line):
        return Reason.VERIFIER_TIMEOUT
    named = _EXCEPTION_NAME.match(line)
    name = named[0].rpartition(".")[2] if named else ""
    if name.startswith("Assertion"):
        return Reason.CHECK_FAILED
    return PYTHON_EXCEPTIONS.get(name, Reason.EXCEPTION if re.fullmatch(r"\w+(?:Error|Exception)", name) else None)
