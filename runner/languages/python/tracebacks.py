"""Python's exceptions in a log, as the interpreter, unittest and pytest print them."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

_HEADER = "Traceback (most recent call last):"
_FRAME = re.compile(r' *File "(.{1,500}?)", line \d+(?:, in (.*))?$')
_NAMED = re.compile(r"([A-Za-z_][\w.<>]*+)(?::(?: |$)(.*)|$)")
_ALONE = re.compile(r"(?:[a-z_]\w*+\.)*+(?:[A-Z]\w*(?:Error|Exception)|TimeoutExpired)(?:: |$)")
_GROUP_MARGIN = re.compile(r"^ ++[|+] (?:Exception Group )?", re.M)
_CHAINED = ("During handling of the above exception", "The above exception was the direct cause")
_RULE = re.compile(r"[=_!-]{5}|_ .* _$")
_GOES_ON = re.compile(r"\\n['\" ]{0,3}[{+%]|format_exc")
"""In an assertion's source: its message has a line break, and then a value."""
_RELAYS = re.compile(r"std(?:err|out)|output|\b(?:err|out|log)\b")

_PYTEST_LINE = re.compile(r"E(?: {3}|$)")
_PYTEST_FRAME = re.compile(r"([^\s:]++):\d++:(?: in (.*)| \w*| ?)$")
_PYTEST_CAPTURED = re.compile(r"-+ Captured \w+ \w+ -+$|=+ warnings summary")
_PYTEST_SECTION = re.compile(r"_+ .* _+$|=+ .* =+$")
_PYTEST_TOTALS = re.compile(r"\d+ (?:passed|failed).* in \d")


class Frame(NamedTuple):
    file: str
    function: str = ""
    """Empty for the place of a syntax error."""


@dataclass(frozen=True)
class Raised:
    name: str
    message: str = ""
    frames: tuple[Frame, ...] = ()
    """Outermost first."""
    whole: bool = False
    """The traceback was printed from its first line on."""
    assertion: bool = False
    bare: bool = False
    """Only a line that looks like an exception, with nothing of a traceback above it."""


class _Stack(NamedTuple):
    """A traceback's frames, which lie in `lines[start:end]`. The line at `end` may name an exception."""

    start: int
    end: int
    frames: tuple[Frame, ...]
    source: str
    """The code in its last frame."""


@dataclass(frozen=True)
class _Block:
    """A traceback, which lies in `lines[start:end]` up to the first line of its message."""

    raised: Raised
    start: int
    end: int
    source: str = ""
    """The code in its last frame."""


def exceptions_in(text: str, assertion_classes: Container[str] = ()) -> list[Raised]:
    """The exceptions in a log, less the causes in a chain and those quoted in an assertion's message."""
    from_pytest, lines = _pytest_report(_GROUP_MARGIN.sub("", text).split("\n"))

    def classed(raised: Raised) -> Raised:
        known = is_assertion(raised.name) or raised.name.rpartition(".")[2] in assertion_classes
        return replace(raised, assertion=True) if known else raised

    blocks = [replace(block, raised=classed(block.raised)) for block in _blocks(lines)]
    return [*map(classed, from_pytest), *_with_messages(blocks, lines)]


def is_assertion(name: str) -> bool:
    return "Assertion" in name or name.rpartition(".")[2] in ("Failed", "DocTestFailure")


def _blocks(lines: list[str]) -> Iterator[_Block]:
    """Each exception that the interpreter or unittest printed."""
    below_fail_heading = False
    for stack in _stacks(lines):
        if lines[stack.end].startswith("-----") and stack.end > 1:
            below_fail_heading = _ends_fail_heading(lines, stack.end)
        elif block := _block_of(stack, lines, below_fail_heading):
            yield block
            below_fail_heading = False


def _stacks(lines: list[str]) -> Iterator[_Stack]:
    """For each line that is no part of a frame, the frames just above it. Most lines have none."""
    frames: list[Frame] = []
    start, source = 0, ""
    for at, line in enumerate(lines):
        if frame := _FRAME.match(line):
            frames.append(Frame(frame[1], frame[2] or ""))
            source = ""
        elif frames and line.startswith(" ") and not _ALONE.match(line.lstrip()):
            if len(source) < 1000:
                source += line[:200]
        else:
            yield _Stack(start, at, tuple(frames), source)
            frames, start, source = [], at + 1, ""


