from dataclasses import replace
from typing import Any

import click

from runner.cases.find import Selection, cases_by_name
from runner.commands import _completion, _flags
from runner.commands import _formats as formats
from runner.commands import _options as shared
from runner.commands._reading import context_of, reading
from runner.errors import Exit
from runner.models.settings import ModelOptions
from runner.reports.grid import columns_of, grid_from
from runner.reports.nights import ACCEPTED, NIGHT, watch_of
from runner.reports.views.formats import written
from runner.reports.views.nights import WatchDocument
from runner.runs.driver import RunResult
from runner.runs.options import RunOptions
from runner.runs.plan import make_plan
from runner.runs.start import start_run
from runner.runs.views.ending import summary
from runner.runs.views.progress import progress
from runner.workspace import Workspace


@click.command()
@click.argument("model", shell_complete=_completion.models)
@shared.selection_options
@click.option("--accept", is_flag=True, help="Take tonight as the new level of the selected cases.")
@formats.output_options
@_flags.flags(ModelOptions)
@_flags.flags(RunOptions, but=("repeat", "feedback"))
def command(model: str, selection: Selection, accept: bool, output: formats.Output, **flags: Any) -> None:
    """Run every case once, and say whether MODEL has got worse than in its earlier rounds. Run it every night.

    Evidence carries from night to night, in the rows in results/. Exits 1 once the model is worse, and until you accept
    the new level. Otherwise it exits 3 if an attempt has no verdict. A case that has changed starts afresh.

    \b
    Examples:
      scar watch my-model
      scar watch my-model+claude-code --out nights.html
      scar watch my-model --accept
    """
    workspace = Workspace.find()
    plan = make_plan(workspace, selection, {**flags, "models": (model,), "repeat": 1, "feedback": 0}, None)
    plan = replace(plan, stored=replace(plan.stored, watch=ACCEPTED if accept else NIGHT))
    with progress() as watcher:
        ending = start_run(plan, workspace, None, None, watcher)
    shared.say(f"\n{summary(ending)}\n")
    raise SystemExit(Exit.INTERRUPTED if ending.interrupted else _report(ending, workspace, output))


def _report(ending: RunResult, workspace: Workspace, output: formats.Output) -> Exit:
    if not ending.run.rows:
        return Exit.INCOMPLETE
    with reading(workspace) as results:
        context = context_of(workspace, results, cases_by_name(workspace))
        tonight = results.find(ending.run.id)
    # A case that was named by its path may lie outside the workspace.
    live = {*context.suite, *(row.case for row in ending.run.rows)}
    watch = watch_of(ending.run.models[0], context.history, live)
    assert watch is not None
    is_complete = ending.complete and not watch.nights[-1].errors
    document = WatchDocument(watch, grid_from(columns_of(tonight)), context, is_complete)
    output.write(written(document, output.format))
    if output.file:
        shared.say(f"{document.title}; wrote {output.file}")
    return Exit.FAILED if watch.fall else Exit.DONE if is_complete else Exit.INCOMPLETE
