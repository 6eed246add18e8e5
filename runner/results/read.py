"""Reads rows back, and finds the run that a user names."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from runner.errors import InputError, did_you_mean
from runner.hints import quoted
from runner.jsonl import parse_object, read_lines
from runner.results.journal import SUFFIX
from runner.results.legacy import LEGACY_VERSION, LegacyFile, is_legacy, stable_id
from runner.results.row import Key, Row
from runner.text import one_line, open_text, shown
from runner.workspace import Workspace

Warn = Callable[[str], None]

_LONGEST_SUMMARY = 10**7


@dataclass(frozen=True)
class Run:
    id: str
    path: Path
    rows: tuple[Row, ...]
    """The rows that stand: the last of each model, case and repeat."""

    @property
    def models(self) -> list[str]:
        return list(self._parts)

    @cached_property
    def errors(self) -> int:
        """How many attempts could not be judged, at their first try or a later one."""
        later = (row for row in self.rows if row.feedback and row.passed is not None)
        unjudged = [row.passed for row in self.rows].count(None)
        return unjudged + sum(any(one.passed is None for one in row.feedback) for row in later)

    @cached_property
    def missing(self) -> int:
        """How many planned attempts have no row. A resumed run may plan anew, so the latest row's word counts."""
        planned = {row.model: row.planned or 0 for row in sorted(self.rows, key=lambda row: row.time)}
        made = Counter(row.model for row in self.rows)
        return sum(max(0, count - made[model]) for model, count in planned.items())

    @property
    def complete(self) -> bool:
        return not self.missing and not self.errors

    @cached_property
    def time(self) -> str:
        """When its first attempt ended. Empty if the rows do not say."""
        return min((row.time for row in self.rows if row.time), default="")

    @property
    def rescored_from(self) -> str | None:
        return self.rows[0].rescored_from if self.rows else None

    @cached_property
    def regular(self) -> tuple[Row, ...]:
        """The rows that figures are made of: all but the extra repeats of `scar decide`."""
        return tuple(row for row in self.rows if not row.extra)

    @property
    def decide(self) -> Mapping[str, Any]:
        """The terms, if it is a run of `scar decide`. A resume may change them, so the latest row's word counts."""
        if not self.rows or not self.rows[0].decide:
            return {}
        return max(self.rows, key=lambda row: row.time).decide

    @property
    def legacy(self) -> bool:
        return bool(self.rows) and self.rows[0].v == LEGACY_VERSION

    def of(self, model: str) -> "Run":
        return self._parts.get(model) or replace(self, rows=())

    @cached_property
    def _parts(self) -> dict[str, "Run"]:
        rows: dict[str, list[Row]] = {}
        for row in self.rows:
            rows.setdefault(row.model, []).append(row)
        if len(rows) == 1:
            return dict.fromkeys(rows, self)
        return {model: replace(self, rows=tuple(its)) for model, its in rows.items()}


def read_rows(path: Path, warn: Warn) -> Iterator[Row]:
    """Every row of a file, in order. A damaged line is reported to `warn`, and the rest are read."""
    legacy = LegacyFile(path.stem)
    for number, line in read_lines(path):
        try:
            yield _row_in(line, legacy)
        except (ValueError, RecursionError) as error:
            warn(f"{shown(path)}:{number}: skipped a damaged line: {error}")


def _row_in(line: str, legacy: LegacyFile) -> Row:
    try:
        row = Row.from_line(line)
    except ValueError:
        data = parse_object(line)
        row = legacy.row(data) if is_legacy(data) else Row.from_json(data)
    return row if row.attempt else replace(row, attempt=stable_id(row.run, row.model, row.case, row.repeat))


def read_runs(paths: Iterable[Path], warn: Warn) -> list[Run]:
    """The runs in these files, oldest first. Those with no time come before all others."""
    return merged_runs(run for path in paths for run in _runs_in(path, warn))


def _runs_in(path: Path, warn: Warn) -> list[Run]:
    standing: dict[str, dict[Key, Row]] = {}
    for row in read_rows(path, warn):
        standing.setdefault(row.run, {})[row.key] = row
    return [Run(run, path, tuple(rows.values())) for run, rows in standing.items()]


def _why_no_rows(path: Path) -> str:
    """Says why a file in which no line is a row cannot be used, and what to name instead."""
    try:
        with open_text(path) as file:
            document = json.loads(file.read(_LONGEST_SUMMARY))
    except (OSError, ValueError, RecursionError):
        return "it holds no rows; name a file that `scar run` wrote"
    if isinstance(document, dict) and "run" in document and isinstance(rows := document.get("file"), str):
        return f"it holds no rows, only the summary that --json prints; name the run's own file, {one_line(rows)}"
    return "it holds no rows, but one JSON document; name a file that `scar run` wrote, which has a row a line"


