"""From a reply to a patch: scan it, find its files, set the protected ones aside, apply the rest."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from runner import limits
from runner.edit_format import EditFormat
from runner.errors import InputError
from runner.failures import Reason
from runner.globs import is_glob
from runner.patch.answer import answer_of, declines
from runner.patch.apply import apply_edits
from runner.patch.edits import Budget, Edit, Rejected, TooCostly
from runner.patch.encoding import without_bom
from runner.patch.formats import find_edits
from runner.patch.normal import measured_diff
from runner.patch.patch import Patch, Rejection
from runner.patch.paths import Located, Paths
from runner.patch.protection import NO_PROTECTION, Protection
from runner.patch.repairs import FORMAT_REPAIRS, ONLY_IN_DIFFS, Repair
from runner.patch.runner_settings import with_settings_kept
from runner.patch.safety import check_tree
from runner.text import bytes_of, one_line, text_of
from runner.tree import File, Tree, with_changes

_NOT_A_BYTE = re.compile("[\ud800-\udc7f\udd00-\udfff]")
_OFFER = re.compile(r"(?i)\b(?:diff|patch|here|below|instead|however|try)\b")
_OTHER_FORMATS = (
    (r"(?m)^\*{15}\r?\n\*\*\* \d", Reason.MALFORMED_DIFF, "the reply holds a context diff, not a unified one"),
    (r"(?m)^>{5,9} REPLACE", Reason.MALFORMED_DIFF, "a REPLACE block has no <<<<<<< SEARCH line"),
    (
        r"(?m)^ *```(?:diff|patch)\b.*\n(?:[^`\n].*\n|\n){0,50}?[-+]",
        Reason.MALFORMED_DIFF,
        "the diff has no --- and +++ lines to say which file it changes",
    ),
)
_WANTED = {
    EditFormat.DIFF: "unified diff",
    EditFormat.SEARCH_REPLACE: "SEARCH/REPLACE block",
    EditFormat.WHOLE: "whole file under its path",
    EditFormat.APPLY_PATCH: "apply_patch envelope",
}


def read_patch(
    reply: str,
    starter: Tree,
    *,
    protection: Protection = NO_PROTECTION,
    cut_off: bool = False,
    asked: EditFormat = EditFormat.DIFF,
) -> Patch | Rejection:
    """The starter as the reply changes it, or why it doesn't. `cut_off`: the token limit ended the reply."""
    repairs: set[Repair] = set()
    result: Patch | Rejection
    try:
        budget = Budget()
        edits = _edits_in(_checked(reply), starter, asked, cut_off, repairs, budget)
        result = _patch(edits, starter, protection, repairs, budget)
    except Rejected as error:
        result = Rejection(error.reason, error.detail)
    except TooCostly as error:
        result = Rejection(Reason.TOO_LARGE, str(error))
    return replace(result, repairs=_names(repairs, asked))


def protection_for(starter: Tree, globs: tuple[str, ...] | None, solution: str | None) -> Protection:
    """A case's protection, from its `protect` and its solution."""
    for glob in globs or ():
        if not is_glob(glob):
            raise InputError(f'protect: "{one_line(glob)}" is not a glob; write it as a line of .gitignore')
    patch = read_patch(solution or "", starter)
    return Protection(globs, starter, solved=patch.tree if isinstance(patch, Patch) else starter)


def _checked(reply: str) -> str:
    data = bytes_of(_NOT_A_BYTE.sub("\ufffd", reply[: limits.REPLY_BYTES + 1]))
    if len(data) > limits.REPLY_BYTES:
        raise Rejected(Reason.TOO_LARGE, f"the reply is over the limit of {limits.size(limits.REPLY_BYTES)}")
    return without_bom(text_of(data))


def _edits_in(
    reply: str, starter: Tree, asked: EditFormat, cut_off: bool, repairs: set[Repair], budget: Budget
) -> list[Located]:
    answer = answer_of(reply, starter)
    paths = Paths(starter, budget)
    found = find_edits(answer, asked, paths, budget)
    edits = [edit for edit in found.edits if not edit.empty]
    if cut_off and not (edits and found.closed):
        where = "inside its" if found.edits else "before any"
        raise Rejected(Reason.TRUNCATED, f"the token limit cut the reply off {where} diff")
    if not found.edits:
        raise _no_diff(answer, reply, asked)

    repairs |= found.repairs
    for edit in found.edits:
        if edit.format in FORMAT_REPAIRS:
            repairs.add(FORMAT_REPAIRS[edit.format])
    if not edits:
        raise Rejected(Reason.MALFORMED_DIFF, "the diff has a file header, but no hunk")
    if len(edits) < len(found.edits):
        repairs.add(Repair.FILE_HEADER)
    return [paths.locate(edit) for edit in _without_test_output(edits, paths, repairs)]


