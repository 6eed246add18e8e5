import sys
from collections.abc import Iterator

import click

from runner.cases.find import Selection
from runner.commands import _completion
from runner.commands import _options as shared
from runner.commands._stale import live_cases, staleness_of
from runner.errors import Exit, InputError
from runner.retire.move import retire
from runner.retire.stale import StaleCase
from runner.retire.stale_view import item_text
from runner.text import counted, decode, one_line
from runner.workspace import Workspace


@click.command()
@click.argument("targets", nargs=-1, metavar="[CASE]...", type=click.Path(), shell_complete=_completion.cases)
@click.option("--why", metavar="TEXT", help="The reason, for the record. With --stale, the evidence is the default.")
@click.option("--stale", is_flag=True, help="Offer each case that `scar stale` lists (of CASE..., if any are given).")
@click.option("-y", "--yes", is_flag=True, help="With --stale: ask nothing, and take those that are solved and sound.")
def command(targets: tuple[str, ...], why: str | None, stale: bool, yes: bool) -> None:
    """Move cases to retired/, with the date, the reason and the evidence. CASE is a name or a path.

    Their results and labels stay readable, and `scar restore` puts them back. Nothing is overwritten. If it is
    interrupted, run it again.

    \b
    Examples:
      scar retire pager --why "every model passes it"
      scar retire --stale
    """
    if not targets and not stale:
        raise InputError("no case given; name one, or go through the stale ones with --stale")
    if not (why or "").strip() and (why is not None or not stale):
        raise InputError('no reason given; add one for the record, such as --why "every model passes it"')
    workspace = Workspace.find()
    if stale:
        _offer(workspace, Selection(targets), why, yes)
    else:
        reasons = dict.fromkeys(targets, why or "")
        retire(workspace, reasons, lambda cases: staleness_of(workspace, cases).for_the_record, _tell)


def _offer(workspace: Workspace, selection: Selection, why: str | None, yes: bool) -> None:
    cases = live_cases(workspace, selection)
    staleness = staleness_of(workspace, cases)
    items = staleness.items(cases)
    retired = refused = 0
    for taken in [_safe(items)] if yes else _agreed(items):
        reasons = {_target_for(item): why or item.why for item in taken}
        try:
            if reasons:
                retire(workspace, reasons, lambda _: staleness.for_the_record, _tell)
            retired += len(taken)
        except InputError as error:
            if yes:
                raise
            shared.say(f"error: {one_line(str(error), 2000)}")
            refused += 1
    shared.say(f"retired {retired:,} of {counted(len(items), 'stale case')}" if items else "nothing is stale")
    raise SystemExit(Exit.BAD_INPUT if refused else Exit.DONE)


def _target_for(item: StaleCase) -> str:
    return str(item.case.path) if item.case.path.is_dir() else item.case.name


def _safe(items: list[StaleCase]) -> list[StaleCase]:
    for item in items:
        if not item.safe:
            shared.say(f"kept {item.case.name} ({', '.join(sign.rule for sign in item.signs)}): it needs a look")
    return [item for item in items if item.safe]


def _agreed(items: list[StaleCase]) -> "Iterator[list[StaleCase]]":
    """Asks about each case and yields it on a yes, so that each yes takes effect before the next question."""
    for item in items:
        answer = _ask(item)
        if answer == "q":
            return
        if answer == "y":
            yield [item]


def _ask(item: StaleCase) -> str:
    """Asks whether to retire the case: y, n or q. Click's prompt would make the end of piped answers an error."""
    click.echo("\n" + item_text(item, commands=False), err=True)
    while True:
        click.echo("Retire it? [y]es, [N]o, [q]uit: ", nl=False, err=True)
        line = decode(sys.stdin.buffer.readline(), "replace") if sys.stdin else ""
        answer = (line.strip().lower() or "n") if line else "q"
        if not line or not sys.stdin.isatty():
            shared.say(answer if line else "no more answers (--yes takes the solved cases without asking)")
        if answer in ("y", "yes", "n", "no", "q", "quit"):
            return answer[0]


def _tell(line: str) -> None:
    click.echo(one_line(line, 2000))
