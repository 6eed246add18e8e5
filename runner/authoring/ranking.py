"""Why a commit would make a good scar, or a poor one. Pure: what was read of a commit goes in, reasons come out."""

import ast
import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from runner.authoring.git import Commit
from runner.languages.python.code import changed_tests
from runner.languages.python.syntax import parse
from runner.patch.compare import changes_between, lines_of
from runner.text import bytes_of, counted, lossy_text

Versions = Mapping[str, tuple[bytes, bytes]]
"""Files before and after. One that is not there is empty."""

MOST_LINES = 300
_SIZES = ((15, 3), (40, 2), (100, 0), (MOST_LINES, -2))
_COMMENT = r"\s*(?:#(?!\s*(?:include|define|if|else|endif)|[\[!])|//|/\*|\*[ /]|\*$|$)"
_NEW_TEST = r"^\s*(?:func Test\w|#\[(?:\w+::)?test\]|(?:it|test)[ (]['\"`]|@[Tt]est\b|(?:async )?def test)"
_DEFINITION = r"\b(?:def|class|func|fn|function|struct|type|const|enum)\s+(?:\([^)]*\)\s*)?([A-Za-z_]\w{3,})"


@dataclass(frozen=True)
class RankReason:
    points: float
    words: str = ""


A_FIX, A_FEATURE = RankReason(3, "its message speaks of a fix"), RankReason(-2, "it may be a feature")
_SUBJECTS = (
    (
        r"\b(?:fix\w*|bug\w*|hotfix|crash\w*|wrong\w*|incorrect\w*|broken?|correct\w*|prevent\w*|avoid\w*"
        r"|don't|do not)\b",
        A_FIX,
    ),
    (r"^(?:add|feat|implement|introduce|support|allow|new)\w*\b", A_FEATURE),
    (
        r"\b(?:refactor\w*|typos?|typing|lint\w*|deprecat\w*|rename\w*|clean ?up|bump|release|flaky|tests"
        r"|mypy|style|staticcheck|clippy|performance|faster|speed ?up|optimi[sz]\w*)\b",
        RankReason(-3, "it may be upkeep"),
    ),
    (
        r"\b(?:windows|win32|macos|darwin|pypy|jython|32-bit|python ?2|py2\w*)\b",
        RankReason(-3, "it may need another platform"),
    ),
    (
        r"^merge (?:remote|branch '?(?:main|master|stable|[\d.x]+)\b|stable|main|master)",
        RankReason(-4, "it joins two lines"),
    ),
)
_MESSAGES = (
    (
        r"\b(?:regress\w*|incident|outage|post-?mortem|CVE-\d+)\b",
        RankReason(2, "it tells of a regression or an incident"),
    ),
    (
        r"\b(?:fix\w*|close[sd]?|resolve[sd]?):? +(?:issue )?(?:#\d|[A-Z]+-\d|https?:)",
        RankReason(1, "it names a ticket"),
    ),
)


def by_outline(commit: Commit, source: int, tests: int, years: float) -> list[RankReason]:
    """From the message and the counts of changed files, which cost nothing to read."""
    return [
        *([RankReason(4, "it is a revert")] if commit.is_revert else []),
        *(reason for words, reason in _SUBJECTS if not commit.is_revert and re.search(words, commit.subject, re.I)),
        *(reason for words, reason in _MESSAGES if re.search(words, commit.message, re.I)),
        RankReason(3) if tests else RankReason(-3, "no test came with it"),
        RankReason(-0.5 * (source - 1) - 0.25 * max(0, tests - 1)),
        # Old code seldom runs on today's toolchains, and models have had longer to learn its fix.
        RankReason(
            -min(8, years * 0.75), f"it is {years:.0f} years older than the newest commit" if years >= 3 else ""
        ),
    ]


@dataclass(frozen=True)
class CommitFacts:
    reasons: list[RankReason]
    lines: int
    change: str
    """The same for a commit, its merge and its cherry-picks."""


def by_content(source: Versions, tests: Versions) -> CommitFacts | None:
    """None for a commit that could not be a scar: too large, or no change of behaviour."""
    removed, added = changed_lines(source)
    code = [line.strip() for line in (*removed, *added) if not re.match(_COMMENT, line)]
    if not code or len(code) > MOST_LINES or all(behave_alike(path, *pair) for path, pair in source.items()):
        return None
    points = next(points for most, points in _SIZES if len(code) <= most)
    size = RankReason(points, f"{counted(len(code), 'line')} in {counted(len(source), 'file')}")
    change = hashlib.sha256(bytes_of("\n".join(code))).hexdigest()
    return CommitFacts([size, *_of_tests(source, tests, added)], len(code), change)


def _of_tests(source: Versions, tests: Versions, added: list[str]) -> Iterator[RankReason]:
    if not tests:
        return
    gone, testing = changed_lines(tests)
    python = {path: pair for path, pair in tests.items() if path.endswith(".py")}
    counts = [sum(bool(re.match(_NEW_TEST, line)) for line in lines) for lines in (testing, gone)]
    if (new := counts[0] - counts[1]) > 0:
        yield RankReason(2, f"it adds {counted(new, 'test')}")
    elif testing and (len(python) < len(tests) or any(changed_tests(*pair) for pair in python.values())):
        yield RankReason(0, "it changes its tests")
    else:
        yield RankReason(-5, "it adds nothing to the tests")
    known = lossy_text(b"\n".join(old for old, _ in source.values()))
    names = {name for name in re.findall(_DEFINITION, "".join(added)) if name not in known}
    if used := sorted(names & set(re.findall(r"\w+", "".join(testing)))):
        yield RankReason(-3, f"its tests call the new {used[0]}, which the prompt must then name")
    if any(path.endswith(".py") and parse(new) is None for path, (_, new) in source.items()):
        yield RankReason(-5, "it is not in this version of Python")


def changed_lines(files: Versions) -> tuple[list[str], list[str]]:
    removed: list[str] = []
    added: list[str] = []
    for path in sorted(files):
        old, new = map(lines_of, files[path])
        for change in changes_between(old, new):
            removed += old[change.start : change.end]
            added += new[change.new_start : change.new_end]
    return removed, added


def behave_alike(path: str, old: bytes, new: bytes) -> bool:
    """Whether only docstrings, annotations and layout differ."""
    if path.endswith(".pyi"):
        return True
    trees = [parse(version) for version in (old, new)] if path.endswith(".py") else [None, None]
    if trees[0] is None or trees[1] is None:
        return False
    try:
        return _alike(trees[0], trees[1])
    except RecursionError:
        return False


def _alike(old: object, new: object) -> bool:
    if isinstance(old, list) and isinstance(new, list):
        old, new = ([node for node in nodes if not _is_docstring(node)] for nodes in (old, new))
        return len(old) == len(new) and all(map(_alike, old, new))
    if isinstance(old, ast.AST) and type(old) is type(new):
        parts = (name for name in old._fields if name not in ("annotation", "returns"))
        return all(_alike(getattr(old, name, None), getattr(new, name, None)) for name in parts)
    return type(old) is type(new) and old == new


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