def _later_of(older: Iterable[Row], newer: Iterable[Row]) -> Iterable[Row]:
    """Merges two files' rows, keeping each attempt's later one. Within a file that is the last, whatever its time."""
    rows = {row.key: row for row in older}
    for row in newer:
        if row.key not in rows or row.time >= rows[row.key].time:
            rows[row.key] = row
    return rows.values()


def merged_runs(pieces: Iterable[Run]) -> list[Run]:
    """Joins the pieces of each run, oldest run first. Older scripts' files that share a name are not one run."""
    runs: dict[tuple[str, Path | None], Run] = {}
    for run in pieces:
        key = (run.id, run.path if run.legacy else None)
        if key in runs:
            newest = max(runs[key], run, key=lambda piece: (max(row.time for row in piece.rows), len(piece.rows)))
            older = run if newest is runs[key] else runs[key]
            run = replace(newest, rows=tuple(_later_of(older.rows, newest.rows)))
        runs[key] = run
    return sorted(runs.values(), key=lambda run: (run.time, run.id))


def originals(runs: Iterable[Run]) -> dict[str, str]:
    """For each run, the one that asked the model: itself, or the first in its line of rescorings."""
    sources = {run.id: run.rescored_from for run in runs}
    found = {}
    for name in sources:
        line = [name]
        while (source := sources.get(line[-1])) and source not in line:
            line.append(source)
        found[name] = line[-1]
    return found


def independent(runs: Sequence[Run]) -> list[Run]:
    """Each model's part of each run, with no reply counted twice. `runs` and the result are oldest first.

    Of a run and its rescorings the latest finished one stands, in the original's place.
    """
    original = originals(runs)
    standing: dict[tuple[str, str, Path | None], Run] = {}
    for run in runs:
        for model in run.models:
            key, part = (original[run.id], model, run.path if run.legacy else None), run.of(model)
            if key not in standing or part.missing <= standing[key].missing:
                standing[key] = part
    return list(standing.values())


def latest(runs: Sequence[Run], model: str) -> tuple[Run, Run | None]:
    """The model's part of its latest finished run, or of its latest if none is. Then a newer unfinished one, if any."""
    parts = independent([run.of(model) for run in runs if model in run.models])
    chosen = ([part for part in parts if not part.missing] or parts)[-1]
    return chosen, None if chosen is parts[-1] else parts[-1]


