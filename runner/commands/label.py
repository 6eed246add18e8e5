from dataclasses import asdict

import click

from runner.cases.find import cases_by_name
from runner.commands import _options as shared
from runner.errors import InputError
from runner.results.labels import Finding, read_labels
from runner.results.read import find_attempt, find_runs, history
from runner.review.keeping import CannotKeep
from runner.review.labeller import Labeller, author_of
from runner.review.loading import run_names
from runner.review.session import advice, advice_on_wrong_passes
from runner.text import one_line, shown
from runner.workspace import Workspace


@click.command()
@click.argument("attempt")
@click.argument(
    "finding", metavar="LABEL", type=click.Choice(["model-wrong", "verifier-too-strict", "case-unclear", "model-right"])
)
@click.option("--note", metavar="TEXT", help="Why.")
@click.option("--author", metavar="NAME", help="Who labels (default: git's user.name, or else the login name).")
@click.option("--keep", is_flag=True, help="Keep the patch in the case's known-bad/ or known-good/.")
@click.option("--run", "name", metavar="RUN", help="Where the attempt is, if not in results/: a file, say.")
@shared.json_option
def command(
    attempt: str, finding: str, note: str | None, author: str | None, keep: bool, name: str | None, as_json: bool
) -> None:
    """Label an attempt's patch: LABEL is model-wrong, verifier-too-strict, case-unclear or, for a pass,
    model-right.

    ATTEMPT is an id, or the start of one, as `scar review --list` prints them. The label holds for the same patch to
    the same case in every run, and changes no verdict. With --keep, `scar check` holds the verifier to it from then on;
    if the patch cannot be kept, nothing is saved.

    \b
    Example:
      scar label 3f9a1c verifier-too-strict --note "any fair rounding is right" --keep
    """
    workspace = Workspace.find()
    runs = find_runs(name, workspace, shared.say) if name else history(workspace, shared.say)
    row = find_attempt(runs, attempt)
    labeller = Labeller(workspace, cases_by_name(workspace, {row.case}), author_of(author, workspace))
    try:
        step = labeller.label(row, Finding(finding), note, keep=keep)
    except CannotKeep as refusal:
        raise InputError(f"{refusal}; nothing was saved, and without --keep the label alone would be") from None
    if as_json:
        shared.print_json({"attempt": row.attempt, **asdict(step.label), "patch_file": step.kept and shown(step.kept)})
    else:
        click.echo(one_line(f"Labelled {row.attempt} ({row.case}) {finding}, as {labeller.author}."))
        if step.taken_back:
            click.echo(one_line(f"Took back {shown(step.taken_back)}, which the earlier label had kept."))
        if step.kept:
            click.echo(one_line(f"{'Kept' if step.kept in step.written else 'Already kept'} as {shown(step.kept)}"))
            shared.say(advice([step], run_names(runs, workspace)))
    if next_step := advice_on_wrong_passes([step]):
        shared.say(next_step)
    for other in read_labels(workspace, shared.say, row.case).on(row):
        if other.label != finding:
            shared.say(one_line(f"{other.author} disagrees: {other.label}{f' ({other.note})' if other.note else ''}"))
