"""Plain bytes that every match of a regex must hold.

Looking for bytes is some fifty times faster than most regexes, which decides whether a verifier that prints a
gigabyte can finish in its time. A part of a pattern that is not understood here counts as "anything".
"""

import re
from collections import deque
from functools import lru_cache

Needles = tuple[bytes, ...]
"""A match holds at least one of these."""

_ANYTHING: Needles = (b"",)
_TOKEN = re.compile(
    r"""
      (?P<optional> (?: [*?] | \{\d*,?\d*\} ) [?+]? )
    | (?P<repeated> \+ [?+]? )
    | (?P<group> \( (?: \?: | \?P<\w+> | (?!\?) ) )
    | (?P<special_group> \( )
    | (?P<close> \) )
    | (?P<bar> \| )
    | (?P<other> \[ \^? \]? (?: \\. | [^\]\\] )* \] | \\ (?: x.. | u.{4} | U.{8} | N\{.*?\} | \d+ | [a-zA-Z] ) | [.^$] )
    | \\? (?P<literal> . )
    """,
    re.VERBOSE | re.DOTALL,
)
_HAS_COMMENTS = re.compile(r"\(\?(?:#|[a-zA-Z]*x)")
_NOT_UTF8 = re.compile("[\ufffd\ud800-\udfff]")
"""U+FFFD stands in a log for any bytes that are not UTF-8."""


@lru_cache(maxsize=64)
def needles(pattern: re.Pattern[str]) -> Needles:
    if pattern.flags & (re.IGNORECASE | re.VERBOSE) or _HAS_COMMENTS.search(pattern.pattern):
        return _ANYTHING
    return _of_group(deque(_TOKEN.finditer(pattern.pattern)))


def _of_group(tokens: deque[re.Match[str]]) -> Needles:
    """The needles of a group's branches. Takes the tokens up to the group's closing bracket, and that too."""
    found = _of_branch(tokens)
    while tokens and tokens.popleft().lastgroup == "bar":
        found += _of_branch(tokens)
    return found


def _of_branch(tokens: deque[re.Match[str]]) -> Needles:
    """Of all that one branch requires, the needles whose shortest is longest."""
    required: list[Needles] = []
    text = ""
    while tokens and tokens[0].lastgroup not in ("bar", "close"):
        token = tokens.popleft()
        inner = _of_group(tokens) if token.lastgroup in ("group", "special_group") else _ANYTHING
        optional = bool(tokens) and tokens[0].lastgroup == "optional"
        if token.lastgroup == "literal" and not optional and not _NOT_UTF8.match(token["literal"]):
            text += token["literal"]
            continue
        required.append((text.encode(),))
        text = ""
        if token.lastgroup == "group" and not optional:
            required.append(inner)
    required.append((text.encode(),))
    return max(required, key=lambda each: min(map(len, each)))
