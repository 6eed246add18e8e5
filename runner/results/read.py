"""Reads rows back, and finds the run that a user names."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from runner.errors import InputError, did_you_mean
from runner.results.jsonl import read_objects
from runner.results.row import Key, Row
from runner.text import shown
from runner.workspace import Workspace

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Run:
    id: str
    path: Path
    rows: tuple[Row, ...]
    """The rows that stand: the last of each model, case and repeat."""

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(row.model for row in self.rows))

    @property
    def errors(self) -> int:
        """Attempts that could not be judged, at their first try or a later one."""
        return sum(any(one.passed is None for one in (row, *row.feedback)) for row in self.rows)

    @property
    def missing(self) -> int:
        """Attempts that were planned and have no row. A resumed run may plan anew, so the latest row's word counts."""
        planned = {row.model: row.planned or 0 for row in sorted(self.rows, key=lambda row: row.time)}
        return sum(max(0, count - sum(row.model == model for row in self.rows)) for model, count in planned.items())

    def of(self, model: str) -> "Run":
        return Run(self.id, self.path, tuple(row for row in self.rows if row.model == model))


def read_rows(path: Path, warn: Warn) -> Iterator[Row]:
    """Every row of a file, in order. A damaged line is reported to `warn`, and the rest are read."""
    for number, data in read_objects(path, warn):
        try:
            yield Row.from_json(data)
        except ValueError as error:
            warn(f"{shown(path)}:{number}: skipped a damaged line: {error}")


def read_runs(paths: Iterable[Path], warn: Warn) -> list[Run]:
    """The runs in these files, oldest first."""
    standing: dict[str, dict[Key, Row]] = {}
    homes: dict[str, Path] = {}
    for path in paths:
        for row in read_rows(path, warn):
            standing.setdefault(row.run, {})[row.key] = row
            homes[row.run] = path
    runs = [Run(run, homes[run], tuple(rows.values())) for run, rows in standing.items()]
    return sorted(runs, key=lambda run: (min(row.time for row in run.rows), run.id))


def history(workspace: Workspace, warn: Warn) -> list[Run]:
    """Every run in results/, oldest first."""
    return read_runs(sorted(workspace.results.glob("*.jsonl")), warn)


def find_runs(name: str, workspace: Workspace, warn: Warn) -> list[Run]:
    """RUN on the command line: a file's runs, a run by its id, or a model's part of its latest finished run."""
    for path in (Path(name), workspace.results / f"{name}.jsonl"):
        if _is_file(path):
            if runs := read_runs([path], warn):
                return runs
            raise InputError(f"{shown(path)}: it holds no rows; name a file that `scar run` wrote")
    runs = history(workspace, warn)
    of_model = [run.of(name) for run in runs if name in run.models]
    if of_model:
        return [([run for run in of_model if not run.missing] or of_model)[-1]]
    by_id = [run for run in runs if run.id == name] or [run for run in runs if name and run.id.startswith(name)]
    if len(by_id) > 1:
        raise InputError(f"{name}: {len(by_id)} runs begin with that; give more of the id, such as {by_id[-1].id}")
    if not by_id:
        hint = did_you_mean(name, {word for run in runs for word in (run.id, *run.models)})
        raise InputError(f"{name}: no such file, and no such run or model in {shown(workspace.results)}/{hint}")
    return by_id


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # A model's name, such as a long `cmd:` line, need not be a legal path.
        return False


def find_attempt(runs: Iterable[Run], name: str) -> Row:
    """The attempt with this id, or the only one whose id begins so. A further try's id finds that try."""
    rows = [one for run in runs for row in run.rows for one in (row, *row.feedback) if one.attempt.startswith(name)]
    found = {row.attempt: row for row in rows}
    if name and name in found:
        return found[name]
    if not name or not found:
        raise InputError(f"{name or '(nothing)'}: no such attempt; `scar show CASE` lists a case's attempts")
    if len(found) > 1:
        raise InputError(f"{name}: {len(found)} attempts begin with that; give more of the id, such as {min(found)}")
    return rows[-1]
