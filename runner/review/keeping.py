"""Where a labelled patch belongs among its case's known patches, and whether it may go there."""

from dataclasses import dataclass

from runner.cases.case import Case, CodingCase
from runner.cases.prompt import protection_of
from runner.errors import InputError
from runner.patch import Patch, Rejection, read_patch
from runner.results.labels import Finding, subject_of
from runner.results.row import Row
from runner.text import one_line, shown
from runner.tree import differing

FOLDERS = {
    Finding.MODEL_WRONG: "known-bad",
    Finding.VERIFIER_TOO_STRICT: "known-good",
    Finding.MODEL_RIGHT: "known-good",
}


class CannotKeep(InputError):
    """The label would do, but its patch cannot go into the case."""


@dataclass(frozen=True)
class PatchSlot:
    name: str
    """In the case's folder."""
    filled: bool
    """The case holds this change there already."""


def why_not_keepable(row: Row, case: Case | None) -> str | None:
    """Why the row's patch cannot be kept in the case, whatever the label. None if nothing stands in the way."""
    if case is None:
        return f"{row.case} is not in the workspace, or does not load"
    if not isinstance(case, CodingCase):
        return f"{row.case} is a contract case, which has no known patches"
    return None if row.patch else "this attempt has no patch"


def known_as(row: Row, case: Case | None) -> str | None:
    """The case's own patch that makes the same change as the row's, if it has one."""
    if not isinstance(case, CodingCase) or not (diff := _diff_of(row.patch or "", case)):
        return None
    known = {**case.known_bad, **right_patches(case)}
    return next((name for name, text in known.items() if _diff_of(text, case) == diff), None)


def slot_for(row: Row, finding: Finding, case: Case | None, leaving: str | None = None) -> PatchSlot:
    """Where in the case to keep the row's patch.

    Raises InputError if `scar check` could not hold the verifier to the patch. `leaving` is about to be removed.
    """
    if finding not in FOLDERS:
        raise _refusal(f"{finding} says nothing of what the verifier should do with it")
    if why := why_not_keepable(row, case):
        raise _refusal(why)
    assert isinstance(case, CodingCase)
    patch = _applied(row, case)
    good = right_patches(case)
    alike, opposed = (case.known_bad, good) if finding is Finding.MODEL_WRONG else (good, case.known_bad)
    for name, text in opposed.items():
        if name != leaving and _diff_of(text, case) == patch.diff:
            raise _refusal(f"{shown(case.path / name)} makes the same change; if that is a mistake, delete it first")
    for name, text in alike.items():
        if _diff_of(text, case) == patch.diff:
            return PatchSlot(name, filled=name != leaving)
    return PatchSlot(_free_name(row, FOLDERS[finding], case), filled=False)


def right_patches(case: CodingCase) -> dict[str, str]:
    return {**({} if case.solution is None else {"solution.patch": case.solution}), **case.known_good}


def _applied(row: Row, case: CodingCase) -> Patch:
    patch = read_patch(row.patch or "", case.starter, protection=protection_of(case))
    changed = f"{shown(case.path / 'starter')} has changed, and the patch no longer applies"
    if isinstance(patch, Rejection):
        raise _refusal(f"{changed} ({one_line(patch.detail, 120)})")
    if case.strict and patch.repairs:
        raise _refusal(f"{changed} without repairs ({', '.join(patch.repairs)}), which this strict case forbids")
    touched = differing(case.starter, patch.tree)
    if all(path in case.hidden for path in touched):
        raise _refusal("it changes only protected or hidden files, so the verifier never sees it")
    return patch


def _diff_of(text: str, case: CodingCase) -> str | None:
    patch = read_patch(text, case.starter, protection=protection_of(case))
    return patch.diff if isinstance(patch, Patch) else None


def _free_name(row: Row, folder: str, case: CodingCase) -> str:
    """An unused file name, made from the patch alone, so that two people who keep it add one file, which git merges."""
    stem = f"{folder}/reviewed-{subject_of(row)[:8]}"
    name, number = f"{stem}.patch", 1
    while (case.path / name).exists() or (case.path / name).is_symlink():
        number += 1
        name = f"{stem}-{number}.patch"
    return name


def _refusal(why: str) -> CannotKeep:
    return CannotKeep(f"cannot keep the patch: {why}")
