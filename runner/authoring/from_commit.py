"""From a commit that fixed something to a checked case."""

import contextlib
import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from runner.authoring.case_files import origin_for, settings_for
from runner.authoring.draft import Draft, under
from runner.authoring.drafts import CutOptions, Drafter, Extent
from runner.authoring.fix import Fix, read_fix
from runner.authoring.git import Repository
from runner.authoring.home import check_name, home_for, write_case
from runner.authoring.logs import TestResults
from runner.authoring.model_prompt import redraft
from runner.authoring.other_tests import rehearsed_with_others
from runner.authoring.prompt import prompt_for
from runner.authoring.recut import earlier_version, replace_case, settings_of
from runner.authoring.rehearsal import Rehearsal, Stage, settled, shortfall, unrehearsed
from runner.cases.coding import load_coding_case
from runner.cases.find import Selection, survey
from runner.cases.secrets import SecretPolicy
from runner.cases.secrets.scrub import Scrubber
from runner.check import CaseReport, check_cases
from runner.errors import Fault, InputError
from runner.models.model import Model
from runner.models.resolve import ModelOptions, open_models
from runner.patch import diff_trees
from runner.results.row import new_run_id
from runner.runs.options import configured
from runner.sandbox.choose import open_sandbox
from runner.sandbox.sandbox import Sandbox
from runner.text import bytes_of, counted, shown
from runner.tree import File
from runner.workspace import Workspace

Say = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class CutRequest:
    name: str
    repository: Path
    revision: str
    options: CutOptions
    task: bool = False
    sandbox: str | None = "auto"
    """None is to run nothing."""
    force: bool = False
    draft_with: str | None = None


@dataclass(frozen=True)
class TriedDraft:
    """A draft, and what came of running its tests."""

    draft: Draft
    scrubber: Scrubber
    rehearsal: Rehearsal | None = None
    obstacle: str | None = None
    """Why its tests were not run."""


@dataclass(frozen=True)
class NewCase:
    path: Path
    draft: Draft
    has_tests: bool
    """Whether the commit brought any."""
    turned: tuple[str, ...]
    obstacle: str | None
    report: CaseReport
    set_aside: Path | None = None
    """The folder of the case that this one replaced."""
    kept_prompt: bool = False


def request_for(workspace: Workspace, name: str, revision: str, *, task: bool, **flags: Any) -> CutRequest:
    """`flags` are the rest of the command's, by their names."""
    base, seconds = flags.get("base"), flags.get("other_tests")
    if base is not None and not re.fullmatch(r"\w[\w./:@-]*", base):
        raise InputError(f"--base {base}: this is not the name of an image; write it as python:3.12-slim")
    options = CutOptions((flags.get("test") or "").strip() or None, flags.get("include", ()), base)
    if seconds is not None:
        if options.command:
            raise InputError("--other-tests is for the default command; --test runs all that its command does")
        if not math.isfinite(seconds):
            raise InputError(f"--other-tests {seconds}: give a number of seconds, such as 60")
        options = replace(options, other_tests=seconds)
    sandbox = flags["sandbox"] or configured(workspace).get("sandbox", "auto")
    return CutRequest(
        name=name,
        repository=Path(flags["repo"] or ".").expanduser(),
        revision=revision,
        options=options,
        task=task,
        sandbox=None if flags.get("no_check") else sandbox,
        force=bool(flags.get("force")),
        draft_with=flags.get("draft_with"),
    )


def make_from_commit(workspace: Workspace, request: CutRequest, say: Say) -> NewCase:
    check_name(request.name)
    with contextlib.ExitStack() as stack:
        fix = read_fix(stack.enter_context(Repository.open(request.repository)), request.revision)
        path = home_for(workspace, request.name, fix.commit.date, task=request.task, force=request.force)
        earlier = earlier_version(path) if request.force else None
        kept_settings = settings_of(earlier)
        keeps_prompt = earlier is not None and (earlier / "prompt.md").exists()
        if keeps_prompt and request.draft_with:
            raise InputError(f"{shown(path / 'prompt.md')}: --force keeps it; delete it to have --draft-with write one")
        model = _model(stack, request.draft_with, workspace)
        sandbox, no_sandbox = _sandbox(stack, request, workspace, say)
        cut = cut_from_commit(workspace, fix, request.options, path, sandbox, say)
        set_aside = None
        if earlier:
            set_aside = replace_case(path, earlier, files_of(fix, cut, kept_settings))
        else:
            write_case(path, files_of(fix, cut))
        draft = cut.draft
        if model:
            say(f"Asking {model.name} for a prompt…")
            draft = draft.noting(redraft(load_coding_case(path, workspace), model, workspace))
        if cut.rehearsal:
            say("Checking the case…")
        entries = survey(workspace, Selection((str(path),)))
        (report,) = check_cases(entries, sandbox if cut.rehearsal else None, most_mutants=0)
    turned = tuple(cut.rehearsal.turned if cut.rehearsal else ())
    has_tests = bool(fix.tests or fix.inline_tests)
    return NewCase(path, draft, has_tests, turned, cut.obstacle or no_sandbox, report, set_aside, keeps_prompt)


