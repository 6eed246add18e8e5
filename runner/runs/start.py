"""Starts a run, or takes one up again."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from runner.cases.case import Case, CodingCase, ContractCase
from runner.cases.examples import note_on_mixing
from runner.cases.giveaway import lines_given_away
from runner.cases.hashing import hash_of
from runner.cases.warnings import warnings_about
from runner.errors import InputError
from runner.hints import hint
from runner.models.model import Model
from runner.models.resolve import ModelOptions, is_free, open_models
from runner.models.stored import Reference
from runner.results.journal import Journal
from runner.results.row import new_run_id
from runner.runs.attempt import Attempt
from runner.runs.driver import RunResult, Watcher, Work, drive
from runner.runs.edit_formats import format_to_ask, usual_format
from runner.runs.options import RunOptions
from runner.runs.plan import RunPlan, planned_cases
from runner.runs.resumable import ResumableRun
from runner.runs.resume import asked_with, require_same_models, what_is_left
from runner.runs.sendable import check_prompts
from runner.runs.stored_plan import StoredPlan
from runner.solvers.agent_model import AgentModel, in_agent, split_name
from runner.text import counted, decode, one_line, shown
from runner.workspace import Workspace


def start_run(
    plan: RunPlan, workspace: Workspace, out: Path | None, resumed: ResumableRun | None, watcher: Watcher
) -> RunResult:
    if resumed and resumed.plan.python:
        raise InputError(f"{resumed.run}: this run was started from Python; resume it there, with resume=True")
    _require_resumable(resumed)
    cases = planned_cases(plan, workspace, resumed is not None, watcher.say)
    with planned_models(plan, workspace, cases) as models:
        attempts = attempts_of(cases, models, workspace, plan.options, watcher)
        if resumed:
            return resume_run(resumed, attempts, workspace, plan.stored, plan.options, watcher)
        return drive(new_work(attempts, workspace, out, plan.stored), plan.options, watcher)


def planned_models(plan: RunPlan, workspace: Workspace, cases: Sequence[Case]) -> AbstractContextManager[list[Model]]:
    if twice := [name for name in plan.models if plan.models.count(name) > 1]:
        raise InputError(f'the model "{twice[0]}" is given twice; give it once, and use --repeat to ask it again')
    return models_named(plan.models, plan.model_options, workspace, cases, plan.stored.ids)


@contextlib.contextmanager
def models_named(
    names: Sequence[str],
    options: ModelOptions,
    workspace: Workspace,
    cases: Sequence[Case],
    ids: Mapping[str, str] = {},
) -> Iterator[list[Model]]:
    """Opens these models, each inside the agent that its name ends in, if any."""
    parts = [split_name(name, workspace) for name in names]
    # A model that runs both alone and inside an agent is opened once, so that one limit holds for its calls.
    plain_names = list(dict.fromkeys(name for name, _ in parts))
    with open_models(plain_names, options, workspace, cases, os.environ, ids) as opened:
        by_name = dict(zip(plain_names, opened, strict=True))
        yield [in_agent(by_name[name], agent, workspace) for name, agent in parts]


def new_work(attempts: Sequence[Attempt], workspace: Workspace, out: Path | None, plan: StoredPlan) -> Work:
    run = new_run_id()
    plan = replace(plan, asked_with=asked_with(attempts))
    return Work(run, workspace, out or workspace.results / f"{run}.jsonl", attempts, plan=plan)


def resume_run(
    resumed: ResumableRun,
    attempts: Sequence[Attempt],
    workspace: Workspace,
    plan: StoredPlan,
    options: RunOptions,
    watcher: Watcher,
) -> RunResult:
    _require_resumable(resumed)
    with contextlib.closing(Journal(resumed.journal, resumed.run)) as journal:
        left, standing = what_is_left(attempts, resumed, journal, options, watcher.say)
        require_same_models(attempts, left, standing, resumed)
        plan = replace(plan, asked_with={**resumed.plan.asked_with, **asked_with(attempts)})
        return drive(Work(resumed.run, workspace, resumed.results, left, standing, plan), options, watcher, journal)


def _require_resumable(resumed: ResumableRun | None) -> None:
    if resumed and resumed.plan.rescored_from:
        raise InputError(f"{resumed.run}: a rescored run is not resumed; run `scar rescore` again, which is free")
    if resumed and resumed.plan.decide:
        command = hint("decide", options=("--resume", shown(resumed.results)))
        raise InputError(f"{resumed.run}: this is a run of `scar decide`; finish it with `{command}`")


def attempts_of(
    cases: Sequence[Case], models: Sequence[Model], workspace: Workspace, options: RunOptions, watcher: Watcher
) -> list[Attempt]:
    """Checks the prompts and lists the attempts: every case once before any twice, in case the run is cut short."""
    _check_first(cases, models, workspace, options, watcher)
    pairs = [(model, case) for case in cases for model in models if not _has_no_reference(model, case)]
    if left_out := len(cases) * len(models) - len(pairs):
        note = f"reference leaves out {counted(left_out, 'contract case')} with no `solution`"
        if not pairs:
            raise InputError(f"{note}, and that is all there is; give one a solution, or run a model")
        watcher.say(note)
    sides = {model.name: _side_hash(model, options, workspace) for model in models}
    return [
        Attempt(
            model,
            case,
            repeat,
            edit_format=format_to_ask(model, case, repeat, options, workspace),
            side_hash=sides[model.name],
        )
        for repeat in range(1, options.repeat + 1)
        for model, case in pairs
    ]


def _check_first(
    cases: Sequence[Case], models: Sequence[Model], workspace: Workspace, options: RunOptions, watcher: Watcher
) -> None:
    """Raises InputError for what must not be sent, and gives the warnings."""
    if options.edit_format and all(isinstance(model, AgentModel) for model in models):
        raise InputError("--edit-format cannot apply to an agent, which edits the files itself; leave it out")
    if paid := [model.name for model in models if not is_free(model)]:
        check_prompts(cases, workspace, options, paid)
        if mixing := note_on_mixing(cases):
            watcher.say(mixing)
    for case in cases:
        for warning in warnings_about(case):
            watcher.say(f"warning: {case.name}: {warning}")
    for warning in _giveaways(cases, models):
        watcher.say(warning)


def _giveaways(cases: Sequence[Case], models: Sequence[Model]) -> Iterator[str]:
    """Warnings of agents' files that hold a case's fix."""
    agents = {model.agent.name: model.files for model in models if isinstance(model, AgentModel) and model.files}
    for name, files in agents.items():
        text = "\n".join(decode(file.data, "replace") for file in files.values())
        for case in cases:
            if isinstance(case, CodingCase) and (given := lines_given_away(case, text)):
                line = one_line(given[0], 80)
                yield f"warning: the files of {name} give away the fix of {case.name} (`{line}`)"


def _side_hash(model: Model, options: RunOptions, workspace: Workspace) -> str:
    """A hash of all that decides the model's replies. Of its address only the host counts, since ports often change."""
    inner = model.model if isinstance(model, AgentModel) else model
    if isinstance(model, AgentModel):
        way: object = (options.max_steps, float(options.agent_timeout), options.agent_cost)
    else:
        way = usual_format(model, options, workspace)
    asked = {name: float(it) if isinstance(it, int) else it for name, it in getattr(model, "asked_with", {}).items()}
    return hash_of({**asked, "seed": None}, getattr(inner, "identity", None), way)


def _has_no_reference(model: Model, case: Case) -> bool:
    """Whether `reference` has no solution for this contract case. Few have one, and those without are not broken."""
    return isinstance(model, Reference) and isinstance(case, ContractCase) and case.solution is None
