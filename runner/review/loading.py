"""Reads what a review needs from the workspace."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.cases.case import Case
from runner.cases.find import cases_by_name
from runner.errors import did_you_mean
from runner.globs import names_among
from runner.results.labels import Labels, disagree, read_labels
from runner.results.read import Run, Warn, find_runs, history, merged_runs
from runner.results.step_files import step_folders
from runner.review.queue import AttemptHistory, QueueFilter, QueueItem, by_labels, matches
from runner.text import counted, shown
from runner.workspace import Workspace


@dataclass(frozen=True)
class ReviewData:
    runs: Sequence[Run]
    """Those under review, oldest first."""
    cases: Mapping[str, Case]
    labels: Labels
    record: AttemptHistory
    unlabelled: Sequence[QueueItem]
    labelled: Sequence[QueueItem]
    run_names: Mapping[str, str]
    step_folders: Sequence[Path]


def open_queue(workspace: Workspace, names: Sequence[str], wanted: QueueFilter, warn: Warn) -> ReviewData:
    """Loads the queue of the named runs. The whole history has a say in what is fixed, agreed on, or a regression."""
    warnings: dict[str, None] = {}  # A named run's file is read twice, and its damage is told once.
    past = history(workspace, warnings.setdefault)
    named = merged_runs([run for name in names for run in find_runs(name, workspace, warnings.setdefault)])
    runs = named if names else past
    cases, labels = cases_by_name(workspace), read_labels(workspace, warnings.setdefault)
    for warning in (*warnings, *_idle_filters(runs, cases, wanted)):
        warn(warning)
    record = AttemptHistory(merged_runs([*past, *named]), cases)
    rows = [row for run in runs for row in run.rows]
    chosen = names_among({row.case for row in rows}, wanted.cases or ["*"])
    items = record.queue((row for row in rows if row.case in chosen), wanted)
    folders = step_folders(runs, workspace)
    return ReviewData(runs, cases, labels, record, *by_labels(items, labels), run_names(runs, workspace), folders)


def run_names(runs: Sequence[Run], workspace: Workspace) -> dict[str, str]:
    """What to type for each run, by its id. Outside results/ that is its file."""
    at_home = {run.id for run in runs if run.path.resolve().parent == workspace.results.resolve()}
    return {run.id: run.id if run.id in at_home else shown(run.path) for run in runs}


def why_empty(data: ReviewData, wanted: QueueFilter) -> str:
    if not data.runs:
        return "Nothing to review: results/ holds no run. `scar run -m MODEL` makes one."
    if data.labelled:
        return f"Nothing to review: {counted(len(data.labelled), 'item')} labelled; --labelled shows them again."
    if data.unlabelled:
        return f"Nothing is labelled yet; without --labelled there are {len(data.unlabelled)} to review."
    if wanted.passes:
        return "Nothing to review: no passing patch differs from its case's solution and known-good patches."
    return "Nothing to review: no such failure stands. --mode all takes every failure, and --retired the retired cases."


def disputes(data: ReviewData) -> str | None:
    count = sum(disagree(data.labels.on(item.row)) for item in data.labelled)
    return f"Labels disagree on {counted(count, 'item')}; `scar review --labelled` begins there." if count else None


def _idle_filters(runs: Sequence[Run], cases: Mapping[str, Case], wanted: QueueFilter) -> Iterator[str]:
    """A warning for each filter that matches no attempt, since a typo must not read as good news."""
    rows = [row for run in runs for row in run.rows]
    families = {row.family for row in rows} | {cases[row.case].family for row in rows if row.case in cases}
    present = {
        "model": ({row.model for row in rows}, wanted.models),
        "case": ({row.case for row in rows}, wanted.cases),
        "family": ({family for family in families if family}, wanted.families),
    }
    for flag, (names, globs) in present.items():
        for glob in globs:
            if not any(matches(name, [glob]) for name in names):
                yield f"--{flag} {glob}: no attempt in these runs has that {flag}{did_you_mean(glob, names)}"
