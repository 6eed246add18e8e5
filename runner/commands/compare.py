from typing import Any

import click

from runner.cases.find import Selection
from runner.commands import _completion
from runner.commands import _formats as formats
from runner.commands import _options as shared
from runner.commands._gating import compared
from runner.workspace import Workspace


@click.command()
@click.argument("baseline", shell_complete=_completion.runs)
@click.argument("candidate", shell_complete=_completion.runs)
@shared.selection_options
@click.option("--by-name", is_flag=True, help="Also compare a case for which only one run has a hash.")
@formats.output_options
@formats.gate_options
def command(baseline: str, candidate: str, selection: Selection, output: formats.Output, **flags: Any) -> None:
    """Compare a candidate with a baseline, case by case: exit 0 to promote, 1 to hold, and 3 if it cannot say.

    Each is a run's id, a results file, or a model's name for its latest verdicts on every live case. Where a run or a
    file has several models, RUN#MODEL picks one. The gate is that of `scar decide`, but no model is asked, so a drop
    that may be chance is left undecided. Limits come from these flags, or from [gate] in scar.toml.

    \b
    Examples:
      scar compare old-model new-model --diff
      scar compare baseline.jsonl candidate.jsonl --margin 10 --format markdown
      scar compare both.jsonl#old-model both.jsonl#new-model
    """
    raise SystemExit(compared((baseline, candidate), selection, Workspace.find(), flags, output))