def _model(stack: contextlib.ExitStack, name: str | None, workspace: Workspace) -> Model | None:
    if name is None:
        return None
    if name == "reference" or name.startswith("replay:"):
        raise InputError(f"--draft-with {name}: that only replays patches; name a model that can write")
    return stack.enter_context(open_models([name], ModelOptions(), workspace, [], os.environ))[0]


def sandbox_for(request: CutRequest, workspace: Workspace, say: Say) -> contextlib.closing[Sandbox]:
    """Raises Fault if there is none."""
    private = [workspace.root, request.repository.absolute()]
    return contextlib.closing(
        open_sandbox(request.sandbox or "auto", run=f"new-{new_run_id()}", say=say, private=private)
    )


def _sandbox(
    stack: contextlib.ExitStack, request: CutRequest, workspace: Workspace, say: Say
) -> tuple[Sandbox | None, str | None]:
    """A sandbox, or else why there is none."""
    if request.sandbox is None:
        return None, "--no-check was given"
    try:
        return stack.enter_context(sandbox_for(request, workspace, say)), None
    except Fault as fault:
        return None, f"there is no sandbox: {fault}"


def cut_from_commit(
    workspace: Workspace, fix: Fix, options: CutOptions, path: Path, sandbox: Sandbox | None, say: Say
) -> TriedDraft:
    """The draft to write. Nothing is written yet."""
    drafter = Drafter(fix, options, SecretPolicy.of(workspace), sandbox.name if sandbox else None)
    extents = drafter.extents()
    draft, obstacle = drafter.draft(extents[0]), None
    if draft.starter == draft.solved:
        raise InputError(f"commit {fix.commit.short} only changes tests, or secrets or links that a case cannot hold")
    if draft.command is None:
        obstacle = "there is no command to run them with"
    elif sandbox:
        stage = Stage(path, sandbox, drafter.toolchain, options.other_tests)
        try:
            extent, own = _best(drafter, extents, draft, stage, say)
            say("Running the project's other tests, and all without the fix…")
            draft, rehearsal = rehearsed_with_others(drafter, extent, own, stage)
            return TriedDraft(settled(draft, rehearsal, stage), drafter.scrubber, rehearsal)
        except Fault as fault:
            obstacle = str(fault)
    if others := drafter.other_tests():
        draft = draft.noting(f"Left out, as they could not be tried: {counted(len(others), 'file')} of other tests.")
    return TriedDraft(unrehearsed(draft), drafter.scrubber, obstacle=obstacle)


def _best(drafter: Drafter, extents: list[Extent], draft: Draft, stage: Stage, say: Say) -> tuple[Extent, TestResults]:
    """`draft` is of the first extent. A fuller one is kept only if it does better: it is slower, or needs Docker."""
    say(f"Running the tests with the fix, on {counted(len(draft.starter), 'file')}…")
    best, after = extents[0], stage.with_the_fix(draft)
    for extent in extents[1:]:
        if not any(shortfall(draft, after)) or after.outcome.timed_out:
            break
        fuller = drafter.draft(extent)
        packages = " and the declared packages" if fuller.image != draft.image else ""
        say(f"Something may be missing. Trying {counted(len(fuller.starter), 'file')}{packages}…")
        try:
            results = stage.with_the_fix(fuller)
        except Fault as fault:
            say(f"That could not be tried: {fault}")
            continue
        if shortfall(fuller, results) < shortfall(draft, after):
            best, draft, after = extent, fuller, results
    return best, after


def files_of(fix: Fix, tried: TriedDraft, kept_settings: Mapping[str, Any] | None = None) -> dict[str, File]:
    draft = tried.draft
    notes = {"prompt.md": prompt_for(draft, tried.rehearsal), "origin.md": origin_for(fix, draft)}
    for name, text in notes.items():
        tried.scrubber.learn(name, text)
    texts = {
        **{name: tried.scrubber.text(text) for name, text in notes.items()},
        "case.toml": settings_for(fix, draft, kept_settings or {}),
        "verify.sh": draft.verifier(),
        "solution.patch": diff_trees(draft.starter, draft.solved),
    }
    return {
        **{name: File(bytes_of(text), name == "verify.sh") for name, text in texts.items()},
        **under("starter", draft.starter),
        **under("hidden", draft.hidden),
        **draft.helpers(),
        **draft.dockerfile(),
    }
