"""Cuts an original task, and proves it: the starter fails, the culprit fails less, and the solution passes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from runner.authoring.draft import Draft
from runner.authoring.drafts import first_draft
from runner.authoring.fix import Fix, listed
from runner.authoring.logs import TestResults
from runner.authoring.original.blame import culprits_of
from runner.authoring.original.merging import task_of_commit, task_of_patch
from runner.authoring.original.prompt import drafted_request, prompt_for_task
from runner.authoring.original.request import Request, read_request
from runner.authoring.prompt import new_lines
from runner.authoring.rehearsal import Rehearsal, turned_by
from runner.authoring.stage import Stage, time_for
from runner.authoring.tried import Cutting, Original, TriedDraft, try_draft
from runner.check.demands import untold_demands
from runner.errors import InputError
from runner.patch import diff_trees
from runner.text import bytes_of, one_line, shown, words_in
from runner.tree import File, Tree, differing

_MISSING = re.compile(r"(?:(?<!'NoneType' object )has no attribute|unexpected keyword argument|import name) '(\w+)'")
_ADDRESS = re.compile(r"0x[0-9a-f]+")
_TYPED_LATER = "Doubtful, as the whole transcript was typed after the culprit's commit. See that it tells of no bug."
_OLDER = "the fix's tests fail in the same way before the culprit, so it may have had no part in the fault"
AUTO = "auto"
NO_CULPRIT = "the fix changes no line that was there before, so git blames no commit"


@dataclass(frozen=True)
class _Culprit:
    draft: Draft
    """As if it were a fix, with its own tests alone."""
    tree: Tree
    """The task's starter, with the culprit's code."""
    tests: Tree


def cut_original_task(fix: Fix, cutting: Cutting) -> TriedDraft:
    """A culprit that the user names is cut whatever the doubts. Of those that git blames, the first with none is."""
    named, repository = cutting.options.culprit or AUTO, fix.before.repository
    request = read_request(cutting.options.request) if cutting.options.request else None
    if named == AUTO:
        return _first_fair(fix, request, cutting)
    if (path := Path(named).expanduser()).exists() and not path.is_dir():
        return _cut(task_of_patch(fix, path), request, cutting)
    if repository.resolve(named) is None:
        raise InputError(f"--culprit {named}: this is no file, no commit of {shown(repository.path)}, and not `auto`")
    return _cut(task_of_commit(fix, repository.commit(named)), request, cutting)


def _first_fair(fix: Fix, request: Request | None, cutting: Cutting) -> TriedDraft:
    """Falls back on a culprit whose only doubt is an older fault, since it may be a fix that stopped short."""
    dropped, next_best = [], None
    for commit in culprits_of(fix):
        cutting.say(f"Trying {commit.short} as the culprit…")
        try:
            tried = _cut(task_of_commit(fix, commit), request, cutting)
        except InputError as error:
            dropped.append(f"{commit.short}: {error}")
            continue
        assert tried.original
        if not tried.original.doubts:
            return tried
        if tried.original.doubts == (_OLDER,):
            next_best = next_best or tried
        dropped.append(f"{commit.short}: {tried.original.doubts[0]}")
    if next_best:
        return next_best
    why = "; ".join(dropped) or NO_CULPRIT
    raise InputError(f"no culprit of {fix.commit.short} gives a fair case ({why}); name one with --culprit REV")


def _cut(task: Fix, request: Request | None, cutting: Cutting) -> TriedDraft:
    assert task.culprit
    tried = try_draft(task, cutting)
    culprit = _culprit_of(task.culprit, tried, cutting)
    commit = None if task.culprit.commit.id == task.commit.id else task.culprit.commit
    draft, typed = tried.draft, None
    if request:
        text = request.until(commit.written_at if commit else None)
        tried.scrubber.learn("the request", text)
        asked = [tried.scrubber.text(text)]
        typed = asked[0] if request.is_transcript else None
        if commit and request.began_after(commit.written_at):
            draft = draft.noting(_TYPED_LATER)
        if asked != [text]:
            draft = draft.noting("Replaced what seemed to be secrets in: the request.")
    else:
        asked = drafted_request(task.culprit, draft.starter, culprit.tests)
    prompt = prompt_for_task(draft, culprit.tree, asked, tried.rehearsal)
    mistake, shown_by_runs = _proven(tried, culprit, cutting.stage_for(task), shows_tests=not request)
    doubts = (*_unknowable(draft, prompt), *shown_by_runs)
    if draft.pytest:  # The run stops when these fail, and both kinds are needed to tell a repeated mistake.
        draft = replace(draft, first=tuple(dict.fromkeys([*draft.first, *mistake])))
    original = Original(commit, diff_trees(draft.starter, {**culprit.tree, **culprit.tests}), typed, mistake, doubts)
    return replace(
        tried, draft=draft.noting(*(f"Doubtful, as {it}." for it in doubts)), prompt=prompt, original=original
    )


def _culprit_of(change: Fix, task: TriedDraft, cutting: Cutting) -> _Culprit:
    options = replace(cutting.options, include=())
    own = first_draft(change, options, cutting.environments, cutting.policy, task.scrubber)
    tests = {path: file for path, file in own.hidden.items() if _is_own_test(path, file, change)}
    return _Culprit(own, _with_the_code_of(own, task.draft.starter), tests)


def _proven(
    task: TriedDraft, culprit: _Culprit, stage: Stage | None, *, shows_tests: bool
) -> tuple[tuple[str, ...], list[str]]:
    """Gives the tests that show the mistake, and the doubts that the runs raise."""
    if not (task.rehearsal and stage):
        return (), []
    mistake, doubts = _run_culprit(task.draft, culprit.tree, task.rehearsal, stage)
    may_still_be_taken = doubts in ([], [_OLDER])
    if may_still_be_taken and culprit.tests and culprit.draft.command:
        doubts += _of_its_own_tests(culprit.draft, task.draft.solved, mistake, stage, are_in_prompt=shows_tests)
    return mistake, doubts


def _is_own_test(path: str, file: File, culprit: Fix) -> bool:
    """Tests that were taken out of a source file have its name, with one more ending."""
    return not file.binary and (path in culprit.tests or path.rpartition(".")[0] in culprit.inline_tests)


def _with_the_code_of(own: Draft, starter: Tree) -> Tree:
    changed = differing(own.starter, own.solved)
    kept = {path: file for path, file in starter.items() if path not in changed}
    return kept | {path: own.solved[path] for path in changed if path in own.solved}


def _unknowable(draft: Draft, prompt: str) -> Iterator[str]:
    for demand in untold_demands(replace(draft.as_shown(), prompt=prompt), draft.solved)[:1]:
        yield f"the fix's tests demand the {demand.kind} `{one_line(demand.text, 80)}`, which nobody could have known"


def _run_culprit(draft: Draft, culprit: Tree, rehearsal: Rehearsal, stage: Stage) -> tuple[tuple[str, ...], list[str]]:
    """Gives the tests that show the mistake, and the doubt if the pattern is not the one wanted."""
    if not rehearsal.works:
        return (), ["no test passes with the fix on top of the culprit"]
    if not rehearsal.shows_fault:
        return (), ["the starter passes every test that the solution does, so none shows that the task is done"]
    stage.say("Running the tests on the culprit…")
    results = stage.run(replace(draft, first=()), culprit, time_for(rehearsal.after))
    mistake = tuple(name for name in turned_by(results, rehearsal.after, draft) if name not in draft.left_out)
    if results.ok:
        return (), ["the culprit passes all of the fix's tests that can pass on top of it"]
    if name := _missing_name(results.log, draft, culprit):
        return mistake, [f"the fix's tests demand the name `{name}`, which nobody could have known"]
    if not mistake or not set(rehearsal.turned) & set(results.passed):
        return mistake, ["the culprit passes no test that the starter fails, so a repeated mistake cannot be told"]
    if all(_fails_alike(name, rehearsal.before, results) for name in mistake):
        return mistake, [_OLDER]
    return mistake, []


def _fails_alike(test: str, one: TestResults, other: TestResults) -> bool:
    """Only under pytest is it noted how a test fails."""
    first, second = one.notes.get(test), other.notes.get(test)
    if not (first and second and first.message):
        return False
    return (first.line, _ADDRESS.sub("", first.message)) == (second.line, _ADDRESS.sub("", second.message))


def _missing_name(log: str, draft: Draft, culprit: Tree) -> str | None:
    """A name that the tests miss in the culprit, and that only the fix brings. Reading misses common words."""
    of_the_fix, of_the_culprit = (
        words_in(map(bytes_of, new_lines(old, new))) for old, new in ((culprit, draft.solved), (draft.starter, culprit))
    )
    return next((name for name in _MISSING.findall(log) if name in of_the_fix - of_the_culprit), None)


def _of_its_own_tests(
    own: Draft, solved: Tree, mistake: tuple[str, ...], stage: Stage, *, are_in_prompt: bool
) -> Iterator[str]:
    stage.say("Running the culprit's own tests…")
    then = stage.run(own, own.solved)
    if failed := [name for name in then.failed if name in mistake]:
        yield f"the culprit failed its own tests ({listed(failed, 2)})"
    elif are_in_prompt and (broken := turned_by(stage.run(own, solved, time_for(then)), then, own)):
        yield f"the fix breaks tests that the prompt shows ({listed(list(broken), 2)}); give a --request"
