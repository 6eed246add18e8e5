import sys
from pathlib import Path
from typing import Any

import click

from runner.authoring.from_commit import make_from_commit, request_for
from runner.authoring.record import Invariants, add_record
from runner.authoring.skeleton import make_skeleton
from runner.authoring.views import new as view
from runner.commands import _options as shared
from runner.commands._cutting import cutting_options
from runner.hints import hint
from runner.text import as_text, shown
from runner.workspace import Workspace

_FOR_COMMITS = {
    "repo": "--repo",
    "culprit": "--culprit",
    "request": "--request",
    "test": "--test",
    "include": "--include",
    "base": "--base",
    "image": "--image",
    "dockerfile": "--dockerfile",
    "no_check": "--no-check",
    "other_tests": "--other-tests",
    "draft_with": "--draft-with",
    "force": "--force",
}

_FOR_CONTRACTS = {
    "prompt": "--prompt",
    "requires": "--requires",
    "types": "--type",
    "values": "--value",
    "must_not": "--must-not",
    "source": "--source",
}


@click.command()
@click.argument("name")
@click.option("--task", is_flag=True, help="Put it in tasks/, with no date in its name.")
@click.option("--from-commit", "revision", metavar="REV", help="Cut it from the commit that fixed the fault.")
@click.option("--repo", type=click.Path(), metavar="DIR", help="The commit's repository (default: this folder's).")
@click.option("--culprit", metavar="REV|PATCH|auto", help="Ask for the change that brought the fault in.")
@click.option("--request", type=click.Path(), metavar="FILE", help="Its ticket, or a Claude Code or Codex transcript.")
@cutting_options
@click.option(
    "--include", multiple=True, metavar="GLOB", help="Keep these files, and show them to the model. Repeat it."
)
@click.option("--no-check", is_flag=True, help="Write the case without running its tests.")
@click.option("--force", is_flag=True, help="Cut a case again, keeping its prompt, notes and known patches.")
@click.option("--contract", is_flag=True, help="Add a contract case to failures.jsonl instead.")
@click.option("--prompt", metavar="TEXT", help="The contract's prompt, or - to read it from stdin.")
@click.option("--requires", multiple=True, metavar="KEY,...", help="Keys that the answer must have.")
@click.option("--type", "types", multiple=True, metavar="KEY=TYPE,...", help="The types that a key may have.")
@click.option("--value", "values", multiple=True, metavar="KEY=VALUE,...", help="The values that a key may have.")
@click.option("--must-not", multiple=True, metavar="TEXT", help="Text that the answer must not contain.")
@click.option("--source", metavar="TEXT", help="The contract's ticket or commit.")
@shared.sandbox_option
@shared.json_option
def command(name: str, task: bool, revision: str | None, contract: bool, as_json: bool, **flags: Any) -> None:
    """Make a case in scars/, with the month in front of NAME. Only --force replaces one.

    With --from-commit, the starter is the project before the commit, less secrets and large assets. The
    fix becomes solution.patch, its tests go to hidden/, secrets are replaced, and the case is checked in the sandbox.
    The repository is only read. `scar mine` finds commits to try.

    With --culprit, the model is told of no bug. It is asked for the original task, to see whether it makes the same
    mistake. `auto` blames the lines that the fix changes. A PATCH is work that was never committed.

    \b
    Examples:
      scar new dst-cent-drift
      scar new dst-cent-drift --from-commit 4f2a9c1 --repo ~/src/billing
      scar new coupons --from-commit 4f2a9c1 --culprit auto --request ticket.md
      scar new slow-export --from-commit HEAD --repo ../app --test 'make test' --include 'fixtures/*.csv'
      scar new amount-as-text --contract --prompt 'Extract the payment: ...' --requires amount --type amount=int,float
    """
    record = {key: flags.pop(key) for key in _FOR_CONTRACTS}
    for_commits = [flag for key, flag in _FOR_COMMITS.items() if _is_given(flags[key])]
    if contract:
        if task or revision or for_commits:
            raise click.UsageError("--contract adds a line to the ledger, so it takes no --task and no commit.")
        _add_contract(name, as_json, **record)
        return
    if stray := next((flag for key, flag in _FOR_CONTRACTS.items() if record[key]), None):
        raise click.UsageError(f"{stray} is only for a contract case; add --contract.")
    if revision is None:
        if for_commits:
            raise click.UsageError(
                f"{for_commits[0]} is only for a case that is cut from a commit; add --from-commit REV."
            )
        made, path = None, make_skeleton(Workspace.find(), name, task=task)
    elif flags["request"] and not flags["culprit"]:
        raise click.UsageError("--request is the ticket of an original task; add --culprit auto.")
    else:
        workspace = Workspace.find()
        made = make_from_commit(workspace, request_for(workspace, name, revision, task=task, **flags), shared.say)
        path = made.path
    if as_json:
        shared.print_json(view.as_json(path, made))
    else:
        click.echo(view.as_text(made) if made else view.skeleton_as_text(path))


def _add_contract(name: str, as_json: bool, prompt: str | None, source: str | None, **rules: Any) -> None:
    if not prompt:
        raise click.UsageError("--contract needs --prompt TEXT, or --prompt - to read it from stdin.")
    prompt = as_text(sys.stdin.buffer.read(), Path("stdin")) if prompt == "-" else prompt
    case = add_record(Workspace.find(), name, prompt, Invariants(**rules), source)
    if as_json:
        shared.print_json({"case": case.name, "path": shown(case.path), "line": case.line})
    else:
        run = hint("run", case.name, options=("-m", "MODEL"))
        click.echo(f"Added {case.name} at {shown(case.path)}:{case.line}\nNext:\n  {run}")


def _is_given(value: object) -> bool:
    return value is not False and value not in (None, ())
