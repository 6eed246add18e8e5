"""Starts a run, or takes one up again."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from runner.attempt import Attempt
from runner.cases.case import Case
from runner.cases.placeholders import require_finished
from runner.cases.secrets import Policy, require_no_secrets
from runner.driver import Ending, Watcher, Work, drive
from runner.errors import InputError
from runner.models.model import Model
from runner.models.resolve import is_free, open_models
from runner.options import RunOptions
from runner.order import Order, ordered_cases
from runner.prompt import check_size
from runner.results.journal import Journal
from runner.results.row import new_run_id
from runner.resume import Earlier, what_is_left
from runner.workspace import Workspace


def carry_out(
    order: Order, workspace: Workspace, out: Path | None, earlier: Earlier | None, watcher: Watcher
) -> Ending:
    cases = ordered_cases(order, workspace, earlier is not None, watcher.say)
    with open_models(order.models, order.model_options, workspace, cases, os.environ) as models:
        if earlier is None:
            return start(cases, models, workspace, out, order.options, watcher, order.plan)
        if "rescored_from" in earlier.plan:
            raise InputError(f"{earlier.run}: a rescored run is not resumed; run `scar rescore` again, which is free")
        with contextlib.closing(Journal(earlier.results, earlier.run)) as journal:
            everything = _attempts(cases, models, workspace, order.options)
            left, standing = what_is_left(everything, earlier, journal, order.options, watcher.say)
            work = Work(earlier.run, earlier.results, left, standing, order.plan)
            return drive(work, order.options, watcher, journal)


def start(
    cases: Sequence[Case],
    models: Sequence[Model],
    workspace: Workspace,
    out: Path | None,
    options: RunOptions,
    watcher: Watcher,
    plan: Mapping[str, Any],
) -> Ending:
    run = new_run_id()
    attempts = _attempts(cases, models, workspace, options)
    return drive(Work(run, out or workspace.results / f"{run}.jsonl", attempts, plan=plan), options, watcher)


def check_prompts(cases: Sequence[Case], workspace: Workspace, options: RunOptions) -> None:
    """Raises InputError for a prompt that must not be sent."""
    for case in cases:
        check_size(case)
        require_finished(case)
    if not options.allow_secrets:
        require_no_secrets(cases, Policy.of(workspace))


def _attempts(
    cases: Sequence[Case], models: Sequence[Model], workspace: Workspace, options: RunOptions
) -> list[Attempt]:
    """Every case once before any twice, so that a run that is cut short has seen as many as it could."""
    if not all(map(is_free, models)):
        check_prompts(cases, workspace, options)
    repeats = range(1, options.repeat + 1)
    return [Attempt(model, case, repeat) for repeat in repeats for case in cases for model in models]
