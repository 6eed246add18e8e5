"""Why Python failed, from its tracebacks and from pytest's summary."""

import re
from collections.abc import Iterator

from runner.failures import Reason
from runner.languages.lacks import DENIED, QUOTED_NAME, Lack, LackMessage
from runner.languages.language import (
    LogReader,
    Signature,
)
from runner.languages.python.tracebacks import Raised, exceptions_in, is_assertion
from runner.languages.sources import Sources
from runner.languages.statuses import reason_of_status

_EXCEPTIONS = {
    "SyntaxError": Reason.SYNTAX_ERROR,
    "IndentationError": Reason.SYNTAX_ERROR,
    "TabError": Reason.SYNTAX_ERROR,
    "PyCompileError": Reason.SYNTAX_ERROR,
    "MemoryError": Reason.OUT_OF_MEMORY,
    "_ArrayMemoryError": Reason.OUT_OF_MEMORY,
    "TimeoutExpired": Reason.VERIFIER_TIMEOUT,
}
"""By the class's own name. Any other is an `exception`."""

_PYTEST_SUMMARY = re.compile(r"^(?:(?:FAILED|ERROR) [^\s:]++::.{1,500}? - |/[^\s:]++(?<=\.py):\d++: )(.*)", re.M)
_EXCEPTION_NAME = re.compile(r"[\w.]++(?=[:(]|$)")
_CALLED = re.compile(r"died with <Signals\.\w{1,12}: (\d{1,2})>|returned non-zero exit status (\d{1,3})")
_BEHIND_A_MARGIN = re.compile(
    r'^(.{0,200}Traceback \(most recent call last\):\n)?( *+\S.{0,80}?)(  File ".*+(?:\n\2.*+)++)', re.M
)
_ON_ONE_LINE = re.compile(r'Traceback \(most recent call last\): ++(File ".*+)')
_EXCEPTION_IN_LINE = re.compile(r"[ .](\w{1,60}(?:Error|Exception))(?::|$)")
_FILE = re.compile(r'File "([^"\n]{1,300}+)"')
_LIBRARY_PLACES = ("/site-packages/", "/dist-packages/", "/lib/python", "/lib64/python", "<frozen ")

SIGNATURES = (
    Signature("doctest-failure", Reason.CHECK_FAILED, r"^Expected(?::\n(?:    .*+\n)++| nothing\n)Got(?::| nothing)$"),
    Signature("py-compile", Reason.SYNTAX_ERROR, r"^Sorry: (?:Indentation|Tab)Error: "),
    Signature("pytest-timeout", Reason.VERIFIER_TIMEOUT, r"^\+{3,200} Timeout \+{3}"),
    Signature("faulthandler-timeout", Reason.VERIFIER_TIMEOUT, r"^Timeout \(\d++:\d\d:\d\d[.\d]*+\)!$"),
    Signature("subprocess-timeout", Reason.VERIFIER_TIMEOUT, r"' timed out after [\d.]++ seconds", mere_words=True),
    Signature("python-fatal", Reason.SIGNAL, r"^.{0,200}?Fatal Python error: ", mere_words=True),
    Signature("doctest-exception", Reason.EXCEPTION, r"^Exception raised:\n    Traceback "),
    Signature(
        "pytest-internal",
        Reason.EXCEPTION,
        r"^INTERNALERROR> |^!++ Interrupted: \d++ errors? during collection|^E ++fixture '\w++' not found$",
    ),
    Signature(
        "python-cannot-start", Reason.EXCEPTION, r"^\S{0,200}python[\d.]*+: (?:No module named |can't open file )"
    ),
)

LACK_MESSAGES = (
    LackMessage(
        "subprocess", Lack.TOOL, rf"child_exception_type.*+\n.*\[Errno 2\] No such file or directory: {QUOTED_NAME}"
    ),
    LackMessage("import", Lack.PYTHON_MODULE, r"No module named \\?'?([\w.]{1,200}+)"),
    LackMessage(
        "python-syntax",
        Lack.SYNTAX,
        r'File "([^"<\n]{1,300}+)", line \d++\n(?:.*+\n){0,3}?[E ]*+(?:Syntax|Indentation|Tab)Error',
    ),
    # With frames above it, it would be code that some running code compiles.
    LackMessage(
        "inline-syntax",
        Lack.INLINE_SYNTAX,
        r'(?:\A|^(?! |Traceback).*+\n)  File "<(?:string|stdin)>", line \d++\n ++(.{1,300}+)\n(?: .*+\n)?'
        r"(?:Syntax|Indentation|Tab)Error",
    ),
    LackMessage("python-write", Lack.WRITABLE, rf"\[Errno (?:13|30)\] {DENIED}: (?!'/(?!case/)){QUOTED_NAME}"),
    LackMessage(
        "python-name",
        Lack.LIBRARY,
        r"cannot import name '(\w{1,200}+)' from '[\w.]{1,200}+' \((?:unknown location|/(?!case/|tmp/))",
    ),
    LackMessage(
        "pytest-plugin", Lack.LIBRARY, r"error: unrecognized arguments: (--[\w-]{1,200}+)(?=.{0,500}+\n ++inifile: )"
    ),
    LackMessage("pytest-fixture", Lack.LIBRARY, r"^E ++fixture '(\w{1,200}+)' not found$"),
)


