"""A case's own patches, with their paths made relative to starter/ from wherever the diff was taken.

This is for authors alone: a model's reply is never read in this way.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from runner.cases.folder import is_litter
from runner.patch.sections import Section, sections_of
from runner.text import with_lf_if_cr
from runner.tree import Tree, folders_of

_STARTER = "starter/"
_IN_A_WORKSPACE = re.compile(r"(?:^|/)(?:tasks|scars|retired)/.+/starter/$")
_ONLY_IN = re.compile(r"Only in (.+?)/?: (.+?)\r?")
_CASE_FOLDERS = ("starter/", "hidden/", "known-good/", "known-bad/")


@dataclass(frozen=True)
class OwnPatch:
    text: str
    outside: tuple[str, ...] = ()
    """Files outside the starter, whose changes were left out."""
    only_named: tuple[str, ...] = ()
    """Files that `diff -r` found on one side alone, and gave no text for."""


@dataclass(frozen=True)
class _Roots:
    """What stands before a starter's path in the old names and in the new ones."""

    old: str
    new: str


class OwnPatches:
    def __init__(self, name: str, starter: Tree, case_files: Collection[str]) -> None:
        """Reads one case's patches. `case_files` are all that the case's folder holds, by their paths from there."""
        self._name = name
        self._starter = starter
        self._case_files = case_files

    def read(self, text: str) -> OwnPatch:
        text = with_lf_if_cr(text)
        sections = sections_of(text)
        changes = [section for section in sections if section.old]
        roots = self._two_trees(changes) or self._one_tree(changes)
        if roots is None:
            return OwnPatch(text, only_named=_only_named(sections))

        lines, outside = [], []
        for section in sections:
            if paths := _paths_under(roots, section):
                lines += section.lines_with(*paths)
            elif self._is_outside(section, roots):
                outside.append(section.new)
            else:
                lines += section.lines
        ending = "\n" if text.endswith("\n") and lines[-1:] != [""] else ""
        return OwnPatch("\n".join(lines) + ending, tuple(outside), _only_named(sections))

    def _two_trees(self, changes: Sequence[Section]) -> _Roots | None:
        """The roots of a diff between the starter and a copy of it, such as `diff -ru starter fixed`."""
        for change in changes:
            if change.moves or change.old == change.new:
                continue
            readings = list(_shared_endings(change.old, change.new))
            for roots, _ in readings:
                if _is_starter(roots.old) or _is_starter(roots.new):
                    return roots
            for roots, path in readings:
                if path in self._starter and change.old not in self._starter:
                    return roots
        return None

    def _one_tree(self, changes: Sequence[Section]) -> _Roots | None:
        """The roots of a `git diff`, taken in any folder above the starter."""
        found = {root for change in changes if (root := self._root_of(change))}
        named = {root for root in found if self._is_named_for_case(root)}
        candidates = named or found
        if len(candidates) > 1:
            candidates = {root for root in candidates if self._fits(root, changes)}
        if len(candidates) == 1:
            root = candidates.pop()
            return _Roots(root, self._fixed_copy(root, changes) or root)
        # Under `git diff --no-index`, new files alone look like a new folder, unless the copy is still there.
        only_adds_copies = all(change.creates and change.new in self._case_files for change in changes)
        if not found and only_adds_copies and (copy := self._fixed_copy(_STARTER, changes)):
            return _Roots(_STARTER, copy)
        return None

    def _root_of(self, change: Section) -> str | None:
        if change.old in self._starter:
            return None
        roots = [f"{folder}/" for folder in folders_of(change.old) if _is_starter(f"{folder}/")]
        roots.sort(key=len)
        for root in roots:
            if not change.creates and change.old.removeprefix(root) in self._starter:
                return root
        for root in roots:
            is_a_cases = root == _STARTER or self._is_named_for_case(root) or _IN_A_WORKSPACE.search(root)
            if is_a_cases and not self._starter_has(root):
                return root
        return None

    def _fits(self, root: str, changes: Sequence[Section]) -> bool:
        under = [change for change in changes if change.old.startswith(root) and not change.creates]
        return bool(under) and all(change.old.removeprefix(root) in self._starter for change in under)

    def _fixed_copy(self, root: str, changes: Sequence[Section]) -> str | None:
        """The folder beside the starter that new and renamed files are in, if nothing was changed in place."""
        arrivals = [change for change in changes if not change.deletes]
        parent = root.removesuffix(_STARTER)
        if not all((change.creates or change.moves) and change.new.startswith(parent) for change in arrivals):
            return None
        folders = {"".join(change.new.removeprefix(parent).partition("/")[:2]) for change in arrivals}
        if len(folders) != 1:
            return None
        folder = folders.pop()
        is_copy = folder.endswith("/") and folder not in _CASE_FOLDERS and not self._starter_has(folder)
        return parent + folder if is_copy else None

    def _is_outside(self, section: Section, roots: _Roots) -> bool:
        """Whether a section is about a file outside the starter. One moved in or out stays, to be refused by name."""
        if not section.old or section.old.startswith(roots.old) or section.new.startswith(roots.new):
            return False
        # A patch written by hand may say `starter/` for one file and not for the next.
        if roots.old == _STARTER:
            return section.new in self._case_files or section.new.startswith(_CASE_FOLDERS)
        return True

    def _is_named_for_case(self, root: str) -> bool:
        return f"/{root}".endswith(f"/{self._name}/{_STARTER}")

    def _starter_has(self, folder: str) -> bool:
        return any(path.startswith(folder) for path in self._starter)


def _is_starter(root: str) -> bool:
    return f"/{root}".endswith(f"/{_STARTER}")


def _shared_endings(old: str, new: str) -> Iterator[tuple[_Roots, str]]:
    """Each way to read two names as one path under two folders, the longest path first."""
    parts = old.split("/")
    for at in range(1, len(parts)):
        path = "/".join(parts[at:])
        if f"/{new}".endswith(f"/{path}"):
            yield _Roots(old.removesuffix(path), new.removesuffix(path)), path


def _paths_under(roots: _Roots, section: Section) -> tuple[str, str] | None:
    if not section.old:
        return None
    old = section.old.removeprefix(roots.old) if section.old.startswith(roots.old) else None
    new = section.new.removeprefix(roots.new) if section.new.startswith(roots.new) else None
    if section.moves:
        return (old, new) if old and new else None
    path = (new or old) if section.creates else (old or new)
    return (path, path) if path else None


def _only_named(sections: Sequence[Section]) -> tuple[str, ...]:
    matches = (_ONLY_IN.fullmatch(line) for section in sections for line in section.body)
    return tuple(f"{match[1]}/{match[2]}" for match in matches if match and not is_litter(match[2]))
