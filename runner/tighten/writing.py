"""Writes a tightening into its case's folder."""

import datetime

import msgspec

from runner import files
from runner.cases.case import ATTACK_RECORD, SUSPECTS, Attack, CodingCase
from runner.cases.coding import load_coding_case
from runner.errors import InputError
from runner.text import bytes_of, shown
from runner.tighten.attack import Tightening
from runner.tree import File
from runner.workspace import Workspace


def files_of(case: CodingCase) -> dict[str, File]:
    """The files that judge, by their paths in the case's folder. The verifier is last, as it may call the others."""
    hidden = {f"hidden/{path}": file for path, file in case.hidden.items()}
    return {**hidden, **case.helpers, case.verifier.name: File(bytes_of(case.verifier.text))}


def write(found: Tightening, model: str, run: str, workspace: Workspace) -> None:
    """After a kill the case is no looser than it was, and a resume writes the rest."""
    case, before = found.case, files_of(found.case)
    if load_coding_case(case.path, workspace).hash != case.hash:
        raise InputError(f"{shown(case.path)}: it has changed meanwhile, so nothing was written; add --resume")
    changed = {name: file for name, file in files_of(found.tightened).items() if file != before.get(name)}
    patches = {
        each.name if each in found.stopped else f"{SUSPECTS}/{each.file_name}": File(bytes_of(each.diff))
        for each in found.suspects
        if each.name not in case.known_bad
    }
    for name, file in {**changed, **patches}.items():
        with files.writing(case.path / name):
            files.write(case.path / name, file.data, 0o755 if file.executable else None)
    for each in found.stopped:
        (case.path / SUSPECTS / each.file_name).unlink(missing_ok=True)
    now = load_coding_case(case.path, workspace)
    still_passing = tuple(each.file_name for each in found.still_passing)
    attack = Attack(model, run, datetime.date.today(), now.hash, found.wrong_patches, still_passing)
    with files.writing(case.path / ATTACK_RECORD):
        files.write(case.path / ATTACK_RECORD, msgspec.toml.encode(attack))
