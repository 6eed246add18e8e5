import os
from collections.abc import Collection, Sequence
from dataclasses import replace

import click

from runner.cases.case import Case
from runner.cases.find import Place, case_places, full_name
from runner.commands import _completion
from runner.commands import _options as shared
from runner.commands._reading import context_of, reading
from runner.display.document import for_terminal
from runner.errors import InputError, did_you_mean
from runner.hints import hint
from runner.results.read import Run, find_attempt
from runner.results.row import Row
from runner.retire.record import Retirement, retirement_of
from runner.show import view
from runner.workspace import Workspace

_SHORTEST_PREFIX = 4


@click.command()
@click.argument("name", metavar="CASE|ATTEMPT", shell_complete=_completion.cases)
@click.argument("attempt", required=False)
@click.option("--run", "names", multiple=True, metavar="RUN", help="Look only here: a run, a file or a model.")
@click.option("--full", is_flag=True, help="Cut nothing from an agent's steps.")
@click.option(
    "--format",
    "-f",
    type=click.Choice(["text", "json", "atif"]),
    help="atif is Harbor's trajectory format, for an attempt.",
)
@shared.json_option
def command(
    name: str, attempt: str | None, names: tuple[str, ...], full: bool, format: str | None, as_json: bool
) -> None:
    """Show a case's origin, and its history across runs and models. For an attempt, show its prompt, its reply or
    its agent's steps, its patch and its log.

    CASE is a case's name or folder. ATTEMPT is an attempt's id, or the first four or more characters of it.

    \b
    Examples:
      scar show 2026-04_dst-cent-drift
      scar show 3fa9c1
      scar show 3fa9c1 --run candidate.jsonl
      scar show 3fa9c1 --format atif > trajectory.json
    """
    if as_json and format not in (None, "json"):
        raise click.UsageError(f"--json and --format {format} ask for two formats; give one of them.")
    workspace = Workspace.find()
    places = {place.name: place for place in case_places(workspace)}
    with reading(workspace) as results:
        runs = results.find_all(names) if names else results.history
        context = replace(context_of(workspace, results, {}), history=runs)
        name, row = _meant(name, attempt, runs, places)
    case = _loaded(places[name]) if name in places else None
    about = (name, case, _retirement(case) if case and not row else None, context)
    if format == "atif":
        if row is None:
            raise click.UsageError(f"--format atif writes one attempt; `{hint('show', name)}` lists this case's.")
        shared.print_json(view.attempt_atif(row, case, context))
    elif as_json or format == "json":
        shared.print_json(view.attempt_json(row, case, context) if row else view.case_json(*about))
    else:
        blocks = view.attempt_blocks(row, case, context, full=full) if row else view.case_blocks(*about)
        click.echo(for_terminal(blocks), nl=False)


def _loaded(place: Place) -> Case | None:
    """The case, or None with a warning if it does not load: it still has its history."""
    try:
        return place.load()
    except InputError as error:
        shared.say(f"warning: {error}")
        return None


def _retirement(case: Case) -> Retirement | None:
    """The case's retirement, if any. A damaged record gives only a warning, so that it hides nothing else."""
    try:
        return retirement_of(case)
    except InputError as error:
        shared.say(f"warning: {error}")
        return None


def _meant(name: str, attempt: str | None, runs: Sequence[Run], cases: Collection[str]) -> tuple[str, Row | None]:
    """The case, and the attempt if one was named."""
    known = {*cases, *(row.case for run in runs for row in run.rows)}
    if name not in known and os.path.isdir(name):
        name = os.path.basename(os.path.abspath(name))
    name = full_name(name, known)
    if name in known:
        its = [replace(run, rows=tuple(row for row in run.rows if row.case == name)) for run in runs]
        return name, None if attempt is None else find_attempt(its, attempt)
    if attempt is None and _is_an_attempt(name, runs):
        row = find_attempt(runs, name)
        return row.case, row
    fix = "`scar list` shows the cases, and --run FILE looks in a file outside results/"
    raise InputError(f"{name}: no such case or attempt{did_you_mean(name, known)}; {fix}")


def _is_an_attempt(name: str, runs: Sequence[Run]) -> bool:
    ids = [one.attempt for run in runs for row in run.rows for one in row.tries]
    if len(name) < _SHORTEST_PREFIX:
        return name in ids
    return any(each.startswith(name) for each in ids)
