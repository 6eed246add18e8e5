"""Ranks a repository's commits by how good a scar each would make."""

import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass

from runner import limits
from runner.authoring.git import Commit, FileChange, Repository, TreeEntry
from runner.authoring.home import slug, taken_names
from runner.authoring.inline_tests import code_and_tests, inline_tests_in
from runner.authoring.ranking import CommitFacts, RankReason, Versions, by_content, by_outline
from runner.authoring.roles import FileRole, role_of
from runner.authoring.snapshot import SUBMODULE
from runner.cases.case import is_original_task
from runner.cases.find import cases_by_name
from runner.cases.secrets import SecretPolicy
from runner.cases.secrets.scrub import Scrubber
from runner.errors import InputError
from runner.languages import TOOLCHAINS
from runner.text import one_line, shown
from runner.workspace import Workspace

NEWEST = 5000
"""How many commits are looked at, unless --since says how far back to go."""
_MOST_SOURCE_FILES = 8
_MOST_TEST_FILES = 30
_MOST_GAINED = 5
"""The most points that reading a commit's files can add."""
_READ_FOR_EACH = 8
_LARGEST_FILE = limits.MIB
_FILLER = r"(?i)\(?#\d+\)?|^\w+(?:\([^)]*\))?!?: |^\[[^\]]*\]|\b(?:a|an|the|fix(?:e[sd])?|to|of|that|is|are)\b"


@dataclass(frozen=True)
class Candidate:
    commit: Commit
    subject: str
    """With any secret replaced."""
    name: str
    score: float
    why: tuple[str, ...]
    but: tuple[str, ...]
    lines: int
    source: tuple[str, ...]
    tests: tuple[str, ...]
    culprit: Commit | None = None

    @property
    def needs_command(self) -> bool:
        return not any(
            path.endswith(toolchain.endings) for path in (*self.source, *self.tests) for toolchain in TOOLCHAINS
        )


@dataclass(frozen=True)
class Mined:
    candidates: list[Candidate]
    looked_at: int
    already: int
    """Commits that would have been considered, but are cases already."""
    cut_short: bool
    dropped: tuple[tuple[Candidate, str], ...] = ()
    """The fixes that have no culprit which will do, each with why."""


@dataclass(frozen=True)
class _Outline:
    commit: Commit
    source: list[FileChange]
    tests: list[FileChange]
    reasons: list[RankReason]


@dataclass(frozen=True)
class _Scored:
    outline: _Outline
    facts: CommitFacts

    @property
    def score(self) -> float:
        return _score([*self.outline.reasons, *self.facts.reasons])

    @property
    def preference(self) -> float:
        """Of a commit and its merge, the commit is the better source."""
        return self.score - 0.1 * (len(self.outline.commit.parents) - 1)


def mine(
    workspace: Workspace, repository: Repository, limit: int, since: str | None, *, culprits: bool = False
) -> Mined:
    """One fix may give an original task and a case that tells of its bug, so each kind skips only its own."""
    head = repository.resolve("HEAD")
    if head is None:
        raise InputError(f"{shown(repository.path)}: it has no commits on its current branch; name another repository")
    commits = repository.commits(head, _range(repository, since))
    outlines = sorted(_outlines(repository, commits), key=lambda outline: -_score(outline.reasons))
    alike = (case for case in cases_by_name(workspace).values() if is_original_task(case) == culprits)
    sources = " ".join(case.source or "" for case in alike)
    used = tuple(re.findall(r"\b[0-9a-f]{7,64}\b", sources))
    cases = [outline for outline in outlines if outline.commit.id.startswith(used)]
    fresh = [outline for outline in outlines if not outline.commit.id.startswith(used)]
    taken = {facts.change for outline in cases if (facts := _read(repository, outline))}
    best = _best(repository, fresh, taken, limit)
    candidates = list(_named(best, workspace))
    return Mined(candidates, len(commits), len(cases), since is None and len(commits) == NEWEST)


def _range(repository: Repository, since: str | None) -> str:
    """Git reads any text at all as some date, so a typo would find nothing in silence."""
    if since is None:
        return f"--max-count={NEWEST}"
    units = {"d": 1, "w": 7, "m": 30.5, "y": 365.25}
    try:
        if ago := re.fullmatch(r"(\d{1,4})[ .]?(d|w|m|y|(?:day|week|month|year)s?)(?:[ .]ago)?", since):
            return f"--since={datetime.date.today() - datetime.timedelta(int(ago[1]) * units[ago[2][0]])} 00:00"
        if re.fullmatch(r"\d{4}(?:-\d\d){0,2}", since):
            return f"--since={datetime.date.fromisoformat(f'{since}-01-01'[:10])} 00:00"
    except (ValueError, OverflowError):
        pass
    if commit := repository.resolve(since):
        return f"^{commit}"
    raise InputError(f'--since {since}: this is no date, age or revision; write 2025-06-01, "2 years" or a tag')


