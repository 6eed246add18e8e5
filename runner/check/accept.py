"""Keeps a surviving mutant that is a right fix too. In known-good/ it is held to pass, and is no longer reported."""

from collections.abc import Sequence
from pathlib import Path

from runner.cases.case import CodingCase
from runner.check.mutants import mutants_of
from runner.check.probe import Role
from runner.errors import InputError
from runner.files import write, writing
from runner.text import bytes_of


def accept(ids: Sequence[str], cases: Sequence[CodingCase], most: int) -> list[Path]:
    """Writes each mutant's patch, and gives the paths. If any id is unknown, nothing is written."""
    mutants = [
        (case, probe) for case in cases for probe in mutants_of(case, most) if probe.role in (Role.HUNK, Role.MUTATION)
    ]
    files: dict[Path, str] = {}
    for wanted in ids:
        found = [(case, probe) for case, probe in mutants if probe.id == wanted]
        if not found:
            raise InputError(
                f'--accept: these cases have no mutant "{wanted}"; `scar check` prints each survivor\'s id'
            )
        if found[1:]:
            names = " and ".join(case.name for case, _ in found)
            raise InputError(f'--accept: {names} each have a mutant "{wanted}"; name the case that you mean')
        case, probe = found[0]
        files[case.path / "known-good" / f"equivalent-{wanted}.patch"] = probe.patch
    for path, patch in files.items():
        with writing(path):
            write(path, bytes_of(patch))
    return list(files)
