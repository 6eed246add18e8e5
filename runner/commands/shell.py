from pathlib import Path
from typing import Any

import click

from runner.cases.case import CodingCase
from runner.cases.find import Selection, find_cases
from runner.cases.prompt import protection_of
from runner.commands import _completion
from runner.commands import _options as shared
from runner.commands._reading import reading
from runner.errors import InputError
from runner.hints import hint
from runner.patch import Patch, Rejection, read_patch
from runner.results.read import find_attempt
from runner.results.row import new_run_id
from runner.runs import preflight
from runner.runs.options import options_for
from runner.terminal.shell import open_shell
from runner.text import decode, one_line, read_bytes, with_lf_if_cr
from runner.verify.controls import with_tests_chosen
from runner.workspace import Workspace


@click.command()
@click.argument("target", metavar="CASE", shell_complete=_completion.cases)
@click.option("--patch", "patch_file", type=click.Path(dir_okay=False), metavar="FILE", help="Apply this patch first.")
@click.option("--attempt", metavar="ID", help="Apply this attempt's patch first.")
@click.option("--run", "runs", multiple=True, metavar="RUN", help="Look for the attempt here: a run or a file.")
@shared.sandbox_option
@shared.allow_network_option
def command(target: str, patch_file: str | None, attempt: str | None, runs: tuple[str, ...], **flags: Any) -> None:
    """Open bash in a fresh sandbox, laid out as the case's verifier finds it, with its setup.sh run.

    Type `verify` to run the verifier; its files then stay to be looked at. Nothing that you change there is kept.
    Commands can also be piped in. The exit status is the shell's.

    \b
    Examples:
      scar shell page-count-off-by-one
      scar shell page-count-off-by-one --attempt 3fa9c1
      echo verify | scar shell page-count-off-by-one --patch my.patch
    """
    if patch_file and attempt:
        raise InputError("--patch and --attempt each say what to apply; give one of them")
    workspace = Workspace.find()
    case, *others = find_cases(workspace, Selection((target,)))
    if others or not isinstance(case, CodingCase):
        raise InputError(f"{target}: this is not one coding case; `scar list` shows the cases")
    text = _diff_of(attempt, runs, case, workspace) if attempt else _read(patch_file, case)
    patch = Patch(case.starter, "", 0)
    if text is not None:
        read = read_patch(text, case.starter, protection=protection_of(case))
        if isinstance(read, Rejection):
            raise InputError(f"{patch_file or attempt}: it does not apply to {case.name}: {one_line(read.detail)}")
        patch = read
    options = options_for(workspace, {**flags, "cluster": "none"})
    preflight.require_network_consent([case], options)
    with preflight.sandbox_for([case], options, new_run_id(), shared.say) as sandbox:
        assert sandbox is not None
        state = "untouched" if text is None else "patched"
        shared.say(f"{case.name}, {state}. `verify` runs its verifier, and `exit` discards the sandbox.")
        status = open_shell(with_tests_chosen(case, sandbox), patch, text or "", sandbox)
    raise SystemExit(status)


def _read(patch_file: str | None, case: CodingCase) -> str | None:
    """The patch file's text. One of the case's own may be named from its folder, and is read as the case reads it."""
    if patch_file is None:
        return None
    own = {"solution.patch": case.solution, **case.known_good, **case.known_bad}
    path = Path(patch_file) if Path(patch_file).exists() else case.path / patch_file
    for name, text in own.items():
        if text is not None and (case.path / name).resolve() == path.resolve():
            return text
    return with_lf_if_cr(decode(read_bytes(Path(patch_file)), "surrogateescape"))


def _diff_of(attempt: str, runs: tuple[str, ...], case: CodingCase, workspace: Workspace) -> str:
    with reading(workspace) as results:
        row = find_attempt(results.find_all(runs) if runs else results.history, attempt)
    if row.case != case.name:
        raise InputError(f"{attempt}: this is an attempt at {row.case}, not at {case.name}")
    if not row.patch:
        raise InputError(f"{attempt}: this attempt has no patch; `{hint('show', attempt)}` says why")
    return row.patch
