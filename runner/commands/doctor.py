import os
from dataclasses import asdict

import click

from runner.commands import _options as shared
from runner.display.terminal import styled
from runner.errors import Exit
from runner.setup.doctor import Health, examine
from runner.text import counted, one_line

_COLOURS = {"ok": "green", "note": "yellow", "fail": "red"}


@click.command()
@shared.sandbox_option
@shared.cluster_option
@click.option("--base-url", metavar="URL", help="Try this endpoint in place of the default one.")
@click.option("--no-endpoint", is_flag=True, help="Contact no endpoint.")
@shared.json_option
def command(sandbox: str | None, cluster: str | None, base_url: str | None, no_endpoint: bool, as_json: bool) -> None:
    """Check that a run would work here, and say how to fix what would not.

    The sandbox's isolation is tried from the inside, not read off its settings. The default image is built if it is
    missing. The exit status is 1 if a check fails; a note is not a failure.

    \b
    Example:
      scar doctor
      scar doctor --sandbox bwrap --json
    """
    findings = []
    for finding in examine(
        sandbox=sandbox,
        cluster=cluster,
        base_url=base_url,
        endpoint=not no_endpoint,
        environ=os.environ,
        say=shared.say,
    ):
        findings.append(finding)
        if not as_json:
            status = styled(f"{finding.status:<5}", _COLOURS[finding.status], bold=finding.status is Health.FAIL)
            click.echo(f"{status} {finding.check:<13} {one_line(finding.message, 2000)}")
            if finding.mend:
                click.echo(f"{'':<19} {styled('fix:', bold=True)} {one_line(finding.mend, 2000)}")
    failures = sum(finding.status is Health.FAIL for finding in findings)
    if as_json:
        shared.print_json([asdict(finding) for finding in findings])
    else:
        click.echo(f"\n{counted(failures, 'check')} failed." if failures else "\nNo check failed.")
    raise SystemExit(Exit.FAILED if failures else Exit.DONE)
