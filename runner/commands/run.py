from pathlib import Path
from typing import Any

import click

from runner.cases.find import Selection
from runner.cases.prompt import Messages
from runner.commands import _completion, _flags
from runner.commands import _options as shared
from runner.commands._ending import print_ending, status_of
from runner.errors import Exit
from runner.results.destination import require_fit_for_rows
from runner.results.tally import tally
from runner.runs.driver import RunResult
from runner.runs.dry_run import prompts_of
from runner.runs.options import RunAim, RunOptions
from runner.runs.plan import make_plan, planned_cases, to_resume
from runner.runs.sendable import check_prompts
from runner.runs.start import start_run
from runner.runs.views.progress import progress
from runner.solvers.agent_model import with_agent
from runner.text import counted, printable
from runner.workspace import Workspace


@click.command()
@click.option(
    "-m",
    "--model",
    "models",
    multiple=True,
    metavar="MODEL",
    help="A model to run. Repeat it for several.",
    shell_complete=_completion.models,
)
@shared.selection_options
@_flags.flags(RunOptions, "repeat")
@_flags.flags(RunAim)
@shared.out_option
@shared.running_options
@shared.json_option
def command(
    selection: Selection, out: str | None, resume: str | None, dry_run: bool, as_json: bool, **flags: Any
) -> None:
    """Ask each model for a fix to each case, verify it in a fresh sandbox, and append a row to results/.

    PATH is a case, a folder of cases, or a case's name; by default, the whole workspace. MODEL is an id at your
    endpoint, a name from scar.toml, `reference` (each case's solution.patch), `replay:PATH` or `cmd:COMMAND`.

    \b
    Examples:
      scar run -m reference
      EVAL_BASE_URL=http://localhost:11434/v1 scar run -m qwen3:8b --repeat 3
      scar run scars/ --family time -m old-model -m new-model
      scar run -m new-model --agent shell
      scar run --resume
    """
    workspace = Workspace.find()
    resumed, results = None, Path(out) if out else None
    if results:
        require_fit_for_rows(results, workspace)
    if resume is not None:
        models = [with_agent(name, flags["agent"], workspace) for name in flags["models"]]
        resumed, selection, results = to_resume(resume, workspace, selection, results, models)
    plan = make_plan(workspace, selection, flags, resumed)
    if dry_run:
        cases = planned_cases(plan, workspace, resumed is not None, shared.say)
        check_prompts(cases, workspace, plan.options, plan.models)
        _print_prompts(list(prompts_of(cases, plan, workspace)), as_json)
        return
    with progress() as watcher:
        ending = start_run(plan, workspace, results, resumed, watcher)
    print_ending(ending, workspace, as_json)
    raise SystemExit(status_of(ending) or _gate(ending, plan.fail_under))


def _print_prompts(prompts: list[tuple[str, Messages]], as_json: bool) -> None:
    if as_json:
        shared.print_json([{"case": name, "messages": messages} for name, messages in prompts])
    else:
        for name, messages in prompts:
            for message in messages:
                click.echo(printable(f"===== {name}: {message['role']} =====\n{message.get('content')}\n"))
    shared.say(f"dry run: {counted(len(prompts), 'prompt')}, and nothing was sent")


def _gate(ending: RunResult, least: float | None) -> Exit:
    tallies = {model: tally(ending.run.of(model).rows) for model in ending.run.models}
    below = {model: counts for model, counts in tallies.items() if least and (counts.rate or 0) < least - 1e-9}
    for model, counts in below.items():
        shared.say(f"{model} passed {counts.passed} of {counts.judged}, which is under --fail-under {least:.4g}")
    return Exit.FAILED if below else Exit.DONE
