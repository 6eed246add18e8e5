from dataclasses import replace

import click

from runner.cases.case import Case
from runner.cases.find import Broken, Selection, left_out, survey
from runner.commands import _options as shared
from runner.display.terminal import table
from runner.errors import Exit
from runner.text import shown
from runner.workspace import Workspace


@click.command()
@shared.selection_options
@click.option("--retired", is_flag=True, help="List retired cases too.")
@shared.json_option
def command(selection: "Selection", retired: bool, as_json: bool) -> None:
    """List the workspace's cases. One that does not load is named on stderr, and makes the exit status 2.

    \b
    Example:
      scar list --family time --json
    """

    workspace = Workspace.find()
    found = survey(workspace, replace(selection, retired=retired))
    cases = [case for case in found if isinstance(case, Case)]
    if as_json:
        keys = ("name", "kind", "family", "slice", "date", "source", "retired")
        shared.print_json(
            [
                {"case": case.name, **{key: getattr(case, key) for key in keys}}
                | {"path": shown(case.path), "case_hash": case.hash}
                for case in cases
            ]
        )
    elif cases:
        # A ledger holds many cases, as a folder does. A fixture's own file would only say its name again.
        homes = (c.path if c.path.suffix.lower() == ".jsonl" and c.path.is_file() else c.path.parent for c in cases)
        rows = ((c.name, shown(home), c.kind, c.family, c.slice, c.date) for c, home in zip(cases, homes, strict=True))
        click.echo(table(("case", "in", "kind", "family", "slice", "date"), rows, left=6))
    for warning in left_out(workspace, selection):
        shared.say(warning)
    broken = [case for case in found if isinstance(case, Broken)]
    for case in broken:
        shared.say(f"error: {case.problem}")
    raise SystemExit(Exit.BAD_INPUT if broken else Exit.DONE)