class Results:
    """A workspace's results/ and any other files that are named, each read once."""

    def __init__(self, workspace: Workspace, warn: Warn) -> None:
        self._workspace, self._warn = workspace, warn
        self._files: dict[str, list[Run]] = {}
        self.damaged = Counter[Path]()
        """How many lines of each file were skipped."""
        self.passed_over: list[Run] = []
        """Unfinished runs that are newer than the one that was taken for their model."""

    @cached_property
    def history(self) -> list[Run]:
        """Every run in results/, oldest first."""
        files = sorted(filter(_is_file, self._workspace.results.glob("*.jsonl")))
        return merged_runs(run for path in files for run in self._read(path))

    def known(self) -> list[Run]:
        """The history, and the runs of the other files that have been named so far."""
        at_home = {run.id for run in self.history}
        homes = {run.path for run in self.history}
        others = (run for runs in self._files.values() for run in runs if run.path not in homes)
        return merged_runs([*self.history, *(run for run in others if run.id not in at_home or self._is_new(run))])

    def latest(self, model: str, among: Sequence[Run] | None = None) -> Run:
        chosen, newer = latest(self.history if among is None else among, model)
        if newer and newer not in self.passed_over:
            self.passed_over.append(newer)
        return chosen

    def find_all(self, names: Sequence[str]) -> list[Run]:
        """Each model's part of the named runs, once. With no names, that of each model's latest finished run."""
        if not names and not self.history:
            where = shown(self._workspace.results)
            raise InputError(f"{where}/: no runs yet; make one with `scar run -m MODEL`, or name a results file")
        if not names:
            return [self.latest(model) for model in sorted({model for run in self.history for model in run.models})]
        found: dict[tuple[str, str], list[Run]] = {}
        for run in (run for name in names for run in self.find(name)):
            for model in run.models:
                namesakes = found.setdefault((run.id, model), [])
                part = run.of(model)
                if all(part.rows != other.rows for other in namesakes):
                    namesakes.append(part)
        return sorted((run for runs in found.values() for run in runs), key=lambda run: (run.time, run.id))

    def find_one(self, name: str) -> Run:
        """One model's part of one run. Of a file's several runs, that is the latest finished one."""
        runs = self.find(name)
        model, *others = sorted({model for run in runs for model in run.models})
        if others:
            pick = quoted(f"{name}#{model}")
            raise InputError(f"{name}: it has several models ({', '.join([model, *others])}); pick one, as in {pick}")
        return self.latest(model, runs)

    def find(self, name: str) -> list[Run]:
        """The runs that RUN names: a file's runs, a run by its id, or a model's part of its latest finished run.

        `RUN#MODEL` is one model's part of a file or a run. Either half may itself hold a `#`.
        """
        if runs := self._find(name):
            return runs
        for at in (at for at, character in enumerate(name) if character == "#"):
            if runs := self._find(name[:at]):
                return _of_model(runs, name[:at], name[at + 1 :])
        if os.path.isdir(name):
            raise InputError(f"{name}: this is a folder; name the results files in it, as in {Path(name, '*.jsonl')}")
        hint = did_you_mean(name, {word for run in self.history for word in (run.id, *run.models)})
        raise InputError(f"{name}: no such file, and no such run or model in {shown(self._workspace.results)}/{hint}")

    def _find(self, name: str) -> list[Run]:
        if _is_file(Path(name)):
            return self._file(Path(name))
        by_id = self._workspace.results / f"{name}.jsonl"
        if _is_file(by_id) and any(run.id == name and name not in run.models for run in self._read(by_id)):
            return self._file(by_id)
        if any(name in run.models for run in self.history):
            return [self.latest(name)]
        if _is_file(by_id):
            return self._file(by_id)
        return self._by_start_of_id(name)

    def _by_start_of_id(self, name: str) -> list[Run]:
        runs = [run for run in self.history if run.id == name]
        runs = runs or [run for run in self.history if name and run.id.startswith(name)]
        if len(runs) > 1:
            raise InputError(f"{name}: {len(runs)} runs begin with that; give more of the id, such as {runs[-1].id}")
        return runs

    def _file(self, path: Path) -> list[Run]:
        if path.suffix == SUFFIX:
            fix = f"name the results file beside it, as in {shown(path.with_name('*.jsonl'))}"
            raise InputError(f"{shown(path)}: this is a run's journal, which holds no verdicts; {fix}")
        if runs := merged_runs(self._read(path, named=True)):
            return runs
        raise InputError(f"{shown(path)}: {_why_no_rows(path)}")

    def _read(self, path: Path, *, named: bool = False) -> list[Run]:
        """Reads a file's runs, once. That it has no row at all is said here, or by the caller if it was `named`."""
        real = os.path.realpath(path)
        if real in self._files:
            return self._files[real]
        damage: list[str] = []
        runs = self._files[real] = _runs_in(path, damage.append)
        if named and not runs:
            return runs
        if damage:
            self.damaged[path] += len(damage)
        if not runs and len(damage) > 1:
            damage = [f"{shown(path)}: skipped: {_why_no_rows(path)}"]
        for message in damage:
            self._warn(message)
        return runs

    def _is_new(self, run: Run) -> bool:
        return run.legacy and all(run.rows != other.rows for other in self.history)


def _of_model(runs: Sequence[Run], name: str, model: str) -> list[Run]:
    if parts := [run.of(model) for run in runs if model in run.models]:
        return parts
    models = sorted({each for run in runs for each in run.models})
    raise InputError(f'{name}: it has no model "{model}"{did_you_mean(model, models) or ", only " + ", ".join(models)}')


def history(workspace: Workspace, warn: Warn) -> list[Run]:
    """Every run in results/, oldest first."""
    return Results(workspace, warn).history


def find_runs(name: str, workspace: Workspace, warn: Warn) -> list[Run]:
    """The runs that a name on the command line means. See `Results.find`."""
    return Results(workspace, warn).find(name)


def find_attempt(runs: Iterable[Run], name: str) -> Row:
    """The attempt with this id, or the only one whose id begins so. A further try's id finds that try."""
    rows = [one for run in runs for row in run.rows for one in row.tries if one.attempt.startswith(name)]
    found = {row.attempt: row for row in rows}
    if name and name in found:
        return found[name]
    if not name or not found:
        raise InputError(f"{name or '(nothing)'}: no such attempt; `scar show CASE` lists a case's attempts")
    if len(found) > 1:
        raise InputError(f"{name}: {len(found)} attempts begin with that; give more of the id, such as {min(found)}")
    return rows[-1]


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # A model's name, such as a long `cmd:` line, need not be a legal path.
        return False