def read_failures(log: str, reader: LogReader) -> Iterator[Reason | None]:
    reported = False
    for raised in exceptions_in(log, reader.sources.assertion_classes):
        reason = _of_exception(raised, reader)
        reported = reported or reason is not None
        yield reason
    if reported:
        return
    # The summary cuts messages short, so it is read only where there is no report, as under `--tb=no`.
    yield from map(_of_summary, _PYTEST_SUMMARY.findall(log))
    # A traceback in a repr, as `print(done.stderr)` gives for bytes.
    reprs = (line for line in log.split("\n") if '\\n  File "' in line)
    yield reader.of_relayed("\n".join(reprs).replace("\\n", "\n"))
    yield from _of_reshaped(log, reader)


def _of_exception(raised: Raised, reader: LogReader) -> Reason | None:
    name = raised.name.rpartition(".")[2]
    if _was_handled(raised, reader.sources):
        return None
    if raised.assertion:
        timed_out = name == "Failed" and re.match(r"Timeout (?:>|\(>)", raised.message)
        return Reason.VERIFIER_TIMEOUT if timed_out else reader.of_assertion(raised.message)
    # With no memory left, Python may print the name alone.
    if raised.bare and (reader.quoted or name != "MemoryError"):
        return None
    if name == "CalledProcessError" and (called := _CALLED.search(raised.message)):
        signal, status = called.groups()
        return reason_of_status(-int(signal) if signal else int(status)) or Reason.EXCEPTION
    if "Timeout" in name and _raised_by_verifier(raised, reader.sources):
        return Reason.VERIFIER_TIMEOUT
    if raised.message.startswith("[Errno 12]"):
        return Reason.OUT_OF_MEMORY
    return _EXCEPTIONS.get(name, Reason.EXCEPTION)


def _was_handled(raised: Raised, sources: Sources) -> bool:
    """Whether the code under test caught the exception, and only printed it.

    A traceback starts where the exception was caught. An uncaught one starts at the top of a script.
    """
    if not raised.whole or not raised.frames:
        return False
    first = raised.frames[0]
    return first.function not in ("<module>", "") and sources.is_under_test(first.file)


def _raised_by_verifier(raised: Raised, sources: Sources) -> bool:
    for frame in reversed(raised.frames):
        in_library = any(place in frame.file for place in _LIBRARY_PLACES)
        if not in_library:
            return sources.is_own(frame.file)
    return False


def _of_reshaped(log: str, reader: LogReader) -> Iterator[Reason | None]:
    """The reasons in tracebacks behind a margin, as `diff` or `sed` gives them, or on one line, as `echo $out` does."""

    def is_of_starter(traceback: str) -> bool:
        """Whether it names a file under test. One that does not may be the text that a comparison expected."""
        return any(map(reader.sources.is_under_test, _FILE.findall(traceback)))

    if "File " not in log:
        return
    blocks = [
        head + lines.replace(f"\n{margin}", "\n")
        for head, margin, lines in _BEHIND_A_MARGIN.findall(log)
        if is_of_starter(lines)
    ]
    yield reader.of_relayed("\n=====\n".join(blocks))
    for line in filter(is_of_starter, _ON_ONE_LINE.findall(log)):
        if raised := _EXCEPTION_IN_LINE.search(line.rpartition('File "')[2]):
            yield reason_of_exception_text(raised[1])


def _of_summary(line: str) -> Reason | None:
    """The reason in what pytest says of a test in one line, which it may cut short with `...`."""
    if line.startswith("Failed: Timeout"):
        return Reason.VERIFIER_TIMEOUT
    word = line.partition(" ")[0].partition(":")[0].removesuffix("...")
    if is_assertion(word) or any(known.startswith(word) for known in ("assert", "AssertionError", "Failed")):
        return Reason.CHECK_FAILED if word else None
    if word.endswith("Warning") or not re.match(r"[\w.]++(?::|$)", line):
        return None
    return _EXCEPTIONS.get(word.rpartition(".")[2], Reason.EXCEPTION)


def reason_of_exception_text(line: str) -> Reason | None:
    """The reason for an exception's name, alone or as in `KeyError('x')` and `KeyError: 'x'`."""
    named = _EXCEPTION_NAME.match(line)
    name = named[0].rpartition(".")[2] if named else ""
    if name.startswith("Assertion"):
        return Reason.CHECK_FAILED
    if name in _EXCEPTIONS:
        return _EXCEPTIONS[name]
    return Reason.EXCEPTION if re.fullmatch(r"\w+(?:Error|Exception)", name) else None
