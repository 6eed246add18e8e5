"""Applies a reply's edits to a tree: all of them, or none."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence

from runner import limits
from runner.errors import did_you_mean
from runner.failures import Reason
from runner.patch.edits import Budget, Rejected
from runner.patch.history import History
from runner.patch.paths import Located
from runner.patch.repairs import Repair
from runner.patch.safety import check_way_to
from runner.text import one_line
from runner.tree import File, Tree


def apply_edits(edits: Sequence[Located], tree: Tree, repairs: set[Repair], budget: Budget) -> dict[str, File | None]:
    """What becomes of each path that the edits change. None is a file that is gone."""
    histories = _Histories(edits, tree, budget)
    for sections in _grouped(edits):
        histories.add(sections)
    changed = {}
    for path, history in histories.by_path.items():
        try:
            changed[path] = history.result(repairs)
        except Rejected as error:
            if path not in tree:
                check_way_to(path, tree)
            raise _about(path, error, tree) from None
    return changed


def _grouped(edits: Sequence[Located]) -> Iterable[list[Located]]:
    """The edits in groups that stand or fall together.

    Where several blocks edit a file, each block's sections for it are a group. Any other edit is one by itself.
    """
    blocks: dict[str, set[int]] = defaultdict(set)
    more_than_hunks: set[str] = set()
    for each in edits:
        edit = each.edit
        blocks[each.path].add(edit.block)
        changes_paths = each.source != each.path or edit.creates or edit.deletes
        if changes_paths or edit.binary or edit.mode or edit.flaw or edit.replacement:
            more_than_hunks |= {each.source, each.path}
    groups: dict[object, list[Located]] = defaultdict(list)
    for at, each in enumerate(edits):
        together = len(blocks[each.path]) > 1 and each.path not in more_than_hunks
        groups[(each.path, each.edit.block) if together else at].append(each)
    return groups.values()


def _about(path: str, error: Rejected, tree: Tree) -> Rejected:
    detail = f"{one_line(path)}: {error.detail}"
    if error.detail == "there is no such file" and (hint := one_line(_similar_path_hint(path, tree))):
        detail += f" {hint}"
    return Rejected(error.reason, detail)


def _similar_path_hint(path: str, tree: Tree) -> str:
    namesakes = [other for other in tree if other != path and posixpath.basename(other) == posixpath.basename(path)]
    if namesakes:
        likeliest = next((other for other in namesakes if other.endswith(f"/{path}")), namesakes[0])
        return f' (did you mean "{likeliest}"?)'
    return did_you_mean(path[:100], sorted(tree.keys() - {path})[:200])


class _Histories:
    def __init__(self, edits: Sequence[Located], tree: Tree, budget: Budget) -> None:
        self.by_path: dict[str, History] = {}
        self._tree = tree
        self._budget = budget
        self._to_rename = {each.source for each in edits if each.is_rename}
        self._to_delete = {each.path for each in edits if each.edit.deletes}
        self._renamed: set[str] = set()
        self._arrived: dict[str, int] = {}
        """Paths that got a file from elsewhere, and in which block."""
        self._copied = 0

    def add(self, sections: list[Located]) -> None:
        located = sections[0]
        path, edit = located.path, located.edit
        was_taken_over = path in self._tree and self._arrived.get(path) == edit.block
        if located.source != path:
            self._move(located)
        elif edit.creates and path in self._tree and path in self._to_rename:
            self.by_path[path] = History(None, self._budget)
            self._arrived[path] = edit.block
        elif edit.deletes and path in self._to_delete and was_taken_over:
            # What it deletes is the file that a rename has already taken the place of.
            self._to_delete.remove(path)
            return
        elif path not in self.by_path:
            self.by_path[path] = self._original(path)
        self._renamed.discard(path)
        self.by_path[path].add([each.edit for each in sections])

    def _original(self, path: str) -> History:
        file = self._tree.get(path)
        if file:
            self._budget.allow(file.data.count(b"\n"))
        return History(file, self._budget)

    def _move(self, located: Located) -> None:
        """Rename or copy a file. In one diff each starts from the file as it was, so that two files can swap names."""
        source, path, edit = located.source, located.path, located.edit
        self._check_move(source, path)
        was_taken_over = source in self._tree and self._arrived.get(source) == edit.block
        if edit.copies or was_taken_over or source in self._renamed:
            history = self._duplicate(source)
        elif source in self.by_path:
            history = self.by_path[source]
        else:
            history = History(self._tree[source], self._budget)
        if not edit.copies and not was_taken_over:
            self.by_path[source] = History(None, self._budget)
            self._renamed.add(source)
        self.by_path[path] = history
        self._arrived[path] = edit.block

    def _check_move(self, source: str, path: str) -> None:
        if source not in self._tree and source not in self.by_path:
            check_way_to(source, self._tree)
            raise _about(source, Rejected(Reason.DOES_NOT_APPLY, "there is no such file"), self._tree)
        if path in self._tree and path not in self._to_rename and path not in self._to_delete:
            raise _about(path, Rejected(Reason.DOES_NOT_APPLY, "a file is moved here, but one is there already"), {})

    def _duplicate(self, source: str) -> History:
        """A new history for a file as the starter has it, or else as the reply has made it so far."""
        file = self._tree[source] if source in self._tree else self.by_path[source].result(set())
        if file:
            self._copied += len(file.data)
        if self._copied > limits.REPLY_BYTES:
            raise Rejected(Reason.TOO_LARGE, f"the diff copies more than {limits.size(limits.REPLY_BYTES)} of files")
        return History(file, self._budget)
