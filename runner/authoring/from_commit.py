"""From a commit that fixed something to a checked case."""

import contextlib
import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from runner.authoring.case_files import files_of
from runner.authoring.draft import Draft
from runner.authoring.drafts import CutOptions
from runner.authoring.environment import Environments
from runner.authoring.fix import Fix, read_fix
from runner.authoring.git import Repository
from runner.authoring.home import check_name, home_for, write_case
from runner.authoring.model_prompt import redraft
from runner.authoring.original.task import cut_original_task
from runner.authoring.prompt import prompt_for
from runner.authoring.recipe import project_name, recipe_for, remember, remembered
from runner.authoring.recut import earlier_version, replace_case, settings_of
from runner.authoring.tried import Cutting, Original, TriedDraft, try_draft
from runner.cases.case import CULPRIT
from runner.cases.coding import load_coding_case
from runner.cases.find import Selection, survey
from runner.cases.secrets import SecretPolicy
from runner.check import CaseReport, Level, check_cases
from runner.errors import Fault, InputError
from runner.models.model import Model
from runner.models.resolve import ModelOptions, open_models
from runner.results.row import new_run_id
from runner.runs.options import configured
from runner.sandbox.choose import open_sandbox
from runner.sandbox.sandbox import Sandbox
from runner.text import shown
from runner.workspace import Workspace

Say = Callable[[str], None]

_LOOSE = "Loose: the prompt shows the only failing example, so a patch that special-cases it may pass. Add another."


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
    original: Original | None = None


def request_for(workspace: Workspace, name: str, revision: str, *, task: bool, **flags: Any) -> CutRequest:
    """`flags` are the rest of the command's, by their names."""
    repository = Path(flags["repo"] or ".").expanduser()
    options = CutOptions(recipe_for(workspace, project_name(repository), flags), flags.get("include", ()))
    if flags.get("request") and flags.get("draft_with"):
        raise InputError("--request and --draft-with each give the prompt; keep one of them")
    ticket = flags.get("request") and Path(flags["request"]).expanduser()
    options = replace(options, culprit=flags.get("culprit"), request=ticket or None)
    if flags.get("other_tests") is not None:
        if options.recipe.test:
            raise InputError("--other-tests is for the default command; --test runs all that its command does")
        options = replace(options, other_tests=flags["other_tests"])
    sandbox = flags["sandbox"] or configured(workspace).get("sandbox", "auto")
    return CutRequest(
        name=name,
        repository=repository,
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
        if earlier and keeps_prompt:
            _require_the_prompt_to_fit(earlier, request)
        model = model_for(stack, request.draft_with, workspace)
        sandbox, no_sandbox = _sandbox(stack, request, workspace, say)
        environments = Environments(request.options.recipe, workspace.root, sandbox)
        tell_of_recipe(workspace, request, say)
        cut = cut_from_commit(fix, Cutting(request.options, path, environments, SecretPolicy.of(workspace), say))
        set_aside = None
        if earlier:
            set_aside = replace_case(path, earlier, files_of(cut, kept_settings))
        else:
            write_case(path, files_of(cut))
        draft, fix = cut.draft, cut.fix
        if model:
            say(f"Asking {model.name} for a prompt…")
            draft = draft.noting(redraft(load_coding_case(path, workspace), model, workspace))
        if cut.rehearsal:
            say("Checking the case…")
        entries = survey(workspace, Selection((str(path),)))
        (report,) = check_cases(entries, sandbox if cut.rehearsal else None, most_mutants=0)
    if report.level in (None, Level.WARNING):
        remember_recipe(workspace, request, say, fix.tests)
    turned = tuple(cut.rehearsal.turned if cut.rehearsal else ())
    has_tests, obstacle = bool(fix.tests or fix.inline_tests), cut.obstacle or no_sandbox
    return NewCase(path, draft, has_tests, turned, obstacle, report, set_aside, keeps_prompt, cut.original)


def _require_the_prompt_to_fit(earlier: Path, request: CutRequest) -> None:
    kept = f"{shown(earlier / 'prompt.md')}: --force keeps it"
    if request.draft_with or request.options.request:
        raise InputError(f"{kept}; delete it to have {'--draft-with' if request.draft_with else '--request'} write one")
    if (earlier / CULPRIT).exists() and not request.options.culprit:
        raise InputError(f"{kept}, and it asks for an original task; add --culprit, or delete it for a bug report")
    if request.options.culprit and not (earlier / CULPRIT).exists():
        raise InputError(f"{kept}, and it tells of the bug; delete it to have --culprit ask for the original task")


def tell_of_recipe(workspace: Workspace, request: CutRequest, say: Say) -> None:
    project = project_name(request.repository)
    if used := dict(remembered(workspace, project).given.items() & request.options.recipe.given.items()):
        say(f"Using {' and '.join(sorted(used))} from [projects.{project}] in scar.toml.")


def remember_recipe(workspace: Workspace, request: CutRequest, say: Say, own_tests: Collection[str] = ()) -> None:
    """A command that names the commit's own tests is no recipe for the project."""
    project, recipe = project_name(request.repository), request.options.recipe
    if any(
        path in (recipe.test or "") or path.removesuffix(".py").replace("/", ".") in (recipe.test or "")
        for path in own_tests
    ):
        recipe = replace(recipe, test=remembered(workspace, project).test)
    if remember(workspace, project, recipe):
        say(f"The recipe is remembered for the next cut, as [projects.{project}] in scar.toml.")


def model_for(stack: contextlib.ExitStack, name: str | None, workspace: Workspace) -> Model | None:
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


def cut_from_commit(fix: Fix, cutting: Cutting) -> TriedDraft:
    """Drafts the case, and tries it where it can. Nothing is written yet."""
    if cutting.options.culprit:
        return cut_original_task(fix, cutting)
    tried = try_draft(fix, cutting)
    prompt, is_loose = prompt_for(tried.draft, tried.rehearsal)
    return replace(tried, draft=tried.draft.noting(_LOOSE) if is_loose else tried.draft, prompt=prompt)
