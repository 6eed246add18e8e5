from pathlib import Path
from typing import Any

import click

from runner.authoring.from_commit import request_for
from runner.authoring.git import Repository
from runner.authoring.many import CANDIDATES_FOR_EACH, cut_many
from runner.authoring.mine import mine
from runner.authoring.views import mine as view
from runner.commands import _options as shared
from runner.commands._cutting import cutting_options
from runner.errors import Exit
from runner.workspace import Workspace


@click.command()
@click.argument("repo", type=click.Path(), default=".")
@click.option(
    "-n", "--limit", type=click.IntRange(min=1), metavar="N", help="How many (default 10; with --cut, 4 a case)."
)
@click.option("--since", metavar="WHEN", help='A date (2025-06-01), an age ("2 years") or a revision (v1.4).')
@click.option("--cut", "wanted", type=click.IntRange(min=1), metavar="N", help="Make cases until N are sound and fair.")
@cutting_options
@click.option("-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Cuts at once (default: one a CPU).")
@shared.sandbox_option
@shared.json_option
def command(repo: str, limit: int | None, since: str | None, wanted: int | None, as_json: bool, **flags: Any) -> None:
    """List the reverts, and the small fixes that came with a test, on the current branch of REPO.

    The best come first, each with why, and the line that makes a case of it. Commits that are cases already are
    skipped. The repository is only read.

    With --cut, they are cut and checked side by side in the sandbox. Only sound and fair cases are written, and each
    commit that is dropped is listed with why. Exits 1 if fewer than N were made.

    \b
    Examples:
      scar mine ~/src/billing
      scar mine ~/src/billing --cut 10
      scar mine ~/src/billing --since 2025 --limit 30 --json
    """
    if wanted:
        _cut(repo, limit, since, wanted, as_json, flags)
        return
    if stray := [name for name, value in flags.items() if value is not None and name != "sandbox"]:
        raise click.UsageError(f"--{stray[0].replace('_', '-')} is for making cases; add --cut N.")
    path = Path(repo).expanduser()
    with Repository.open(path) as repository:
        mined = mine(Workspace.find(), repository, limit or 10, since)
    if as_json:
        shared.print_json(view.as_json(mined, path))
    elif mined.candidates:
        click.echo(view.as_text(mined, path) + "\n")
    shared.say(view.summary(mined))


def _cut(repo: str, limit: int | None, since: str | None, wanted: int, as_json: bool, flags: dict[str, Any]) -> None:
    workspace = Workspace.find()
    request = request_for(workspace, "", "", task=False, repo=repo, **flags)
    with Repository.open(request.repository) as repository:
        mined = mine(workspace, repository, limit or max(10, CANDIDATES_FOR_EACH * wanted), since)
    shared.say(view.summary(mined))
    tell = shared.say if as_json else click.echo
    cuts = cut_many(
        workspace, request, mined.candidates, wanted, flags["jobs"], shared.say, lambda cut: tell(view.cut_as_text(cut))
    )
    made = sum(cut.path is not None for cut in cuts)
    if as_json:
        shared.print_json(view.cuts_as_json(cuts))
    shared.say(view.cuts_summary(made, len(cuts), wanted))
    if made < wanted:
        raise SystemExit(Exit.FAILED)
