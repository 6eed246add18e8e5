"""Flags and ways to print that several commands share."""

import functools
import json
from collections.abc import Callable
from typing import Any

import click

from runner.cases.find import Selection
from runner.commands import _completion
from runner.commands._flags import flags
from runner.models.settings import ModelOptions
from runner.runs.options import RunOptions
from runner.text import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

sandbox_option = flags(RunOptions, "sandbox")
allow_network_option = flags(RunOptions, "allow_network")
cluster_option = flags(RunOptions, "cluster")
judging_options = flags(
    RunOptions, "timeout", "strict", "no_controls", "sandbox", "sandboxes", "cluster", "allow_network"
)

out_option = click.option(
    "-o", "--out", type=click.Path(dir_okay=False), metavar="FILE", help="Append rows here, not to results/RUN.jsonl."
)


def running_options(function: Callable[..., None]) -> Callable[..., None]:
    """The flags of every command that asks models, but for --repeat, whose meaning differs between them."""
    resume = "Finish a run, by default the latest, from its stored replies."
    options = (
        click.option("--resume", is_flag=False, flag_value="", metavar="[RUN]", help=resume),
        click.option("--dry-run", is_flag=True, help="Print what would be sent, and send nothing."),
        flags(ModelOptions),
        flags(RunOptions, but=("repeat",)),
    )
    for option in reversed(options):
        function = option(function)
    return function


def selection_options(function: Callable[..., None]) -> Callable[..., None]:
    """Adds [PATH]..., --case, --family and --slice, and hands them on as one `selection`."""

    @click.argument("targets", nargs=-1, metavar="[PATH]...", type=click.Path(), shell_complete=_completion.cases)
    @click.option("-k", "--case", "names", multiple=True, metavar="GLOB", help="Only cases with a matching name.")
    @click.option("--family", "families", multiple=True, metavar="GLOB", help="Only cases of this family.")
    @click.option(
        "--slice", "slices", multiple=True, type=click.Choice(["frozen", "rotating"]), help="Only this slice."
    )
    @functools.wraps(function)
    def with_selection(**given: Any) -> None:
        chosen = {name: given.pop(name) for name in ("targets", "names", "families", "slices")}
        function(selection=Selection(**chosen), **given)

    return with_selection


def say(line: str) -> None:
    """Prints a line of progress or a warning on stderr."""
    click.echo(printable(line), err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=str))
