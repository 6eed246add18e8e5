import re
from functools import partial
from pathlib import Path

import click

from runner.cases.case import CodingCase
from runner.cases.find import Selection, find_cases
from runner.commands import _options as shared
from runner.errors import InputError
from runner.export.harbor import task_files, task_name
from runner.export.write import write_tasks
from runner.text import shown
from runner.workspace import Workspace


@click.command()
@shared.selection_options
@click.option(
    "--format", "-f", type=click.Choice(["harbor"]), default="harbor", expose_value=False, help="The tasks' format."
)
@click.option("-o", "--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="Where the tasks go.")
@click.option("--default-image", metavar="IMAGE", help="Start from this image, rather than build the default one.")
def command(selection: Selection, out: Path, default_image: str | None) -> None:
    """Write a task for each coding case, in a folder of its name. It runs without scar. Nothing is overwritten.

    \b
    Example:
      scar export --format harbor --out ../harbor-tasks
      harbor run -p ../harbor-tasks -a oracle
    """
    if default_image is not None and not re.fullmatch(r"\w[\w./:@-]*", default_image):
        raise InputError(f'--default-image: "{default_image}" is not the name of an image')
    found = find_cases(Workspace.find(), selection)
    cases = [case for case in found if isinstance(case, CodingCase)]
    contracts = ", ".join(case.name for case in found if not isinstance(case, CodingCase))
    if not cases:
        raise InputError(f"only coding cases can be exported, and these are contract cases: {contracts}")
    write_tasks({task_name(case): partial(task_files, case, default_image) for case in cases}, out)
    if contracts:
        shared.say(f"Left out, as contract cases have no files to work on: {contracts}")
    if unsolved := ", ".join(case.name for case in cases if case.solution is None):
        shared.say(f"With no solution.patch, and so no oracle: {unsolved}")
    click.echo(f"Wrote {len(cases)} {'task' if len(cases) == 1 else 'tasks'} to {shown(out)}.")
