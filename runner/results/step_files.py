"""Finds a row's steps for a reader, who is told what is missing or damaged and is never stopped by it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from runner.errors import InputError
from runner.results.read import Run
from runner.results.row import Row
from runner.results.trajectory import Trajectory, read_trajectory
from runner.text import counted, one_line
from runner.workspace import Workspace

_MOST_NOTES = 3


def step_folders(runs: Iterable[Run], workspace: Workspace) -> list[Path]:
    """The folders in which to look for steps. A rescored row's are its original's, and may lie beside another file."""
    return list(dict.fromkeys([*(run.path.parent for run in runs), workspace.results]))


def load_steps(row: Row, folders: Sequence[Path]) -> tuple[Trajectory, list[str]]:
    """As much of the row's trajectory as can be read, and notes on what is wrong with the rest."""
    damage: list[str] = []
    try:
        trajectory = read_trajectory(row, list(folders), damage.append)
    except (InputError, OSError) as error:
        return Trajectory(), [f"The steps cannot be read: {one_line(str(error))}"]
    if trajectory is None:
        where = f": {one_line(row.trajectory)} is not beside the rows or in results/" if row.trajectory else ""
        return Trajectory(), [f"The steps are missing{where}."]
    notes = [one_line(message) for message in damage[:_MOST_NOTES]]
    if more := len(damage[_MOST_NOTES:]):
        notes.append(f"And {counted(more, 'more damaged line')}.")
    if row.steps is not None and row.steps != len(trajectory.steps):
        notes.append(f"The row counts {counted(row.steps, 'step')}, and their file holds {len(trajectory.steps):,}.")
    return trajectory, notes
