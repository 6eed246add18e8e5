from pathlib import Path
from typing import Any

import click

from runner.cases.find import Selection
from runner.commands import _completion, _flags
from runner.commands import _deciding as deciding
from runner.commands import _formats as formats
from runner.commands import _options as shared
from runner.decide.terms import Terms
from runner.errors import Exit
from runner.results.destination import require_fit_for_rows
from runner.runs.options import RunAim
from runner.workspace import Workspace


@click.command()
@click.argument("old", required=False, shell_complete=_completion.models)
@click.argument("new", required=False, shell_complete=_completion.models)
@shared.selection_options
@_flags.flags(Terms, "false_holds", "repeat", "max_repeats", "fresh")
@click.option(
    "--from",
    "source",
    metavar="RUN",
    help="Give the decision of a stored or rescored run again. No model is called.",
    shell_complete=_completion.runs,
)
@formats.output_or_rows_options
@formats.gate_options
@_flags.flags(RunAim)
@shared.running_options
def command(
    old: str | None,
    new: str | None,
    selection: Selection,
    source: str | None,
    resume: str | None,
    dry_run: bool,
    output: formats.Output,
    rows: str | None,
    **flags: Any,
) -> None:
    """Run both models, repeat only the cases that look worse, and stop when chance is ruled out.

    Exits 0 to promote NEW, 1 to hold it, and 3 where the evidence is lacking. A model that is no worse is held on at
    most 5% of days. With --margin or --better, the question is about the whole, and no single case holds.

    OLD and NEW are models, as for `scar run`, and OLD's stored tries are used first. OLD may instead be a stored run,
    which is never asked: its id, its file, or RUN#MODEL. --dry-run prints the calls that it would take, and their cost.

    \b
    Examples:
      scar decide old-model new-model --dry-run
      scar decide old-model new-model --max-cost 20 --out decision.html
      scar decide old-model cheap-model --margin 10
      scar decide baseline.jsonl new-model scars/
      scar decide --resume --accept CASE
      scar decide --from RUN --format markdown
    """
    workspace = Workspace.find()
    if old and not new and resume:
        # In `--resume OLD NEW`, the flag has taken the first name for its own.
        old, new, resume = resume, old, ""
    if source is not None:
        if any((old, resume is not None, dry_run, rows, selection != Selection())):
            raise click.UsageError(
                "--from reads a whole stored run, so it takes no models, cases, --resume or --dry-run."
            )
        raise SystemExit(deciding.from_rows(source, workspace, flags, output))
    if not new and (old or resume is None):
        raise click.UsageError("Give two models, as in: scar decide old-model new-model")
    results = Path(rows) if rows else None
    if results:
        require_fit_for_rows(results, workspace)
    names = (old, new) if old and new else None
    prepared = deciding.prepare(names, selection, resume, results, workspace, flags)
    if dry_run:
        deciding.print_estimate(prepared, workspace, output)
        raise SystemExit(Exit.DONE)
    raise SystemExit(deciding.by_running(prepared, workspace, output, flags["diffs"]))
