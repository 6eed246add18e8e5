"""Tells the examples that `scar init` copies into a workspace from the user's own cases."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from runner.bundled import bundled
from runner.cases.case import Case
from runner.cases.contract import CORPUS, LEDGER, RawContract, records_in
from runner.text import counted
from runner.workspace import is_case_folder

CASE_FOLDERS = ("tasks", "scars", "retired")

_CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"}
"""Less than all litter: an editor's backup or a .git may hold the user's work."""


@cache
def example_folders() -> dict[str, Path]:
    """The bundled coding cases, by name."""
    folders = [path for name in CASE_FOLDERS for path in sorted(bundled(name).glob("*"))]
    return {path.name: path for path in folders if is_case_folder(path)}


@cache
def example_records() -> dict[str, RawContract]:
    """The bundled contract cases, by name."""
    paths = (bundled(LEDGER), *sorted(bundled(CORPUS).glob("*.json")))
    return {record.name: record for path in paths for record in records_in(path)}


def is_unchanged_example(name: str, path: Path) -> bool:
    """Whether the case is a bundled example, unedited. `path` is the case's folder, ledger or fixture."""
    if path.is_dir():
        return name in example_folders() and is_copy(path, example_folders()[name])
    example = example_records().get(name)
    if example is None:
        return False
    namesakes = [record.fields for record in records_in(path) if record.name == name]
    return namesakes == [example.fields]


def is_copy(path: Path, original: Path) -> bool:
    """Whether a file or a folder is a copy of `original`. Line ends do not count, since git may have changed them."""
    try:
        if path.is_symlink():
            return False
        if not original.is_dir():
            return path.is_file() and _with_lf(path) == _with_lf(original)
        names = set(os.listdir(original)) - _CACHES
        if set(os.listdir(path)) - _CACHES != names:
            return False
        return all(is_copy(path / name, original / name) for name in names)
    except OSError:
        return False


def note_on_mixing(cases: Sequence[Case]) -> str | None:
    """What to say before these cases are paid for, if some are examples and some the user's own."""
    examples = sum(is_unchanged_example(case.name, case.path) for case in cases)
    own = len(cases) - examples
    if not examples or not own:
        return None
    return (
        f"note: this run pays for {counted(examples, 'bundled example')} as well as {counted(own, 'case')} of "
        "your own, and counts them alike; `scar init --remove-examples` removes the examples"
    )


def _with_lf(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")
