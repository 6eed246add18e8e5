"""Finds a run that was cut short, and works out what is left of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.models.model import Reply
from runner.models.resolve import is_free
from runner.results.journal import SUFFIX, Journal, StoredReply, journal_path, read_plan
from runner.results.jsonl import is_claimed
from runner.results.read import read_rows, read_runs
from runner.results.row import Key, Row
from runner.runs.attempt import Attempt, judging_settings
from runner.runs.options import RunOptions
from runner.text import shown
from runner.workspace import Workspace


@dataclass(frozen=True)
class Earlier:
    run: str
    results: Path
    plan: Mapping[str, Any] = field(default_factory=dict)

    @property
    def live(self) -> bool:
        journal = journal_path(self.results, self.run)
        return journal.is_file() and is_claimed(journal)


def find_earlier(workspace: Workspace, name: str, out: Path | None, models: Sequence[str]) -> Earlier | None:
    """The run called `name` (an id or a results file), or else the latest that has one of these models.

    None means that `out` holds no such run yet, so that one command can both start a run and finish it.
    """
    if name and Path(name).is_file():
        out, name = Path(name), ""
    found = sorted(_runs_in(out.parent if out else workspace.results, out), key=lambda earlier: earlier.run)
    where = shown(out) if out else f"{shown(workspace.results)}/"
    if name:
        found = [earlier for earlier in found if earlier.run.startswith(name)]
        if len(found) != 1:
            raise InputError(f"{where}: {len(found) or 'no'} runs there are called {name}; give a run's id or its file")
        return found[0]
    found = [earlier for earlier in found if not models or set(models) & set(earlier.plan.get("models", ()))]
    if not found and not out:
        of = f" of {' or '.join(models)}" if models else ""
        raise InputError(f"{where}: no run{of} to resume; leave --resume out to start one, or name its file with --out")
    return next((earlier for earlier in reversed(found) if not earlier.live), found[-1] if found else None)


def _runs_in(folder: Path, only: Path | None) -> Iterator[Earlier]:
    journalled = set()
    for journal in folder.glob(f"*{SUFFIX}"):
        if plan := read_plan(journal):
            results = folder / Path(str(plan.get("results"))).name
            if only is None or results.name == only.name:
                journalled.add(journal.stem)
                yield Earlier(journal.stem, results, plan)
    # Rows hold their replies too, so a results file that has lost its journal is still worth resuming.
    files = [only] if only else [path for path in folder.glob("*.jsonl") if path.stem not in journalled]
    for run in read_runs(filter(Path.is_file, files), lambda _: None):
        if run.id not in journalled and Path(run.id).name == run.id and any(row.input_hash for row in run.rows):
            plan = {"models": run.models, "options": {"repeat": max(row.repeat for row in run.rows)}}
            yield Earlier(run.id, run.path, plan)


def what_is_left(
    attempts: Sequence[Attempt], earlier: Earlier, journal: Journal, options: RunOptions, warn: Callable[[str], None]
) -> tuple[list[Attempt], list[Row]]:
    """The attempts still to make, each with the replies that it already has, and the rows that stand."""
    rows: dict[Key, Row] = {}
    replies: dict[tuple[Key, str | None], list[Reply]] = {}

    def keep(stored: StoredReply) -> None:
        tries = replies.setdefault((stored.key, stored.input_hash), [])
        if (
            not stored.reply.fault
            and stored.turn <= len(tries)
            and tries[stored.turn : stored.turn + 1] != [stored.reply]
        ):
            tries[stored.turn :] = [stored.reply]

    for row in read_rows(earlier.results, warn) if earlier.results.exists() else ():
        if row.run == earlier.run:
            rows[row.key] = row
            for turn, reply in enumerate(row.stored_replies()):
                keep(StoredReply(row.key, turn, row.input_hash or "", reply))
    for stored in journal.replies(warn):
        keep(stored)
    left = []
    for attempt in attempts:
        if not _stands(rows.get(attempt.key), attempt, options):
            rows.pop(attempt.key, None)
            # A free model is asked again: its solution.patch, or its stored reply, may have been mended since.
            bought = () if is_free(attempt.model) else replies.get((attempt.key, attempt.case.input_hash), ())
            left.append(replace(attempt, stored=tuple(bought)))
    return left, list(rows.values())


def _stands(row: Row | None, attempt: Attempt, options: RunOptions) -> bool:
    if row is None or row.case_hash != attempt.case.hash:
        return False
    tries = (row, *row.feedback)
    judged_by = {name: row.settings[name] for name in ("timeout", "strict") if name in row.settings}
    cut_short = tries[-1].passed is False and len(row.feedback) < options.feedback
    return all(one.passed is not None for one in tries) and judged_by == judging_settings(options) and not cut_short
