"""Tells a results file from other files, so that --out spoils neither."""

import codecs
import os
from pathlib import Path

from runner.cases.contract import LEDGER
from runner.errors import InputError
from runner.results.journal import SUFFIX
from runner.results.jsonl import read_objects
from runner.text import shown
from runner.workspace import Workspace

_ROW_START = b'{"v":'


def holds_rows(path: Path) -> bool:
    objects = read_objects(path, lambda _: None) if os.path.isfile(path) else ()
    return any("model" in each and "case" in each for _, each in objects)


def require_fit_for_rows(path: Path, workspace: Workspace) -> None:
    """Raises InputError for an --out that rows would spoil."""
    mend = "give --out a results file or a new name, such as rows.jsonl"
    ledgers = [os.path.realpath(folder / LEDGER) for folder in (workspace.root, workspace.retired)]
    if path == Path("-"):
        raise InputError(f"-: rows go to a file, from which the run can be resumed, and not to stdout; {mend}")
    if os.path.realpath(path) in ledgers:
        raise InputError(f"{shown(path)}: that name is for the ledger of contract cases; {mend}")
    if path.suffix == SUFFIX:
        raise InputError(f"{shown(path)}: that name is for a run's journal; {mend}")
    if _holds_other_text(path):
        raise InputError(f"{shown(path)}: it holds something other than rows, which would be added to it; {mend}")


def _holds_other_text(path: Path) -> bool:
    """A kill may have left nothing but the start of the first row, and a power cut nothing but zeros."""
    if not os.path.isfile(path) or holds_rows(path):
        return False
    with open(path, "rb") as file:
        start = file.read(4096).removeprefix(codecs.BOM_UTF8).strip(b"\0 \t\r\n")
    return not _ROW_START.startswith(start[: len(_ROW_START)])
