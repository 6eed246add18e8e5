"""The examples of a ticket, from a runner that prints a stack trace for each failure: Mocha, Jest, Node's or JUnit."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.authoring.draft import Draft
from runner.authoring.rehearsal import Rehearsal
from runner.authoring.symptom import how_many_to_show, title_of
from runner.authoring.ticket import Ticket, also_wrong
from runner.check.source import Source, balanced
from runner.text import fenced, lossy_text

_MOST_MESSAGE_LINES = 16
_MOST_CODE_LINES = 30
_HEADING = re.compile(
    r"^  \d+\) (?:.*\n(?= {5})){0,9}? *(?P<mocha>.*):$"
    r"|^  ● (?!Console$|Test suite failed)(?:.* \u203a )?(?P<jest>.*)"
    r"|^ *not ok \d+ - (?P<tap>.*)"
    r"|^(?:\[ERROR\] )?(?:[\w$]+\.)*(?P<surefire>\w+)\S* +(?:-- )?Time elapsed.*<<< \w+!$"
    r"|^\d+\) (?P<junit>\w+)\S*\([\w.$]+\)$",
    re.M,
)
_END_OF_A_FAILURE = re.compile(r"^(?:FAIL|PASS|Test Suites:|\[ERROR\]|\[INFO\]| *\.\.\.\n(?= *(?:#|ok|1\.\.)))", re.M)
_START_OF_THE_STACK = re.compile(r"^\s+(?:at |stack: )|^ +>? *\d+ \|", re.M)
_FRAME = re.compile(r"([\w./@-]+\.\w+):(\d{1,9})(?::\d+)?\)?$", re.M)
_ASIDE = re.compile(r"\s*(?:---$|(?:duration_ms|location|failureType|type|code|name|operator): |error: \|-$|$)")
_TEST = re.compile(r"\s*(?:(?:it|test|specify)\b[.\w]*\(|(?:\w+ )*void \w+\()")
_ASSERTION = re.compile(r"\s*(?:await )?(?:\w+\.)?(?:assert|expect\()")


@dataclass(frozen=True)
class _Failure:
    title: str
    message: str
    frames: Sequence[tuple[str, str]]
    """Files and line numbers, the innermost first."""


def ticket_from_traces(draft: Draft, rehearsal: Rehearsal) -> Ticket | None:
    """None if the log is of no such runner, or if no failure lies in a test."""
    with_the_fix = {failure.title for failure in _failures_in(rehearsal.after.log)}
    failures = {it.title: it for it in _failures_in(rehearsal.before.log) if it.title not in with_the_fix}
    places = {title: place for title, failure in failures.items() if (place := _place_of(failure, draft))}
    shown, parts, checks_more = list(places)[: how_many_to_show(len(failures))], [], False
    for title in shown:
        path, line = places[title]
        source = Source.of(path, draft.hidden[path])
        parts += [f"## {_in_words(title)}", fenced(_code_up_to(line, source))]
        parts += ["This fails now with:", fenced(failures[title].message)]
        checks_more |= _checks_more_after(line, source)
    parts += also_wrong(_in_words(title) for title in failures if title not in shown)
    return Ticket(parts, is_loose=len(failures) == 1 and not checks_more) if shown else None


def _in_words(title: str) -> str:
    return title_of(title) if title.isidentifier() else title[:1].upper() + title[1:]


def _failures_in(log: str) -> Iterator[_Failure]:
    headings = list(_HEADING.finditer(log))
    for heading, end in zip(headings, [*(each.start() for each in headings[1:]), len(log)], strict=False):
        text = _END_OF_A_FAILURE.split(log[heading.end() : end])[0]
        if "subtestsFailed" in text:
            continue
        lines = [line for line in _START_OF_THE_STACK.split(text)[0].splitlines() if not _ASIDE.match(line)]
        message = textwrap.dedent("\n".join(lines[:_MOST_MESSAGE_LINES])).strip()
        yield _Failure(heading[heading.lastindex or 0], message, _FRAME.findall(text))


def _place_of(failure: _Failure, draft: Draft) -> tuple[str, int] | None:
    """The hidden file and the line, from 0, at which the test failed."""
    return _outermost_frame(failure, draft) or _first_new_check(failure.title, draft)


def _outermost_frame(failure: _Failure, draft: Draft) -> tuple[str, int] | None:
    for file, number in reversed(failure.frames):
        name = file.rpartition("/case/starter/")[2]
        for path, test in draft.hidden.items():
            if f"/{path}".endswith(f"/{name}") and 0 < int(number) <= len(test.data.splitlines()):
                return path, int(number) - 1
    return None


def _first_new_check(title: str, draft: Draft) -> tuple[str, int] | None:
    """The likeliest place, where a deep stack is cut off before it reaches the test."""
    for path, test in draft.hidden.items():
        old = lossy_text(draft.starter[path].data).splitlines() if path in draft.starter else []
        is_in_the_test = False
        for at, line in enumerate(lossy_text(test.data).split("\n")):
            if _TEST.match(line):
                is_in_the_test = title in line
            elif is_in_the_test and _ASSERTION.match(line) and line not in old:
                return path, at
    return None


def _code_up_to(failing: int, source: Source) -> str:
    """The test's set-up and the statement that fails. The checks before it are left out, and so are comments."""
    masked = source.masked
    lines = [line[: len(code.rstrip())] for line, code in zip(source.text.split("\n"), masked, strict=False)]
    head = max((at for at, line in enumerate(lines[: failing + 1]) if _TEST.match(line)), default=failing)
    at, kept = min(head + 1, failing), list[str]()
    while at <= min(failing, len(lines) - 1):
        is_a_check = _ASSERTION.match(lines[at])
        end = _end_of_statement(at, masked) if is_a_check or at == failing else at + 1
        if not is_a_check or end > failing:
            kept += filter(None, lines[at:end])
        at = end
    return textwrap.dedent("\n".join(kept[-_MOST_CODE_LINES:]))


def _end_of_statement(start: int, masked: Sequence[str]) -> int:
    for end in range(start + 1, min(start + _MOST_CODE_LINES, len(masked)) + 1):
        goes_on = end < len(masked) and masked[end].lstrip().startswith(".")
        if balanced("".join(masked[start:end])) and not goes_on:
            return end
    return start + 1


def _checks_more_after(failing: int, source: Source) -> bool:
    later = (line for line in source.text.split("\n")[failing + 1 :] if _TEST.match(line) or _ASSERTION.match(line))
    return bool(_ASSERTION.match(next(later, "")))
