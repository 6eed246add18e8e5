"""How a command that drove a run ends."""

from collections.abc import Mapping
from dataclasses import asdict

import click

from runner.analysis.tally import tally
from runner.commands._options import Exit, print_json
from runner.runs.driver import Ending
from runner.views.ending import next_steps, summary
from runner.workspace import Workspace


def print_ending(
    ending: Ending, workspace: Workspace, as_json: bool, *, resumable: bool = True, more: Mapping[str, object] = {}
) -> None:
    run = ending.run
    if as_json:
        tallies = {model: tally(run.of(model).rows) for model in sorted(run.models)}
        models = [{"model": model, "rate": counts.rate, **asdict(counts)} for model, counts in tallies.items()]
        state = {"complete": ending.complete, "missing": ending.missing, "stopped_by": ending.stopped_by}
        print_json({"run": run.id, "results": str(run.path), **state, "models": models, **more})
        return
    in_results = run.path.resolve().parent == workspace.results.resolve() and run.path.suffix == ".jsonl"
    click.echo(err=True)
    click.echo(f"{summary(ending)}\n\n{next_steps(ending, in_results, resumable=resumable)}".lstrip())


def status_of(ending: Ending) -> Exit:
    return Exit.INTERRUPTED if ending.interrupted else Exit.DONE if ending.complete else Exit.INCOMPLETE
