"""What a run is to do, from its flags, the run being resumed and scar.toml. The first of these to say prevails."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from runner.cases.case import Case
from runner.cases.find import Selection, find_cases, left_out, survey
from runner.declared import settings_of
from runner.errors import InputError
from runner.models.resolve import ModelOptions
from runner.results.journal import SUFFIX
from runner.runs.options import RunOptions, configured, options_for
from runner.runs.resumable import ResumableRun, is_a_runs_file, latest_run, named_run
from runner.runs.stored_plan import StoredPlan, portable
from runner.solvers.agent_model import split_name, with_agent
from runner.workspace import Workspace


@dataclass(frozen=True)
class RunPlan:
    selections: tuple[Selection, ...]
    """A resumed run takes its earlier cases, and any that are named now."""
    options: RunOptions
    model_options: ModelOptions
    fail_under: float | None
    """A share, from 0 to 1."""
    stored: StoredPlan

    @property
    def models(self) -> tuple[str, ...]:
        return self.stored.models


def to_resume(
    word: str, workspace: Workspace, selection: Selection, out: Path | None, models: Sequence[str]
) -> tuple[ResumableRun | None, Selection, Path | None]:
    """What `--resume WORD` means: the run, if there is one yet, and the selection and results file to go on with.

    WORD may be empty, or be a PATH that happens to follow the flag.
    """
    if word and _is_target(word, workspace):
        selection = replace(selection, targets=(word, *selection.targets))
    elif os.path.isfile(word) and not word.endswith(SUFFIX):
        out = Path(word)
    elif word:
        return named_run(workspace, word, out), selection, out
    wanted = None if selection == Selection() else portable(selection, workspace)
    if not models and (default := list(_default_model())):
        # With no run of MODEL_ID a bare `--resume` still means the latest run.
        with contextlib.suppress(InputError):
            if (resumed := latest_run(workspace, out, default, wanted)) or not os.path.isfile(word):
                return resumed, selection, out
    return latest_run(workspace, out, models, wanted), selection, out


def _is_target(word: str, workspace: Workspace) -> bool:
    if os.path.isfile(word):
        return not is_a_runs_file(Path(word))
    try:
        return bool(survey(workspace, Selection((word,))))
    except InputError:
        return False


def _default_model() -> dict[str, str]:
    """MODEL_ID, under the name that rows give it. Empty if it is not set."""
    model = os.environ.get("MODEL_ID", "").strip()
    return {os.environ.get("MODEL_LABEL", "").strip() or model: model} if model else {}


def make_plan(
    workspace: Workspace, selection: Selection, flags: Mapping[str, Any], resumed: ResumableRun | None
) -> RunPlan:
    """Plans a run from scar.toml, the resumed run and the flags.

    `flags` goes by the names of RunOptions and ModelOptions, with `models` and `fail_under`. None is not given.
    """
    given = {name: value for name, value in flags.items() if value is not None and value != ()}
    before = resumed.plan if resumed else StoredPlan()
    values = {**configured(workspace), **before.options, **given}
    selections = _selections(before, selection, workspace)
    models, ids = _models(given.get("models", ()), values, resumed, workspace)
    stored = StoredPlan(
        models=models,
        ids=ids,
        selections=tuple(portable(each, workspace) for each in selections),
        options={name: value for name, value in values.items() if _is_kept(name, value)},
        watch=before.watch,
    )
    for_models = ModelOptions(**{name: values[name] for name in settings_of(ModelOptions) if name in values})
    return RunPlan(selections, options_for(workspace, values), for_models, as_share(values.get("fail_under")), stored)


def _models(
    typed: Sequence[str], values: Mapping[str, Any], resumed: ResumableRun | None, workspace: Workspace
) -> tuple[tuple[str, ...], dict[str, str]]:
    """The run's models, and the ids behind those that go by a label. A resumed run keeps its own, and may gain more."""
    kept = resumed.plan.models if resumed else ()
    ids = _default_model() if resumed or not typed else {}
    if typed or kept:
        named = typed
    else:
        named = list(ids) or values.get("models", ())
    named = [with_agent(name, values.get("agent"), workspace) for name in named]
    if resumed:
        named = list(dict.fromkeys([*kept, *named]))
        ids |= resumed.plan.ids
    labels = {split_name(name, workspace)[0] for name in named}
    return tuple(named), {label: model for label, model in ids.items() if label in labels and label != model}


def _selections(stored: StoredPlan, typed: Selection, workspace: Workspace) -> tuple[Selection, ...]:
    """The selections of the run being resumed, and the one typed now."""
    selections = tuple(stored.selections_in(workspace))
    if typed == Selection():
        return selections or (Selection(names=stored.cases),)
    if portable(typed, workspace) in stored.selections:
        return selections
    survey(workspace, typed)  # A slip in what is typed now is an error, not a case that has left the run.
    return (*selections, typed)


def as_share(rate: float | None) -> float | None:
    """A rate as a share. One above 1 is a percentage, so 80 means 0.8."""
    return rate / 100 if rate is not None and rate > 1 else rate


def planned_cases(plan: RunPlan, workspace: Workspace, resumed: bool, warn: Callable[[str], None]) -> list[Case]:
    cases: dict[str, Case] = {}
    for selection in plan.selections:
        if resumed and selection.targets:
            selection = replace(selection, targets=_still_there(selection.targets, workspace, warn))
            if not selection.targets:
                continue
        cases |= {case.name: case for case in find_cases(workspace, selection)}
        for warning in left_out(workspace, selection):
            warn(warning)
    return list(cases.values())


def _still_there(targets: tuple[str, ...], workspace: Workspace, warn: Callable[[str], None]) -> tuple[str, ...]:
    kept = []
    for target in targets:
        try:
            survey(workspace, Selection((target,)))
            kept.append(target)
        except InputError as error:
            warn(f"left out of the run: {error}")
    return tuple(kept)


def _is_kept(name: str, value: object) -> bool:
    if name == "base_url":
        try:
            return "@" not in str(value) and not urlsplit(str(value)).query  # Either may hold a secret.
        except ValueError:
            return False
    setting = settings_of(RunOptions).get(name)
    return setting.flag.inherited if setting and setting.flag else name != "models"