def _block_of(stack: _Stack, lines: list[str], below_fail_heading: bool) -> _Block | None:
    """The exception on the line below a stack, if that line names one."""
    line = lines[stack.end]
    if not stack.frames and not _ALONE.match(line):
        return None
    named = _NAMED.match(line.lstrip())
    if named is None:
        return None
    above = lines[stack.start - 1] if stack.start else ""
    whole = above.rstrip().endswith(_HEADER)
    bare = not stack.frames and not above.startswith("    ")
    # unittest heads a failed assertion with FAIL, whatever its class is called.
    assertion = below_fail_heading and whole
    raised = Raised(named[1], named[2] or "", stack.frames, whole, assertion, bare)
    start = stack.start
    if whole and stack.frames:
        start -= 1
    return _Block(raised, start, stack.end + 1, stack.source)


def _ends_fail_heading(lines: list[str], at: int) -> bool:
    """Whether this rule is below unittest's `FAIL:` line, with or without the test's docstring between."""
    return any(lines[up].startswith("FAIL: ") and lines[up - 1].startswith("=====") for up in (at - 1, at - 2))


def _with_messages(blocks: list[_Block], lines: list[str]) -> Iterator[Raised]:
    """Join to each exception the further lines of its message, and drop those that only led to another."""
    at = 0
    while at < len(blocks):
        block, end = blocks[at], blocks[at].end
        at += 1
        chained = quoting = False
        while end < len(lines) and not _RULE.match(lines[end]):
            next_has_begun = at < len(blocks) and blocks[at].start <= end
            if next_has_begun:
                quoting = quoting or (block.raised.assertion and _quotes(block, blocks[at]))
                if not quoting:
                    break
                end = blocks[at].end
                at += 1
            elif lines[end].startswith(_CHAINED) and not quoting:
                chained = True
                break
            else:
                end += 1
        if not chained:
            yield replace(block.raised, message="\n".join([block.raised.message, *lines[block.end : end]]))


def _quotes(assertion: _Block, following: _Block) -> bool:
    """Whether the next traceback is part of this assertion's message, rather than another test's."""
    outer, inner = assertion.raised, following.raised
    if following.start < assertion.end or not inner.frames:
        return True
    if outer.message[-200:].rstrip().endswith(":") or 'File "' in outer.message[-600:]:
        return True
    if _GOES_ON.search(assertion.source):
        return True
    if not outer.frames or outer.frames[0] == inner.frames[0]:
        return False
    return outer.frames[0].file.endswith("check.py") or _RELAYS.search(assertion.source) is not None


def _pytest_report(lines: list[str]) -> tuple[list[Raised], list[str]]:
    """The exceptions in pytest's `E` lines, and the other lines, less what the tests printed."""
    found: list[Raised] = []
    rest: list[str] = []
    block: list[str] = []
    frames: list[Frame] = []
    raised_in_section = False
    for line, is_captured in _with_is_captured([*lines, ""]):
        # `--tb=line` marks only the first line with an E.
        is_marked = _PYTEST_LINE.match(line) and not is_captured
        goes_on = block and line.startswith("    ")
        if is_marked or goes_on:
            block.append(line[1:])
            continue
        if block:
            raised = _pytest_exception(block, tuple(frames))
            if raised:
                found.append(raised)
            raised_in_section = raised is not None
            block, frames = [], []
        if not is_captured:
            rest.append(line)
            if _starts_section(line):
                raised_in_section, frames = False, []
        if raised_in_section and line.startswith(_CHAINED):
            found.pop()  # It only led to the next one.
            raised_in_section = False
        if frame := _PYTEST_FRAME.match(line):
            frames.append(Frame(frame[1], frame[2] or "?"))
    return found, rest


def _with_is_captured(lines: list[str]) -> Iterator[tuple[str, bool]]:
    """Each line of pytest's report, and whether it is among what the tests printed or warned of."""
    is_captured = False
    for line in lines:
        if _PYTEST_CAPTURED.match(line):
            is_captured = True
        elif is_captured and (_starts_section(line) or _PYTEST_TOTALS.match(line[:200])):
            is_captured = False
        yield line, is_captured


def _starts_section(line: str) -> bool:
    return line.endswith(("_", "=")) and _PYTEST_SECTION.match(line[:400]) is not None


def _pytest_exception(block: list[str], frames: tuple[Frame, ...]) -> Raised | None:
    margin = min((len(line) - len(line.lstrip()) for line in block if line.strip()), default=0)
    lines = [line[margin:] for line in block]
    if lines[0].startswith("assert "):
        return Raised("AssertionError", "\n".join(lines), frames)
    if place := _FRAME.match(lines[0]):
        frames = (*frames, Frame(place[1]))
    for at, line in enumerate(lines):
        if named := _NAMED.match(line):
            message = "\n".join([named[2] or "", *lines[at + 1 :]])
            return Raised(named[1], message, frames)
    return None
