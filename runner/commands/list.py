from dataclasses import replace
from pathlib import Path

import click

from runner.cases.case import Case, attack_state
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
def command(selection: Selection, retired: bool, as_json: bool) -> None:
    """List the workspace's cases. One that does not load is named on stderr, and makes the exit status 2.

    \b
    Example:
      scar list --family time --json
    """
    workspace = Workspace.find()
    found = survey(workspace, replace(selection, retired=retired))
    cases = [case for case in found if isinstance(case, Case)]
    if as_json:
        shared.print_json([_as_json(case) for case in cases])
    elif cases:
        rows = (
            (case.name, shown(_home(case)), case.kind, case.family, case.slice, case.date, attack_state(case))
            for case in cases
        )
        click.echo(table(("case", "in", "kind", "family", "slice", "date", "attacked"), rows, left=7))
    for warning in left_out(workspace, selection):
        shared.say(warning)
    broken = [case for case in found if isinstance(case, Broken)]
    for case in broken:
        shared.say(f"error: {case.problem}")
    raise SystemExit(Exit.BAD_INPUT if broken else Exit.DONE)


def _as_json(case: Case) -> dict[str, object]:
    facts = {key: getattr(case, key) for key in ("name", "kind", "family", "slice", "date", "source", "retired")}
    return {
        "case": case.name,
        **facts,
        "path": shown(case.path),
        "case_hash": case.hash,
        "attacked": attack_state(case),
    }


def _home(case: Case) -> Path:
    """The ledger or the folder that holds the case among others."""
    is_in_ledger = case.path.suffix.lower() == ".jsonl" and case.path.is_file()
    return case.path if is_in_ledger else case.path.parent
