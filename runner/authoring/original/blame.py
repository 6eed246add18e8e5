"""Finds the commits that may have brought in what a fix changes."""

import re
from collections import Counter
from collections.abc import Iterator

from runner.authoring.fix import Fix, reverted_by
from runner.authoring.git import Blamed, Commit
from runner.authoring.inline_tests import code_and_tests
from runner.authoring.original.layout import differ_in_layout_only
from runner.patch.compare import changes_between, lines_of

_MOST_CULPRITS = 4
_MOST_LINES = 200
_MOST_REFORMATTINGS = 5
_LISTED_AS_REFORMATTING = ".git-blame-ignore-revs"
_AGENTS = r"claude|codex|copilot|cursor|aider|devin|gemini|jules|openhands|opencode|amp|windsurf|cline"
_AGENTS_TRAILER = re.compile(
    rf"(?im)^(?:co-authored-by: (?:{_AGENTS})(?: ?(?:code|agent|opus|sonnet|haiku|ai|cli|[\d(])|[-\[]| <)"
    rf"|\W*generated (?:with|by) \[?(?:{_AGENTS})\b|(?:assisted-by|generated-by|entire-checkpoint|amp-thread-id):)"
)
"""Takes `Claude <…>` and `Claude Opus`, but no person such as `Claude Monet`."""


def by_an_agent(commit: Commit) -> bool:
    return _AGENTS_TRAILER.search(commit.message) is not None


def culprits_of(fix: Fix) -> list[Commit]:
    """Those that an agent wrote come first, and then those that wrote most of the lines.

    A commit that came in by a merge is followed by that merge, which has all of its pull request.
    """
    repository = fix.before.repository
    if reverted := reverted_by(repository, fix.commit):
        return list(reverted[:_MOST_CULPRITS])
    votes: Counter[str] = Counter()
    for flags in ((), ("--first-parent",)):
        found = Counter(line.commit for path in sorted(fix.source) for line in _blamed(fix, path, flags))
        votes |= found
    commits = [repository.commits("--max-count=1", id)[0] for id, _ in votes.most_common()]
    return sorted(commits, key=lambda commit: not by_an_agent(commit))[:_MOST_CULPRITS]


def _blamed(fix: Fix, path: str, flags: tuple[str, ...]) -> list[Blamed]:
    """Blames the lines again for as long as that names a commit which only reformatted them."""
    lines = sorted(set(_lines_at_fault(fix, path)))[:_MOST_LINES]
    if not lines:
        return []
    ignored: set[str] = set()
    for _ in range(_MOST_REFORMATTINGS):
        ignoring = (f"--ignore-rev={id}" for id in sorted(ignored))
        blamed = fix.before.repository.blame(fix.commit.parents[0], path, lines, *flags, *ignoring)
        more = {line.commit for line in set(blamed) if line.commit not in ignored and _is_reformatting(line, fix)}
        if not more:
            break
        ignored |= more
    return [line for line in blamed if line.commit not in ignored]


def _lines_at_fault(fix: Fix, path: str) -> Iterator[int]:
    """The numbers of the lines that the fix changes. Where it only adds, those of the code on either side."""
    if path not in fix.before or fix.before[path].link:
        return
    whole = fix.before[path].data
    old, new = lines_of(whole), lines_of(fix.after[path].data if path in fix.after else b"")
    inline_tests = set(lines_of(whole)) - set(lines_of(code_and_tests(path, whole)[0]))
    code = [at for at, line in enumerate(old) if re.search(r"\w", line) and line not in inline_tests]
    for change in changes_between(old, new):
        changed = [at for at in code if change.start <= at < change.end]
        above, below = [at for at in code if at < change.start], [at for at in code if at >= change.end]
        yield from (at + 1 for at in changed or (*above[-1:], *below[:1]))


def _is_reformatting(line: Blamed, fix: Fix) -> bool:
    if line.commit in fix.before.text(_LISTED_AS_REFORMATTING):
        return True
    repository = fix.before.repository
    (commit,) = repository.commits("--max-count=1", line.commit)
    for change in repository.changes([commit]).get(commit.id, ()):
        if change.path == line.path and change.old and change.new:
            old, new = (repository.blob(entry.id) or b"" for entry in (change.old, change.new))
            return differ_in_layout_only(line.path, old, new)
    return False
