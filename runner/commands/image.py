from contextlib import closing
from dataclasses import asdict, replace

import click
from docker import APIClient

from runner.cases.case import Case
from runner.cases.find import Selection, find_cases, survey
from runner.commands._options import json_option, print_json, say, selection_options
from runner.display.terminal import table
from runner.errors import Exit, InputError, SandboxFault
from runner.limits import size
from runner.sandbox.docker.engine import connect
from runner.sandbox.docker.inventory import ImageEntry, ImageState, inventory, remove
from runner.setup.case_images import images_of, make_ready
from runner.solvers.agent_settings import known_agents
from runner.text import counted
from runner.workspace import Workspace


@click.command()
@selection_options
@click.option("--default", "only_default", is_flag=True, help="Only the default image; read no cases.")
@click.option("--rebuild", is_flag=True, help="Build or pull afresh, without the cache, even if up to date.")
@click.option("--list", "only_list", is_flag=True, help="Build nothing; only list.")
@click.option("--prune", is_flag=True, help="Build nothing; remove scar's outdated images.")
@click.option("--unused", is_flag=True, help="With --prune: also images that this workspace does not use.")
@json_option
def command(
    selection: Selection, only_default: bool, rebuild: bool, only_list: bool, prune: bool, unused: bool, as_json: bool
) -> None:
    """Build the cases' Docker images ahead of time, and list them.

    A run builds what it needs by itself. This does it now: before going offline, or in a CI step that is cached.

    \b
    Example:
      scar image
      scar image scars/2026-04_dst-cent-drift --rebuild
      scar image --prune
    """
    selected = selection != Selection()
    _require_one_task(selected, only_default, rebuild, only_list, prune, unused)
    cases, installs = [], {}
    if not only_default:
        cases = _cases(replace(selection, retired=prune), required=selected or unused)
        installs = {name: agent.install for name, agent in known_agents(Workspace.find()).items() if agent.install}
    with closing(connect()) as client:
        problems = [] if only_list or prune else make_ready(client, cases, say, rebuild=rebuild)
        if prune:
            _prune(client, inventory(client, images_of(cases), installs), unused)
        entries = inventory(client, images_of(cases), installs)
    if selected or only_default:
        entries = [entry for entry in entries if entry.state in ("ready", "missing")]
    _print(entries, as_json)
    for problem in problems:
        say(f"error: {problem}")
    raise SystemExit(Exit.BAD_INPUT if problems else Exit.DONE)


def _require_one_task(
    selected: bool, only_default: bool, rebuild: bool, only_list: bool, prune: bool, unused: bool
) -> None:
    if rebuild + only_list + prune > 1:
        raise click.UsageError("give only one of --rebuild, --list and --prune")
    if unused and not prune:
        raise click.UsageError("--unused goes with --prune")
    if prune and (selected or only_default):
        raise click.UsageError("--prune goes by the whole workspace, so it takes no choice of cases")
    if only_default and selected:
        raise click.UsageError("--default takes no choice of cases")


def _cases(selection: Selection, *, required: bool) -> list[Case]:
    """The selected cases. Unless `required` there may be none: the default image needs no workspace."""
    workspace = Workspace.find()
    try:
        survey(workspace, selection)
    except InputError:
        if required:
            raise
        return []
    return find_cases(workspace, selection)


def _prune(client: APIClient, entries: list[ImageEntry], unused: bool) -> None:
    doomed = [
        entry
        for entry in entries
        if entry.state is ImageState.OUTDATED or (unused and entry.state is ImageState.UNUSED)
    ]
    # Cases' images sort before the default ones that they are built on, and must go first.
    for entry in sorted(doomed, key=lambda entry: entry.name):
        try:
            remove(client, entry)
            say(f"removed {entry.name}")
        except SandboxFault as fault:
            if fault.fatal:
                raise
            say(str(fault))
    if not doomed:
        say("nothing to remove")


def _print(entries: list[ImageEntry], as_json: bool) -> None:
    if as_json:
        print_json([asdict(entry) | {"created": entry.created and entry.created.isoformat()} for entry in entries])
        return

    rows = [
        (
            entry.name,
            entry.state,
            entry.id,
            entry.size and size(entry.size),
            entry.created and f"{entry.created:%Y-%m-%d}",
            _users_of(entry),
        )
        for entry in entries
    ]
    click.echo(table(("image", "state", "id", "size", "built", "used by"), rows, left=6))
    if any(entry.state == "outdated" for entry in entries):
        say("\nTo remove the outdated ones: scar image --prune")


def _users_of(entry: ImageEntry) -> str | None:
    if entry.cases[2:]:
        return counted(len(entry.cases), "case")
    return ", ".join([*entry.cases, *(f"agent {name}" for name in entry.agents)]) or None
