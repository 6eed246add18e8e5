import click

from runner.commands import _completion
from runner.retire.move import restore
from runner.text import one_line
from runner.workspace import Workspace


@click.command()
@click.argument(
    "targets", nargs=-1, required=True, metavar="CASE...", type=click.Path(), shell_complete=_completion.retired_cases
)
def command(targets: tuple[str, ...]) -> None:
    """Put retired cases back where they were, as they were. CASE is a name or a path.

    Nothing is overwritten. If it is interrupted, run it again.

    \b
    Example:
      scar restore fizzbuzz
    """
    restore(Workspace.find(), targets, lambda line: click.echo(one_line(line, 2000)))
