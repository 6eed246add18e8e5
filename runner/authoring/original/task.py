"""Cuts an original task, and proves it: the starter fails, the culprit fails less, and the solution passes."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from runner.authoring.draft import Draft
from runner.authoring.drafts import first_draft
from runner.authoring.fix import Fix, listed
from runner.authoring.original.blame import culprits_of
from runner.authoring.original.merging import task_of_commit, task_of_patch
from runner.authoring.original.prompt import drafted_request, prompt_for_task
from runner.authoring.original.request import Request, read_request
from runner.authoring.rehearsal import Rehearsal, turned_by
from runner.authoring.stage import Stage, time_for
from runner.authoring.tried import Cutting, Original, TriedDraft, try_draft
from runner.check.demands import untold_demands
from runner.errors import InputError
from runner.patch import diff_trees
from runner.text import one_line, shown
from runner.tree import File, Tree, differing

AUTO = "auto"
NO_CULPRIT = "the fix changes no line that was there before, so git blames no commit"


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
    dropped = []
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
        dropped.append(f"{commit.short}: {tried.original.doubts[0]}")
    why = "; ".join(dropped) or NO_CULPRIT
    raise InputError(f"no culprit of {fix.commit.short} gives a fair case ({why}); name one with --culprit REV")


def _cut(task: Fix, request: Request | None, cutting: Cutting) -> TriedDraft:
    assert task.culprit
    tried = try_draft(task, cutting)
    draft, scrubber = tried.draft, tried.scrubber
    own = first_draft(
        task.culprit, replace(cutting.options, include=()), cutting.environments, cutting.policy, scrubber
    )
    culprit = _with_the_code_of(own, draft.starter)
    own_tests = {path: file for path, file in own.hidden.items() if _is_own_test(path, file, task.culprit)}
    commit = None if task.culprit.commit.id == task.commit.id else task.culprit.commit
    original = Original(commit, diff_trees(draft.starter, {**culprit, **own_tests}))
    if request:
        asked = [request.until(commit.written_at if commit else None)]
        scrubber.learn("the request", asked[0])
        if scrubber.text(asked[0]) != asked[0]:
            draft = draft.noting("Replaced what seemed to be secrets in: the request.")
        original = replace(original, typed=scrubber.text(asked[0]) if request.is_transcript else None)
    else:
        asked = drafted_request(task.culprit, draft.starter, own_tests)
    prompt = prompt_for_task(draft, culprit, asked, tried.rehearsal)
    doubts = list(_unknowable(draft, prompt))
    if tried.rehearsal and (stage := cutting.stage_for(task)):
        mistake, shown_by_running = _run_culprit(draft, culprit, tried.rehearsal, stage)
        if not shown_by_running and own_tests and own.command:
            shown_by_running = list(_of_its_own_tests(own, draft.solved, mistake, stage, are_in_prompt=not request))
        doubts += shown_by_running
        original = replace(original, mistake=mistake)
        if draft.pytest:  # The run stops when these fail, and both kinds are needed to tell a repeated mistake.
            draft = replace(draft, first=tuple(dict.fromkeys([*draft.first, *mistake])))
    draft = draft.noting(*(f"Doubtful, as {doubt}." for doubt in doubts))
    return replace(tried, draft=draft, prompt=prompt, original=replace(original, doubts=tuple(doubts)))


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
    if not mistake or not set(rehearsal.turned) & set(results.passed):
        return mistake, ["the culprit passes no test that the starter fails, so a repeated mistake cannot be told"]
    return mistake, []


def _of_its_own_tests(
    own: Draft, solved: Tree, mistake: tuple[str, ...], stage: Stage, *, are_in_prompt: bool
) -> Iterator[str]:
    stage.say("Running the culprit's own tests…")
    then = stage.run(own, own.solved)
    if failed := [name for name in then.failed if name in mistake]:
        yield f"the culprit failed its own tests ({listed(failed, 2)})"
    elif are_in_prompt and (broken := turned_by(stage.run(own, solved, time_for(then)), then, own)):
        yield f"the fix breaks tests that the prompt shows ({listed(list(broken), 2)}); give a --request"
