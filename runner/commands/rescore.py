from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from runner.cases.find import Selection
from runner.commands import _completion
from runner.commands import _options as shared
from runner.commands._ending import print_ending, status_of
from runner.errors import InputError
from runner.results.destination import require_fit_for_rows
from runner.results.read import find_runs
from runner.results.row import new_run_id
from runner.runs.driver import drive
from runner.runs.rescore import changes, keeping_unchanged, narrowed, rescoring, rescoring_options
from runner.runs.views.ending import rescored
from runner.runs.views.progress import progress
from runner.workspace import Workspace


@click.command()
@click.argument("name", metavar="RUN", shell_complete=_completion.runs)
@shared.selection_options
@click.option("--changed", "only_changed", is_flag=True, help="Keep the verdicts of cases that have not changed.")
@shared.out_option
@shared.judging_options
@shared.json_option
def command(name: str, selection: Selection, only_changed: bool, out: str | None, as_json: bool, **flags: Any) -> None:
    """Judge a run's stored replies again with today's verifiers, as a new run. No model is called.

    RUN is a run's id, a results file, or a model's name for its latest finished run. A case whose prompt or starter
    has changed is skipped. --timeout and --strict stay as the run had them, unless you give them. PATH and the
    filters choose among its cases, as for `scar run`.

    \b
    Examples:
      scar rescore my-model
      scar rescore my-model scars/ --family time
    """
    workspace = Workspace.find()
    if out:
        require_fit_for_rows(Path(out), workspace)
    *others, source = find_runs(name, workspace, shared.say)
    if others:
        shared.say(f"{name} holds {len(others) + 1} runs; rescoring the latest, {source.id}")
    source = narrowed(source, workspace, selection)
    run = new_run_id()
    work, skipped = rescoring(source, workspace, run, Path(out) if out else workspace.results / f"{run}.jsonl")
    if not work.attempts:
        for skip in skipped:
            shared.say(f"skipped {skip.case}: {skip.why}")
        raise InputError(f"{name}: every case was skipped, so there is nothing to rescore; `scar run` asks again")
    options = rescoring_options(source, workspace, flags)
    if only_changed:
        work = keeping_unchanged(work, source, options)
    with progress() as watcher:
        ending = drive(work, options, watcher)
    changed = changes(source, ending.run)
    if not as_json:
        click.echo(err=True)
        click.echo(rescored(changed, skipped, len(ending.run.rows)))
    more = {"rescored_from": source.id, "changed": [c.to_json() for c in changed], "skipped": [*map(asdict, skipped)]}
    print_ending(ending, workspace, as_json, resumable=False, more=more)
    raise SystemExit(status_of(ending))
