"""Tightens cases for `scar tighten` and `scar mine --with`: attacks them, shows what came of it, and asks."""

import sys

import click

from runner.commands import _options as shared
from runner.display.document import for_terminal
from runner.display.phrases import some
from runner.hints import hint
from runner.tighten import view
from runner.tighten.attack import Tightening
from runner.tighten.driver import Attacks, attack_all
from runner.tighten.plan import TightenPlan
from runner.tighten.writing import write
from runner.workspace import Workspace


def tighten(plan: TightenPlan, workspace: Workspace, *, yes: bool, on_stderr: bool) -> tuple[Attacks, list[str]]:
    """Gives what was found, and the names of the cases that were written to."""
    attacks, written = attack_all(plan, workspace, shared.say), []
    for name, found in sorted(attacks.done.items()):
        click.echo(for_terminal(view.blocks(found)) + "\n", err=on_stderr)
        if found.wrong_patches and _may_write(found, yes):
            write(found, plan.terms.model, plan.run, workspace)
            written.append(name)
    shared.say(view.totals(attacks, written))
    resume = ("--resume", plan.run)
    left = [found for name, found in attacks.done.items() if name not in written]
    if attacks.unfinished:
        cap = ("--max-cost", f"{plan.options.max_cost:g}") if plan.options.max_cost else ()
        shared.say(f"To finish, from the stored replies: {hint('tighten', options=(*resume, *cap))}")
    elif not yes and any(found.wrong_patches and not found.doubt for found in left):
        shared.say(f"To write the rest, with no new call: {hint('tighten', options=(*resume, '--yes'))}")
    if doubted := [found.case.name for found in left if found.doubt]:
        again = hint("tighten", options=resume)
        shared.say(f"Left to you, as the solution may be wrong: {some(doubted)}\nTo be asked, at a terminal: {again}")
    for run in sorted({row.run for name in written for row in attacks.done[name].turned}):
        shared.say(f"To turn the stored verdicts: {hint('rescore', run)}")
    return attacks, written


def _may_write(found: Tightening, yes: bool) -> bool:
    """--yes does not answer for a case whose solution is in doubt."""
    if yes or not (sys.stdin and sys.stdin.isatty()):
        return yes and not found.doubt
    return click.confirm(f"Write this to {found.case.name}?" if found.kept else "Note that in the case?", err=True)
