from pathlib import Path
from typing import Any

import click

from runner.authoring.from_commit import CutRequest, request_for
from runner.authoring.git import Repository
from runner.authoring.many import CANDIDATES_FOR_EACH, cut_many
from runner.authoring.mine import Mined, mine
from runner.authoring.original.mining import FIXES_FOR_EACH, with_culprits
from runner.authoring.views import mine as view
from runner.cases.find import Selection
from runner.commands import _options as shared
from runner.commands._cutting import cutting_options
from runner.commands._tightening import tighten
from runner.errors import Exit
from runner.tighten.plan import plan_for
from runner.workspace import Workspace


@click.command()
@click.argument("repo", type=click.Path(), default=".")
@click.option(
    "-n", "--limit", type=click.IntRange(min=1), metavar="N", help="How many (default 10; with --cut, 4 a case)."
)
@click.option("--since", metavar="WHEN", help='A date (2025-06-01), an age ("2 years") or a revision (v1.4).')
@click.option("--culprits", is_flag=True, help="Original tasks: the changes that brought the faults in.")
@click.option("--cut", "wanted", type=click.IntRange(min=1), metavar="N", help="Make cases until N are sound and fair.")
@click.option("--with", "model", metavar="MODEL", help="Have this model write each prompt, and tighten each case.")
@cutting_options
@click.option("-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Cuts at once (default: one a CPU).")
@shared.sandbox_option
@shared.json_option
def command(repo: str, limit: int | None, since: str | None, wanted: int | None, as_json: bool, **flags: Any) -> None:
    """List the reverts, and the small fixes that came with a test, on the current branch of REPO.

    The best come first, each with why, and the line that makes a case of it. Commits that are cases already are
    skipped. The repository is only read.

    With --cut, they are cut and checked side by side in the sandbox. Only sound and fair cases are written, and each
    commit that is dropped is listed with why. Exits 1 if fewer than N were made. --with sends the solutions and the
    hidden tests to that model's endpoint.

    \b
    Examples:
      scar mine ~/src/billing
      scar mine ~/src/billing --cut 10
      scar mine ~/src/billing --culprits --cut 5
      scar mine ~/src/billing --since 2025 --limit 30 --json
    """
    culprits = flags.pop("culprits")
    model = flags.pop("model")
    if wanted:
        flags["draft_with"] = flags["draft_with"] or model
        workspace = Workspace.find()
        request = request_for(workspace, "", "", task=False, repo=repo, **flags)
        mined = _mined(request.repository, limit or max(10, CANDIDATES_FOR_EACH * wanted), since, culprits)
        _cut(workspace, request, mined, wanted, flags["jobs"], as_json, model)
        return
    if model:
        raise click.UsageError("--with is for making cases; add --cut N.")
    if stray := [name for name, value in flags.items() if value is not None and name != "sandbox"]:
        raise click.UsageError(f"--{stray[0].replace('_', '-')} is for making cases; add --cut N.")
    path = Path(repo).expanduser()
    mined = _mined(path, limit or 10, since, culprits)
    if as_json:
        shared.print_json(view.as_json(mined, path))
    elif mined.candidates:
        click.echo(view.as_text(mined, path) + "\n")
    shared.say(view.summary(mined))


def _mined(path: Path, limit: int, since: str | None, culprits: bool) -> Mined:
    with Repository.open(path) as repository:
        workspace = Workspace.find()
        if not culprits:
            return mine(workspace, repository, limit, since)
        fixes = mine(workspace, repository, FIXES_FOR_EACH * limit, since, culprits=True)
        mined = with_culprits(workspace, repository, fixes, limit, shared.say)
    if mined.dropped:
        shared.say(view.dropped_as_text(mined))
    return mined


def _cut(
    workspace: Workspace,
    request: CutRequest,
    mined: Mined,
    wanted: int,
    jobs: int | None,
    as_json: bool,
    model: str | None,
) -> None:
    shared.say(view.summary(mined))
    tell = shared.say if as_json else click.echo
    cuts = cut_many(
        workspace, request, mined.candidates, wanted, jobs, shared.say, lambda cut: tell(view.cut_as_text(cut))
    )
    made = sum(cut.path is not None for cut in cuts)
    if as_json:
        shared.print_json(view.cuts_as_json(cuts))
    shared.say(view.cuts_summary(made, len(cuts), wanted))
    if model and made:
        selection = Selection(tuple(str(cut.path) for cut in cuts if cut.path))
        plan = plan_for(
            workspace, selection, None, {"model": model, "tries": None, "sandbox": request.sandbox}, shared.say
        )
        if tighten(plan, workspace, yes=True, on_stderr=as_json)[0].unfinished:
            raise SystemExit(Exit.INCOMPLETE)
    if made < wanted:
        raise SystemExit(Exit.FAILED)