def _outlines(repository: Repository, commits: list[Commit]) -> Iterator[_Outline]:
    changes = repository.changes(commits)
    newest = min(datetime.date.today(), max((commit.date for commit in commits), default=datetime.date.min))
    for commit in commits:
        changed = changes.get(commit.id, [])
        if len(changed) > 2 * (_MOST_SOURCE_FILES + _MOST_TEST_FILES):
            continue
        source = [change for change in changed if role_of(change.path) is FileRole.SOURCE]
        tests = [change for change in changed if role_of(change.path) is FileRole.TEST and change.new]
        # Whether these hold a changed test shows only once they are read.
        tested = len(tests) or int(any(inline_tests_in(change.path) for change in source))
        if 0 < len(source) <= _MOST_SOURCE_FILES and tested <= _MOST_TEST_FILES and (tested or commit.is_revert):
            years = max(0, (newest - commit.date).days / 365.25)
            yield _Outline(commit, source, tests, by_outline(commit, len(source), tested, years))


def _best(
    repository: Repository, outlines: list[_Outline], taken: set[str], limit: int
) -> list[tuple[_Outline, CommitFacts]]:
    """Reads the files of the most promising commits, until no other could catch up or enough have been read."""
    by_change: dict[str, _Scored] = {}
    for count, outline in enumerate(outlines):
        scores = sorted((each.preference for each in by_change.values()), reverse=True)
        if len(scores) >= limit:
            out_of_reach = scores[limit - 1] > _score(outline.reasons) + _MOST_GAINED
            if out_of_reach or count > _READ_FOR_EACH * max(limit, 10):
                break
        facts = _read(repository, outline)
        if facts is None or facts.change in taken:
            continue
        scored, twin = _Scored(outline, facts), by_change.get(facts.change)
        if twin is None or scored.preference > twin.preference:
            by_change[facts.change] = scored
    ranked = sorted(by_change.values(), key=lambda each: -each.score)
    return [(each.outline, each.facts) for each in ranked[:limit]]


def _read(repository: Repository, outline: _Outline) -> CommitFacts | None:
    def content(entry: TreeEntry | None) -> bytes:
        data = (repository.blob(entry.id) if entry and entry.mode != SUBMODULE else None) or b""
        return b"" if len(data) > _LARGEST_FILE or b"\0" in data[:8000] else data

    def versions(changes: list[FileChange]) -> Versions:
        return {change.path: (content(change.old), content(change.new)) for change in changes}

    source, tests = dict(versions(outline.source)), dict(versions(outline.tests))
    for path, (old, new) in source.items():
        (old_code, old_tests), (new_code, new_tests) = code_and_tests(path, old), code_and_tests(path, new)
        source[path] = old_code, new_code
        if new_tests and new_tests != old_tests:
            tests[path] = old_tests, new_tests
    return by_content(source, tests) if tests or outline.commit.is_revert else None


def _named(best: list[tuple[_Outline, CommitFacts]], workspace: Workspace) -> Iterator[Candidate]:
    scrubber, taken = Scrubber(SecretPolicy.of(workspace)), set(taken_names(workspace))
    for outline, facts in best:
        commit = outline.commit
        scrubber.learn("the commit's message", commit.message)
        subject = one_line(scrubber.text(commit.subject), 200)
        name = slug(re.sub(_FILLER, " ", subject))
        if len(name) < 8 or name[0].isdigit() or f"{commit.date:%Y-%m}_{name}" in taken:
            name = f"{name if name[:1].isalpha() else 'fix'}-{commit.id[:7]}"
        taken.add(f"{commit.date:%Y-%m}_{name}")
        reasons = [reason for reason in (*outline.reasons, *facts.reasons) if reason.words]
        yield Candidate(
            commit,
            subject,
            name,
            round(_score([*outline.reasons, *facts.reasons]), 1),
            tuple(reason.words for reason in reasons if reason.points >= 0),
            tuple(reason.words for reason in reasons if reason.points < 0),
            facts.lines,
            tuple(change.path for change in outline.source),
            tuple(change.path for change in outline.tests),
        )


def _score(reasons: list[RankReason]) -> float:
    return sum(reason.points for reason in reasons)
