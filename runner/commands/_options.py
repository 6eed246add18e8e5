"""Flags and exit statuses that several commands share. Imports nothing heavy: `scar --help` loads it."""

import functools
from collections.abc import Callable
from enum import IntEnum
from typing import Any

import click

from runner import edit_format
from runner.commands import _completion


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    INTERRUPTED = 130


class Number(click.FloatRange):
    """A finite number in a range. Click's own lets `nan` and `inf` through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if number - number != 0:
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

sandbox_option = click.option(
    "--sandbox",
    type=click.Choice(["auto", "docker", "bwrap"]),
    envvar="SCAR_SANDBOX",
    help="Where code runs. The default, auto, is Docker, or bubblewrap where no engine answers.",
)

cluster_option = click.option(
    "--cluster", metavar="ADDRESS", help="Run the sandboxes on this Dask cluster's workers; `none` for this machine."
)

allow_network_option = click.option(
    "--allow-network", is_flag=True, default=None, help="Give the network to cases whose case.toml asks for it."
)


out_option = click.option(
    "-o", "--out", type=click.Path(dir_okay=False), metavar="FILE", help="Append rows here, not to results/RUN.jsonl."
)


def judging_options(function: Callable[..., None]) -> Callable[..., None]:
    """The flags that say how replies are judged, and where. Each is None unless it is given."""
    seconds = Number(0, 86400, min_open=True)
    options = (
        click.option("--timeout", type=seconds, metavar="SECONDS", help="For each verifier, whatever its case says."),
        click.option("--strict/--no-strict", default=None, help="A reply that needs any repair is a crash."),
        click.option(
            "--no-controls", is_flag=True, default=None, help="Do not first try each case's starter and solution."
        ),
        sandbox_option,
        click.option(
            "--sandboxes", type=click.IntRange(min=1), metavar="N", help="Verifiers at once (default: by CPUs)."
        ),
        cluster_option,
        allow_network_option,
    )
    for option in reversed(options):
        function = option(function)
    return function


def running_options(function: Callable[..., None]) -> Callable[..., None]:
    """The flags of every command that asks models. All but `resume` and `dry_run` are for `make_plan`."""
    count, count_or_zero = click.IntRange(min=1), click.IntRange(min=0)
    seconds, amount = Number(0, 86400, min_open=True), Number(0, min_open=True)
    options = (
        click.option("-j", "--jobs", type=count, metavar="N", help="Model calls at once (default 4)."),
        click.option(
            "--resume",
            is_flag=False,
            flag_value="",
            metavar="[RUN]",
            help="Finish a run, by default the latest, from its stored replies.",
        ),
        click.option("--dry-run", is_flag=True, help="Print what would be sent, and send nothing."),
        click.option(
            "--feedback", type=count_or_zero, metavar="N", help="After a failure, say why and allow N more tries."
        ),
        click.option(
            "--edit-format", type=click.Choice(edit_format.NAMES), help="How to ask for the change (default diff)."
        ),
        click.option("--base-url", metavar="URL", help="The endpoint. Its key, if any, comes from EVAL_API_KEY."),
        click.option("--temperature", type=Number(min=0), metavar="T", help="Default 0."),
        click.option("--max-tokens", type=count, metavar="N", help="The longest reply."),
        click.option("--seed", type=int, metavar="N", help="Sent as N plus the repeat's number."),
        click.option("--request-timeout", type=seconds, metavar="SECONDS", help="For a whole request."),
        click.option("--retries", type=count_or_zero, metavar="N", help="How often a failed request is tried again."),
        click.option("--max-cost", type=amount, metavar="USD", help="Start no attempt likely to go past this."),
        click.option("--agent", metavar="NAME", help="Run each model inside this agent, such as the built-in `shell`."),
        click.option("--max-steps", type=count, metavar="N", help="An agent's model calls an attempt (default 100)."),
        click.option("--agent-timeout", type=seconds, metavar="SECONDS", help="An agent's time (default 1800)."),
        click.option("--agent-cost", type=amount, metavar="USD", help="What an agent may spend on one attempt."),
        click.option("--allow-secrets", is_flag=True, default=None, help="Send prompts that seem to hold a secret."),
        judging_options,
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
        from runner.cases.find import Selection

        chosen = {name: given.pop(name) for name in ("targets", "names", "families", "slices")}
        function(selection=Selection(**chosen), **given)

    return with_selection


def say(line: str) -> None:
    """A line of progress or a warning, on stderr."""
    from runner.text import printable

    click.echo(printable(line), err=True)


def print_json(value: object) -> None:
    import json

    click.echo(json.dumps(value, indent=2, default=str))
