"""Finds the run that `--resume` means."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.cases.find import Selection
from runner.edit_format import SETTING, recorded_format
from runner.errors import InputError
from runner.jsonl import read_objects
from runner.results.appender import is_claimed
from runner.results.journal import SUFFIX
from runner.results.read import Run, read_runs
from runner.results.row import Row
from runner.runs.stored_plan import StoredPlan
from runner.text import shown
from runner.workspace import Workspace


@dataclass(frozen=True)
class ResumableRun:
    run: str
    results: Path
    journal: Path
    plan: StoredPlan

    @property
    def models(self) -> set[str]:
        return set(self.plan.models)

    @property
    def live(self) -> bool:
        return self.journal.is_file() and is_claimed(self.journal)

    @property
    def complete(self) -> bool:
        return any(run.id == self.run and run.complete for run in _read([self.results]))


def is_a_runs_file(path: Path) -> bool:
    """Whether the file is results or a journal, as opposed to a ledger or a fixture."""
    lines = read_objects(path, lambda _: None)
    return not path.stat().st_size or any({"v", "run"} <= line.keys() for _, line in lines)


def named_run(workspace: Workspace, name: str, out: Path | None) -> ResumableRun:
    """The run with this id, start of an id or journal; or the latest run of the model with this name."""
    if name.endswith(SUFFIX) and Path(name).is_file():
        folder, name = Path(name).parent, Path(name).stem
    else:
        folder = out.parent if out else workspace.results
    runs = _runs_in(folder, out, workspace)
    if of_model := [run for run in runs if name in run.models]:
        return _latest(of_model)
    found = [run for run in runs if run.run.startswith(name)]
    if len(found) != 1:
        some = f"{len(found)} runs there begin with {name}" if found else f"no run there, and no case, is called {name}"
        raise InputError(f"{shown(out or folder)}: {some}; give a run's id or its results file")
    return found[0]


def latest_run(
    workspace: Workspace, out: Path | None, models: Sequence[str], selection: Selection | None = None
) -> ResumableRun | None:
    """The latest run with any of these models. One with all of them, and then one with this selection, comes first.

    None means that `out` holds no such run yet, so that one command can both start a run and finish it.
    """
    found = _runs_in(out.parent if out else workspace.results, out, workspace)
    found = _preferring(found, lambda run: not run.plan.rescored_from)
    if models:
        found = [run for run in found if run.models & set(models)]
    found = _preferring(found, lambda run: run.models >= set(models))
    found = _preferring(found, lambda run: selection in run.plan.selections)
    if not found and not out:
        of = f" of {' or '.join(models)}" if models else ""
        mend = "leave --resume out to start one, or name its file with --out"
        raise InputError(f"{shown(workspace.results)}/: no run{of} to resume; {mend}")
    return _latest(found) if found else None


def plan_of(run: Run, workspace: Workspace) -> tuple[Path, StoredPlan]:
    """A run's journal and its plan. A results file that was moved has left them behind, or else lost them."""
    places = [folder / f"{run.id}{SUFFIX}" for folder in (run.path.parent, workspace.results)]
    for journal in filter(os.path.isfile, places):
        if plan := StoredPlan.read(journal):
            return journal, plan
    return places[0], _plan_in_rows(run)


def _preferring(runs: list[ResumableRun], wanted: Callable[[ResumableRun], bool]) -> list[ResumableRun]:
    """The runs that are wanted, or all if none is."""
    return list(filter(wanted, runs)) or runs


def _latest(runs: Sequence[ResumableRun]) -> ResumableRun:
    """The latest run. A live one is passed over only for an unfinished one: a second `--resume` must not stray."""
    if not runs[-1].live:
        return runs[-1]
    idle = next((run for run in reversed(runs) if not run.live), None)
    return idle if idle and not idle.complete else runs[-1]


def _runs_in(folder: Path, only: Path | None, workspace: Workspace) -> list[ResumableRun]:
    """The runs in a folder that can be resumed, oldest first. `only` narrows them to one results file."""
    found = {}
    for journal in folder.glob(f"*{SUFFIX}"):
        if plan := StoredPlan.read(journal):
            results = folder / Path(plan.results).name
            if only is None or results.name == only.name:
                found[journal.stem] = ResumableRun(journal.stem, results, journal, plan)
    # Rows hold their replies too, so a results file that has lost its journal is still worth resuming.
    for run in _read([only] if only else sorted(set(folder.glob("*.jsonl")) - {one.results for one in found.values()})):
        at_home = run.id in found and found[run.id].results.exists()
        if not at_home and Path(run.id).name == run.id and any(row.input_hash for row in run.rows):
            found[run.id] = ResumableRun(run.id, run.path, *plan_of(run, workspace))
    return [found[run] for run in sorted(found)]


def _read(files: Sequence[Path]) -> list[Run]:
    return read_runs(filter(Path.is_file, files), lambda _: None)


def _plan_in_rows(run: Run) -> StoredPlan:
    if run.rescored_from:
        return StoredPlan(rescored_from=run.rescored_from)
    # Of a run that lacks rows, the rows cannot tell which cases it had.
    cases = () if run.missing else tuple(sorted({row.case for row in run.rows}))
    return StoredPlan(
        models=tuple(run.models), options=_options_in_rows(run), cases=cases, decide=run.decide, watch=run.rows[0].watch
    )


def _options_in_rows(run: Run) -> dict[str, Any]:
    """The options of a run as its rows show them. A flag counts only if all the answered rows agree on it."""
    answered = [row for row in run.rows if row.reply is not None]
    options = _flags_in(answered[0]) if answered else {}
    for row in answered:
        options = dict(options.items() & _flags_in(row).items())
    options["repeat"] = max(row.repeat for row in run.regular or run.rows)
    options["feedback"] = max(len(row.feedback) for row in run.rows)
    formats = {recorded_format(row.settings) for row in answered if row.kind == "coding" and row.model != "reference"}
    if len(formats) == 1:
        options[SETTING] = formats.pop().value
    return options


def _flags_in(row: Row) -> dict[str, Any]:
    names = ("timeout", "strict", "no_controls", "temperature", "max_tokens", "seed")
    flags = {name: value for name, value in row.settings.items() if name in names and isinstance(value, int | float)}
    return flags | ({"seed": flags["seed"] - row.repeat} if "seed" in flags else {})
