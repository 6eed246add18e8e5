"""Finds which of a repository's fixes can be put on top of a culprit. Nothing is run."""

from collections.abc import Callable
from dataclasses import replace

from runner.authoring.case_files import culprit_named_in
from runner.authoring.fix import Fix, read_fix
from runner.authoring.git import Commit, Repository
from runner.authoring.mine import Candidate, Mined
from runner.authoring.original.blame import by_an_agent, culprits_of
from runner.authoring.original.merging import task_of_commit
from runner.authoring.original.task import NO_CULPRIT
from runner.authoring.ranking import A_FEATURE, A_FIX, changed_lines
from runner.cases.case import is_original_task
from runner.cases.find import cases_by_name
from runner.errors import InputError
from runner.tree import File
from runner.workspace import Workspace

FIXES_FOR_EACH = 5
"""How many fixes are looked at for each candidate that is wanted. Many have no culprit that will do."""
_MOST_LINES = 500
"""Of a culprit's code. A commit's message and tests seldom say enough of a larger change."""


def with_culprits(
    workspace: Workspace, repository: Repository, mined: Mined, limit: int, say: Callable[[str], None]
) -> Mined:
    """Keeps the best candidates that have a culprit, with those whose culprit an agent wrote first.

    A culprit is taken once. Two cases of it would ask the same question, and count as two.
    """
    say(f"Looking for the culprits of the best {len(mined.candidates)} fixes…")
    cases = cases_by_name(workspace).values()
    taken = {culprit_named_in(case.origin or ""): case.name for case in cases if is_original_task(case)}
    kept: list[Candidate] = []
    dropped: list[tuple[Candidate, str]] = []
    for candidate in mined.candidates:
        try:
            culprit = _culprit_of(candidate, repository)
        except InputError as error:
            dropped.append((candidate, str(error)))
            continue
        if culprit.id in taken:
            dropped.append((candidate, f"its culprit, {culprit.short}, is that of {taken[culprit.id]} too"))
            continue
        taken[culprit.id] = f"fix {candidate.commit.short}"
        why = ("an agent wrote its culprit",) if by_an_agent(culprit) else ()
        kept.append(replace(candidate, culprit=culprit, why=(*why, *candidate.why)))
    kept.sort(key=lambda each: not (each.culprit and by_an_agent(each.culprit)))
    return replace(mined, candidates=kept[:limit], dropped=tuple(dropped))


def _culprit_of(candidate: Candidate, repository: Repository) -> Commit:
    if A_FEATURE.words in candidate.but and A_FIX.words not in candidate.why:
        raise InputError("by its message it is a feature, and to lack that was no mistake")
    fix, reasons = read_fix(repository, candidate.commit.id), []
    for commit in culprits_of(fix):
        try:
            _require_a_small_task(task_of_commit(fix, commit))
        except InputError as error:
            reasons.append(str(error))
        else:
            return commit
    raise InputError("; ".join(reasons) or NO_CULPRIT)


def _require_a_small_task(task: Fix) -> None:
    culprit = task.culprit
    assert culprit
    if not (culprit.tests or culprit.inline_tests):
        raise InputError(f"commit {culprit.commit.short} came with no test to show what was asked for")
    versions = {
        path: (culprit.before.get(path, File(b"")).data, culprit.after.get(path, File(b"")).data)
        for path in culprit.source
    }
    if (lines := sum(map(len, changed_lines(versions)))) > _MOST_LINES:
        raise InputError(f"commit {culprit.commit.short} changes {lines:,} lines of code, and {_MOST_LINES} are taken")
