from collections.abc import Sequence
from typing import Any

import click

from runner.cases.case import Case, CodingCase
from runner.cases.find import Broken, Selection, left_out, survey
from runner.check import CaseReport, Level, check_cases, view
from runner.check.accept import accept
from runner.check.mutants import MOST_MUTANTS
from runner.check.sound_before import SoundBefore
from runner.check.view import progress
from runner.commands import _options as shared
from runner.errors import Exit, InputError, SandboxFault
from runner.results.row import new_run_id
from runner.runs.options import RunOptions, options_for
from runner.runs.preflight import sandbox_for
from runner.text import counted, shown
from runner.workspace import Workspace


@click.command()
@shared.selection_options
@click.option("--static", is_flag=True, help="Only read the cases. Needs no sandbox.")
@click.option("--strict", is_flag=True, help="Exit 1 for warnings too, surviving mutants among them.")
@click.option("--changed", is_flag=True, help="Leave out unchanged cases that an earlier --changed found sound.")
@click.option("--mutants", type=click.IntRange(min=0), metavar="N", help="Mutations a case, and hunks (default 20).")
@click.option(
    "--accept", "accepted", multiple=True, metavar="ID", help="Keep a survivor in known-good/, as a right fix."
)
@shared.sandbox_option
@click.option(
    "--sandboxes", "-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Verifiers at once (default: by CPUs)."
)
@shared.cluster_option
@shared.allow_network_option
@shared.json_option
def command(
    selection: Selection,
    static: bool,
    strict: bool,
    changed: bool,
    mutants: int | None,
    accepted: tuple[str, ...],
    as_json: bool,
    **flags: Any,
) -> None:
    """Check that each verifier passes the right fixes and fails the wrong ones.

    The starter and known-bad/ must fail, solution.patch and known-good/ must pass, and a repeat must agree. Then the
    verifier is tested with mutants: the solution with a hunk left out or a small mistake put in, and a starter that
    exits 0 at once. Each that it passes is shown with a fix.

    Exits 1 if a case is unsound, and 3 if one could not be tried.

    \b
    Examples:
      scar check
      scar check --static
      scar check scars/2026-04_dst-cent-drift --strict
    """
    if static and changed:
        raise InputError("--changed remembers only full checks, so it cannot go with --static; leave one of them out")
    workspace = Workspace.find()
    options = options_for(workspace, flags)
    most = MOST_MUTANTS if mutants is None else mutants
    if accepted:
        cases = [entry for entry in survey(workspace, selection) if isinstance(entry, CodingCase)]
        for path in accept(accepted, cases, most):
            shared.say(f"wrote {shown(path)}")
    entries = survey(workspace, selection)
    for warning in left_out(workspace, selection):
        shared.say(warning)
    remember_in = workspace if changed else None
    reports = check_cases(entries, None) if static else _tried(entries, options, most, remember_in)
    if as_json:
        shared.print_json(view.as_json(reports))
    elif reports:
        click.echo(view.as_text(reports, strict=strict, most_mutants=most))
    raise SystemExit(_status(reports, strict))


def _status(reports: Sequence[CaseReport], strict: bool) -> Exit:
    if any(report.fails(strict=strict) for report in reports):
        return Exit.FAILED
    if any(report.level is Level.ERROR for report in reports):
        return Exit.INCOMPLETE
    return Exit.DONE


def _tried(
    entries: Sequence[Case | Broken], options: RunOptions, most: int, remember_in: "Workspace | None"
) -> list[CaseReport]:
    """Checks the cases in a sandbox. With `remember_in`, the cases that were sound before get no report."""
    cases = [entry for entry in entries if isinstance(entry, Case)]
    try:
        with sandbox_for(cases, options, f"check-{new_run_id()}", shared.say) as sandbox:
            before = SoundBefore(remember_in, sandbox, most) if remember_in and sandbox else None
            wanted = [entry for entry in entries if not (before and before.holds(entry))]
            if skipped := len(entries) - len(wanted):
                shared.say(f"Left out {counted(skipped, 'case')}: sound when last checked, and unchanged since.")
            with progress(len(wanted)) as bar:
                reports = check_cases(
                    wanted, sandbox, most_mutants=most, allow_network=options.allow_network, progress=bar
                )
            if before:
                for entry, report in zip(wanted, reports, strict=True):
                    before.note(entry, report)
            return reports
    except SandboxFault as fault:
        raise SandboxFault(f"{fault} (`scar check --static` needs no sandbox)") from None
