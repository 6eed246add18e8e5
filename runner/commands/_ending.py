"""How a command that drove a run ends."""

from collections.abc import Mapping
from dataclasses import asdict

import click

from runner.commands._options import print_json
from runner.errors import Exit
from runner.results.tally import Tally, tally
from runner.runs.driver import RunResult
from runner.runs.views.ending import next_steps, summary
from runner.text import shown
from runner.workspace import Workspace


def print_ending(
    ending: RunResult, workspace: Workspace, as_json: bool, *, resumable: bool = True, more: Mapping[str, object] = {}
) -> None:
    run = ending.run
    if as_json:
        tallies = {model: tally(run.of(model).rows) for model in sorted(run.models)}
        models = [_model_json(model, counts) for model, counts in tallies.items()]
        state = {"complete": ending.complete, "missing": ending.missing, "stopped_by": ending.stopped_by}
        print_json({"run": run.id, "file": shown(run.path), **state, "models": models, **more})
        return
    in_results = run.path.resolve().parent == workspace.results.resolve() and run.path.suffix == ".jsonl"
    click.echo(err=True)
    click.echo(f"{summary(ending)}\n\n{next_steps(ending, in_results, resumable=resumable)}".lstrip())


def _model_json(model: str, counts: Tally) -> dict[str, object]:
    """One model's figures, each key as `scar report --json` has it."""
    figures = asdict(counts)
    count = figures.pop("passed_with_feedback")
    share = None if count is None else {"rate": count / counts.judged, "count": count, "of": counts.judged}
    return {"model": model, "rate": counts.rate, **figures, "with_feedback": share}


def status_of(ending: RunResult) -> Exit:
    if ending.interrupted:
        return Exit.INTERRUPTED
    return Exit.DONE if ending.complete else Exit.INCOMPLETE
