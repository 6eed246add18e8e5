"""Tells a results file from other files, so that --out spoils neither."""

import os
from pathlib import Path

from runner.cases.contract import LEDGER
from runner.errors import InputError
from runner.jsonl import read_objects
from runner.results.journal import SUFFIX
from runner.text import open_text, shown
from runner.workspace import Workspace

_ROW_START = '{"v":'


def holds_rows(path: Path) -> bool:
    objects = read_objects(path, lambda _: None) if os.path.isfile(path) else ()
    return any("model" in each and "case" in each for _, each in objects)


def require_fit_for_rows(path: Path, workspace: Workspace) -> None:
    """Raises InputError for an --out that rows would spoil."""
    fix = "give --out a results file or a new name, such as rows.jsonl"
    ledgers = [os.path.realpath(folder / LEDGER) for folder in (workspace.root, workspace.retired)]
    if path == Path("-"):
        raise InputError(f"-: rows go to a file, from which the run can be resumed, and not to stdout; {fix}")
    if os.path.realpath(path) in ledgers:
        raise InputError(f"{shown(path)}: that name is for the ledger of contract cases; {fix}")
    if path.suffix == SUFFIX:
        raise InputError(f"{shown(path)}: that name is for a run's journal; {fix}")
    if _holds_other_text(path):
        raise InputError(f"{shown(path)}: it holds something other than rows, which would be added to it; {fix}")


def _holds_other_text(path: Path) -> bool:
    """Whether the file holds anything but rows, the torn start of a first row, or the zeros that a power cut leaves."""
    if not os.path.isfile(path) or holds_rows(path):
        return False
    with open_text(path) as file:
        start = file.read(4096).strip("\0 \t\n")
    return not _ROW_START.startswith(start[: len(_ROW_START)])