def _without_test_output(edits: list[Edit], paths: Paths, repairs: set[Repair]) -> list[Edit]:
    """Leave out each diff of a test's expected and actual output, unless the reply has no other."""
    real = [edit for edit in edits if not paths.compares_outputs(edit)]
    if not real:
        return edits
    if len(real) < len(edits):
        repairs.add(Repair.PROSE)
    return real


def _no_diff(answer: str, reply: str, asked: EditFormat) -> Rejected:
    if not reply.strip():
        return Rejected(Reason.NO_DIFF, "the reply is empty")
    if not answer.strip():
        return Rejected(Reason.NO_DIFF, "the reply holds nothing but reasoning")
    for pattern, reason, detail in _OTHER_FORMATS:
        if re.search(pattern, answer):
            return Rejected(reason, detail)
    # "I can't make a diff, so here is the file" is an offer, though it has the words of a refusal.
    introduction, fence, _ = answer.partition("```")
    offers_code = fence and _OFFER.search(introduction)
    if declines(answer) and not offers_code:
        return Rejected(Reason.DECLINED, f"the model declined: {one_line(answer[:1000])}")
    return Rejected(Reason.NO_DIFF, f"the reply holds no {_WANTED[asked]}: {one_line(answer[:1000])}")


def _patch(edits: list[Located], starter: Tree, protection: Protection, repairs: set[Repair], budget: Budget) -> Patch:
    allowed: list[Located] = []
    barred: dict[str, list[Located]] = defaultdict(list)
    dropped: set[str] = set()
    for located in edits:
        if protected := _protected_paths(located, protection):
            dropped.update(protected)
            barred[located.path].append(located)
        else:
            allowed.append(located)

    asked = apply_edits(allowed, starter, repairs, budget)
    granted = {
        path: file if protection.lifts(path) else with_settings_kept(path, starter.get(path), file)
        for path, file in asked.items()
    }
    dropped.update(path for path in asked if granted[path] != asked[path])
    tree = with_changes(starter, granted)
    check_tree(starter, tree, budget)
    diff, size = measured_diff(starter, tree)
    if dropped:
        size = _size_with(barred, starter, asked, budget)
    elif not diff:
        raise Rejected(Reason.NO_CHANGE, "the diff leaves every file as it was")
    return Patch(tree, diff, size, dropped=tuple(sorted(dropped)))


def _protected_paths(located: Located, protection: Protection) -> list[str]:
    # A link can stand for a folder, and so for a package.
    is_link = located.edit.mode == "120000"
    protected = []
    for path in located.changed:
        if protection.covers(path) or (is_link and protection.covers(f"{path}/__init__.py")):
            protected.append(path)
    return protected


def _size_with(
    barred: Mapping[str, list[Located]], starter: Tree, asked: Mapping[str, File | None], budget: Budget
) -> int:
    """The size with the dropped changes. One that would not have applied counts as it was written."""
    changes, unplaced = dict(asked), 0
    for edits in barred.values():
        own = {path: starter[path] for each in edits for path in (each.source, each.path) if path in starter}
        try:
            copies = any(each.edit.copies for each in edits)
            budget.spend(sum(len(file.data) for file in own.values()) if copies else 0)
            changes |= apply_edits(edits, own, set(), budget)
        except (Rejected, TooCostly):
            unplaced += sum(hunk.size for each in edits for hunk in each.edit.hunks)
    return measured_diff(starter, with_changes(starter, changes))[1] + unplaced


def _names(repairs: set[Repair], asked: EditFormat) -> tuple[str, ...]:
    """The repairs' names, for the row. What the format that was asked for does by nature is no repair."""
    needed = repairs - {FORMAT_REPAIRS.get(asked)}
    is_as_asked = needed.isdisjoint(FORMAT_REPAIRS.values())
    if is_as_asked and asked is not EditFormat.DIFF:
        needed -= ONLY_IN_DIFFS
    return tuple(repair.value for repair in Repair if repair in needed)
