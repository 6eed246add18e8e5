"""The part of a log that says what went wrong."""

import json
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress

from runner.languages import LANGUAGES, LOG_SECTIONS
from runner.languages.language import LogSection
from runner.text import counted, one_line, printable
from runner.verdict.printed import read_json

_MOST_LINES = 30
_LAST_LINES = 12
_MOST_CHARS = 20_000
_MOST_BRACKETS = 250
"""Bounds how deep the JSON that is read can nest."""
_OPENING = re.compile(r'\{\s*"')
_COMPARED = ("got", "actual", "expected", "want")
"""Here an empty value is itself the news."""
_BOOKKEEPING = ("passed", "task", "case", "returncode", "exit_code", "failure_mode")


_NOISE_LINES = "|".join(line for language in LANGUAGES for line in language.log_noise)
_NOISE = re.compile(rf"^(?:{_NOISE_LINES})(?:\n|\Z)", re.M)
_HEADLINES = [pattern for language in LANGUAGES for pattern in language.headlines]


def failing_part(log: str) -> str:
    """The part of a log that tells of the failure, printable. Where no tool is recognised it is the log's end."""
    text = printable(log[-_MOST_CHARS:])
    stated = [line for verdict in _objects(text) if _fails(verdict) for line in _stated(verdict)]
    if stated:
        return _capped("\n".join(filter(None, [*dict.fromkeys(stated), _recognised(read_json(text).rest)])))
    return _capped(_part_of(_unescaped(text)))


def headline(part: str) -> str:
    """The one line of a failing part that says most."""
    found = (match[1] for pattern in _HEADLINES if (match := re.search(pattern, part, re.M)))
    return one_line(next(found, ""))


def _objects(text: str) -> Iterator[dict[str, object]]:
    """The outermost JSON objects, whole: what was expected and what came may be objects too."""
    at = 0
    while opening := _OPENING.search(text, at):
        at = opening.end()
        if text.count("{", opening.start()) + text.count("[", opening.start()) <= _MOST_BRACKETS:
            with suppress(ValueError):
                found, at = json.JSONDecoder().raw_decode(text, opening.start())
                yield found


def _checks(value: object) -> list[dict[str, object]]:
    """The verdicts that a value is or holds."""
    if isinstance(value, dict) and "passed" in value:
        return [value]
    if not isinstance(value, dict | list):
        return []
    inner = value.values() if isinstance(value, dict) else value
    return [check for one in inner for check in _checks(one)]


def _fails(found: dict[str, object]) -> bool:
    return any(check.get("passed") is False for value in (found, *found.values()) for check in _checks(value))


def _stated(verdict: dict[str, object]) -> Iterator[str]:
    """What a verdict in JSON says. A log that it relays is cut down like any other."""
    for key, value in verdict.items():
        if checks := _checks(value):
            yield from (line for check in checks if check["passed"] is not True for line in _stated(check))
        elif key not in _BOOKKEEPING and (value not in ("", [], None) or key in _COMPARED):
            text = printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).strip("\n")
            yield _part_of(text) if "\n" in text else f"{printable(key)}: {text or json.dumps(value)}"


def _unescaped(text: str) -> str:
    """Unescapes a first line that is the end of a JSON string. A row keeps only a log's end, which may begin in one."""
    first, _, rest = text.partition("\n")
    if first.count("\\n") < 3 or not first.rstrip().endswith("}"):
        return text
    return re.sub(r'\\([n"\\])', lambda match: match[1].replace("n", "\n"), first) + "\n" + rest


def _part_of(text: str) -> str:
    return _recognised(text) or "\n".join(text.strip("\n").rstrip().split("\n")[-_LAST_LINES:])


def _recognised(text: str) -> str:
    for section in LOG_SECTIONS:
        parts = list(_sections(text, section))
        if not any(parts):
            continue
        if section.last:
            first_assertion = next((at for at, part in enumerate(parts) if "AssertionError" in part), -1)
            parts = parts[first_assertion:]
        return "\n\n".join(dict.fromkeys(filter(None, parts)))
    return ""


def _sections(text: str, section: LogSection) -> Iterator[str]:
    starts, ends = (re.compile(f"^(?:{pattern})", re.M) for pattern in (section.start, section.end))
    at = 0
    while start := starts.search(text, at):
        end = ends.search(text, start.end())
        at = end.start() if end else len(text)
        body = text[start.start() : at]
        if section.keep:
            body = re.sub(r"_{3,} (\S.*?) _{3,}", r"\n\1", "\n".join(re.findall(section.keep, body, re.M)))
        yield textwrap.dedent(_NOISE.sub("", body)).strip("\n").rstrip()


def _capped(part: str) -> str:
    """Cuts the middle out of a long part: a traceback says most at its end, and a list of failures at its start."""
    lines = part.split("\n")
    if len(lines) <= _MOST_LINES:
        return part
    first = _MOST_LINES - _LAST_LINES
    return "\n".join([*lines[:first], f"… {counted(len(lines) - _MOST_LINES, 'more line')}", *lines[-_LAST_LINES:]])
