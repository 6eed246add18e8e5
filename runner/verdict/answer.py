"""Finds the JSON in a reply. It may stand in a fence or in prose, but broken JSON is never repaired."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from runner import limits
from runner.failures import Reason
from runner.patch import Rejection, answer_of, declines
from runner.patch.repairs import Repair
from runner.text import lossy_bytes

_FENCE = re.compile(r"(?m)(?:^[ \t]*|(?<=[}\]]))(?:`{3,}+|~{3,}+)[ \t]*([\w+-]*+)[ \t]*\r?$")
_OPENING = re.compile(r"[{\[]")
_MEANT_AS_JSON = re.compile(r"""\{\s*+(?:["'“]|/[/*]|\w++\s*+:|\Z)|\[[\s\[]{0,100}+(?:[{"']|\Z)|\[{100}""")
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[{}\[\]]')
_MAYBE_JSON = re.compile(r"\[[\s\[]{0,100}+(?:-?[\d.]++|true|false|null)?\s*+(?:[,\]]|\Z)|\{\s*+\}")
_CLOSED_EARLY = re.compile(r'\s*+(?:,\s*+["{\[]|[}\]])')
"""The rest of its members, or a spare bracket, follow the object."""


@dataclass(frozen=True)
class Answer:
    value: Any
    text: str
    """The reply without its reasoning."""
    repairs: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Found:
    """A stretch of the reply that is JSON, or was meant to be."""

    source: str
    fenced: bool
    incidental: bool = False
    """Such as `[1]` or `{}`, which prose has for its own reasons."""


def read_answer(reply: str, *, cut_off: bool = False, wants_object: bool = False) -> Answer | Rejection:
    """Finds the answer in a reply, and parses it.

    With `wants_object`, a list in prose, such as a citation or a quoted member, yields to any object.
    """
    if len(lossy_bytes(reply)) > limits.REPLY_BYTES:
        return Rejection(Reason.TOO_LARGE, f"the reply is over the limit of {limits.size(limits.REPLY_BYTES)}")
    text = answer_of(reply).strip("\ufeff \t\r\n")
    found = _candidates(text, wants_object)
    best = _best(found, wants_object)
    if cut_off and not (best and _is_whole(best) and _is_json(found[-1].source)):
        return Rejection(Reason.TRUNCATED, "the token limit cut the reply off before its JSON was whole")
    if (best is None or best.incidental) and declines(text):
        return Rejection(Reason.DECLINED, text[-limits.LOG_TAIL_CHARS :])
    if not text:
        return Rejection(Reason.NO_ANSWER, "the reply holds no answer")
    if best is None:
        return Rejection(Reason.INVALID_JSON, f"the reply holds no JSON: {text[:300]}")
    repairs = _repairs(text, best)
    try:
        return Answer(_parse(best.source), text, repairs)
    except (ValueError, RecursionError) as error:
        at = getattr(error, "pos", 0)
        excerpt = best.source[max(0, at - 200) : at + 100]
        return Rejection(Reason.INVALID_JSON, f"not valid JSON: {error}\n{excerpt}", repairs)


def _candidates(text: str, wants_object: bool) -> list[_Found]:
    def is_citation(each: _Found) -> bool:
        return each.incidental and each.source.startswith("[") and "{" not in each.source

    if _is_json(text):
        return [_Found(text, fenced=False)]
    return [each for each in _stretches(text) if not (wants_object and is_citation(each))]


def _best(found: list[_Found], wants_object: bool) -> _Found | None:
    def rank(each: _Found) -> tuple[bool, ...]:
        return not each.incidental, each.fenced, wants_object and each.source.startswith("{")

    # As with diffs, what comes later is the model's last word.
    return max(reversed(found), key=rank, default=None)


def _is_whole(found: _Found) -> bool:
    """Whether it was written to its end. A number parses even when cut short, so only an object or a list will do."""
    return not found.incidental and found.source.endswith(("}", "]")) and _is_json(found.source)


def _repairs(text: str, answer: _Found) -> tuple[str, ...]:
    around = text.replace(answer.source, "", 1)
    if answer.fenced:
        around = _FENCE.sub("", around)
    repairs = []
    if around.strip():
        repairs.append(Repair.PROSE)
    if answer.fenced:
        repairs.append(Repair.FENCE)
    return tuple(repairs)


def _stretches(text: str) -> Iterator[_Found]:
    # Splitting gives: prose, a fence's tag, its body, the closing fence's tag, prose…
    parts = _FENCE.split(text)
    for at in range(0, len(parts), 2):
        body = parts[at].strip()
        in_fence = at % 4 == 2
        if not (in_fence and _is_json_fence(parts[at - 1], body)):
            yield from _in_prose(body)
            continue
        never_closed = at == len(parts) - 1
        yield _Found(_without_prose_after(body) if never_closed else body, fenced=True)


def _is_json_fence(tag: str, body: str) -> bool:
    if not body:
        return False
    if tag:
        return tag.lower().startswith("json")
    return body.startswith(("{", "[")) or _is_json(body)


def _without_prose_after(body: str) -> str:
    first = next(_in_prose(body), None)
    return first.source if first and body.startswith(first.source) else body


def _in_prose(text: str) -> Iterator[_Found]:
    """The stretches of JSON in prose. What lies inside a broken object is never taken for the answer."""
    at = 0
    while opening := _OPENING.search(text, at):
        start, at = opening.span()
        meant = _MEANT_AS_JSON.match(text, start)
        if meant or _MAYBE_JSON.match(text, start):
            at = _end_of(text, start)
            if meant and _CLOSED_EARLY.match(text, at):
                at = len(text)
            yield _Found(text[start:at], fenced=False, incidental=not meant)


def _end_of(text: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in "{[") - (token[0] in "}]")
        if not depth:
            return token.end()
    return len(text)


def _parse(source: str) -> Any:
    def refuse(word: str) -> NoReturn:
        raise ValueError(f"{word} is not a JSON value")

    return json.loads(source, parse_constant=refuse)


def _is_json(source: str) -> bool:
    try:
        _parse(source)
    except (ValueError, RecursionError):
        return False
    return True
