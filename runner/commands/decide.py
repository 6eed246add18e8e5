from typing import TYPE_CHECKING, Any

import click

from runner.commands import _completion
from runner.commands import _formats as formats
from runner.commands import _options as shared
from runner.commands._options import Exit, Number

if TYPE_CHECKING:
    from runner.cases.find import Selection

_COUNT = click.IntRange(min=1)


@click.command(short_help="Run two models until it can say promote or hold.")
@click.argument("old", required=False, shell_complete=_completion.models)
@click.argument("new", required=False, shell_complete=_completion.models)
@shared.selection_options
@click.option(
    "--false-holds",
    type=Number(0, 0.5, min_open=True),
    metavar="SHARE",
    help="How often a model that is no worse may be held (default 0.05).",
)
@click.option("--repeat", type=_COUNT, metavar="N", help="Rounds that every case gets (default 3).")
@click.option("--max-repeats", type=_COUNT, metavar="N", help="Rounds for a case that looks worse (default 40).")
@click.option(
    "--from",
    "source",
    metavar="RUN",
    help="Give the decision of a stored or rescored run again. No model is called.",
    shell_complete=_completion.runs,
)
@click.option("--fresh", is_flag=True, help="Use none of OLD's stored tries.")
@formats.output_or_rows_options
@formats.gate_options
@click.option("--fail-under", type=Number(0, 100), metavar="RATE", help="Hold below this pass rate (0.8, or 80).")
@shared.running_options
def command(
    old: str | None,
    new: str | None,
    selection: "Selection",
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
    from pathlib import Path

    from runner.cases.find import Selection
    from runner.commands import _deciding as deciding
    from runner.results.destination import require_fit_for_rows
    from runner.workspace import Workspace

    workspace = Workspace.find()
    if old and not new and resume:
        # In `--resume OLD NEW`, the flag has taken the first name for its own.
        old, new, resume = resume, old, ""
    if source is not None:
        if old or resume is not None or dry_run or rows or selection != Selection():
            raise click.UsageError(
                "--from reads a whole stored run, so it takes no models, cases, --resume or --dry-run."
            )
        raise SystemExit(deciding.from_rows(source, workspace, flags, output))
    if not new and (old or resume is None):
        raise click.UsageError("Give two models, as in: scar decide old-model new-model")
    if rows:
        require_fit_for_rows(Path(rows), workspace)
    names = (old, new) if old and new else None
    prepared = deciding.prepare(names, selection, resume, Path(rows) if rows else None, workspace, flags)
    if dry_run:
        deciding.print_estimate(prepared, workspace, output)
        raise SystemExit(Exit.DONE)
    raise SystemExit(deciding.by_running(prepared, workspace, output, flags["diffs"]))
