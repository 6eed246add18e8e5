from typing import Any

import click

from runner.cases.find import Selection
from runner.cases.index import with_files
from runner.commands import _completion, _flags
from runner.commands import _options as shared
from runner.commands._tightening import tighten
from runner.errors import Exit
from runner.models.settings import ModelOptions
from runner.runs.options import RunOptions
from runner.solvers.agent import agent_prompt
from runner.text import printable
from runner.tighten import asking, view
from runner.tighten.attack import solved_tree
from runner.tighten.driver import what_is_sent
from runner.tighten.plan import TRIES, TightenPlan, plan_for
from runner.workspace import Workspace

_LIMITS = ("jobs", "max_cost", "max_steps", "agent_timeout", "agent_cost")


@click.command()
@shared.selection_options
@click.option("--with", "model", metavar="MODEL", help="The model that attacks.", shell_complete=_completion.models)
@click.option("--tries", type=click.IntRange(min=1), metavar="N", help=f"Wrong fixes a case (default {TRIES}).")
@click.option("-y", "--yes", is_flag=True, help="Write what is proven without asking.")
@click.option("--resume", is_flag=False, flag_value="", metavar="[RUN]", help="Go on from a run's stored replies.")
@click.option("--dry-run", is_flag=True, help="Print what would be sent, and send nothing.")
@_flags.flags(ModelOptions)
@_flags.flags(RunOptions, *_LIMITS, "sandbox", "sandboxes", "allow_network", "allow_secrets")
@shared.json_option
def command(selection: Selection, yes: bool, resume: str | None, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Have a model look for wrong patches that pass, and write tests that stop them.

    A test is kept only if the solution and every known-good patch pass it, twice, and a wrong patch fails it. You are
    shown the change, and the stored passes that it would turn, before anything is written.

    This sends each case's solution, hidden tests and verifier to the model's endpoint. Exits 3 if a case is unfinished.

    \b
    Examples:
      scar tighten dst-cent-drift --with strong-model
      scar tighten --with strong-model --max-cost 5 --yes
      scar tighten --resume --yes
    """
    workspace = Workspace.find()
    plan = plan_for(workspace, selection, resume, flags, shared.say)
    if dry_run:
        _print_prompts(plan, as_json)
        return
    attacks, written = tighten(plan, workspace, yes=yes, on_stderr=as_json)
    if as_json:
        shared.print_json(view.as_json(attacks, plan.run, written))
    raise SystemExit(Exit.INCOMPLETE if attacks.unfinished else Exit.DONE)


def _print_prompts(plan: TightenPlan, as_json: bool) -> None:
    prompts = []
    for case in map(with_files, plan.cases):
        tests = asking.for_tests(case, solved_tree(case), {})
        for question in (asking.for_a_right_fix(case), asking.for_a_wrong_fix(case, []), tests):
            prompts.append({"case": case.name, "for": question.purpose, "prompt": agent_prompt(question.case)})
    if as_json:
        shared.print_json(prompts)
    else:
        click.echo(printable("\n".join("===== {case}: {for} =====\n{prompt}\n".format_map(each) for each in prompts)))
    shared.say(f"{what_is_sent(plan)}\ndry run: nothing was sent")
