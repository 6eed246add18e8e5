"""From the names in a diff to paths in the starter, and the rules that keep a patch inside it."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from runner.failures import Reason
from runner.patch.compare import bytes_of, lines_of
from runner.patch.edits import Budget, Edit, Rejected, quote
from runner.patch.repairs import Repair
from runner.tree import Tree, folders_of

_NAME_BYTES = 255
_PATH_BYTES = 1000
_MOST_LINKS_FOLLOWED = 40
_GIT_FOLDER = re.compile(r"(?:^|[/\\])(?:\.git|git~1)[. ]*(?:$|[/\\:])", re.IGNORECASE)
_LEAVES = re.compile(r"/|\\|~/|[A-Za-z]:[/\\]|\.\.(?:$|[/\\])")
_OUTPUT = re.compile(r"(?i)(?:expected|actual|want(?:ed)?|got|received)(?:[ _]output)?")
_REMARK = re.compile(r" \([^()]{1,40}\)$")


@dataclass(frozen=True)
class Located:
    """An edit, and its paths in the starter. They differ only for a rename or a copy."""

    edit: Edit
    source: str
    path: str

    @property
    def changed(self) -> tuple[str, ...]:
        return (self.path,) if self.edit.copies or self.source == self.path else (self.source, self.path)


class Paths:
    def __init__(self, starter: Tree, budget: Budget) -> None:
        self._starter = starter
        self._budget = budget
        self._files = set(starter)
        self._folders = {folder for path in starter for folder in folders_of(path)}
        self._lines: dict[str, frozenset[str]] = {}
        self._found: dict[tuple[str | None, str | None], str | None] = {}

    def locate(self, edit: Edit) -> Located:
        old_name, new_name = edit.old_name or edit.new_name, edit.new_name or edit.old_name
        if not old_name or not new_name:
            raise Rejected(Reason.MALFORMED_DIFF, edit.flaw or "a file header names no file")
        if edit.creates and edit.deletes:
            raise Rejected(Reason.MALFORMED_DIFF, f"the header of {quote(new_name)} both creates and deletes it")
        source, path = self._resolve(old_name, new_name, edit), self._resolve(new_name, old_name, edit)
        _check(source, old_name)
        _check(path, new_name)
        moves = edit.renames or edit.copies or (edit.git and source in self._files and path not in self._files)
        if edit.deletes or edit.creates or not moves:
            # As in `diff -u calc.py.orig calc.py`: the file meant is the one that is there.
            keep_old = source in self._files and (path not in self._files or path.startswith(source))
            source = path = source if edit.deletes or (keep_old and not edit.creates) else path
        if path != _as_git_reads(old_name if edit.deletes else new_name):
            edit.repairs.add(Repair.PATH)
        self._files.add(path)
        return Located(edit, source, path)

    def _resolve(self, name: str, other: str, edit: Edit) -> str:
        readings = list(self._readings(name, other, edit))
        if edit.creates or _LEAVES.match(readings[0]):
            return readings[0]
        lenient = [name, _REMARK.sub("", readings[0]), readings[0].replace("\\", "/").removeprefix(name[:1] + "/")]
        if any(hunk.old for hunk in edit.hunks[:1]) and name[:2] not in ("a/", "b/"):
            lenient.append(_as_git_reads(name))
        if edit.renames or edit.copies:
            lenient = []
        return next((path for path in (*readings, *lenient) if path in self._files), readings[0])

    def _readings(self, name: str, other: str, edit: Edit) -> Iterator[str]:
        """The paths that a name may stand for. The first is the one to take for a new file."""
        name = name.removeprefix("./")
        top, slash, rest = name.partition("/")
        other_top, _, other_rest = other.removeprefix("./").partition("/")
        two_trees = top != other_top and rest == other_rest and top not in ("", "..") and top not in self._folders
        two_trees &= other_top not in self._folders and not (edit.renames or edit.copies)
        prefixed = top == "b" or (top == "a" and (name != other or rest in self._files or top not in self._folders))
        path = rest if slash and (prefixed or two_trees) else name
        inner = posixpath.normpath(re.sub(r"^(?:/case/|\./)?starter/", "", path))
        path = posixpath.normpath(path)
        yield from (path, inner) if "starter" in self._folders else (inner, path)
        if top == "a":
            yield rest

    def compares_outputs(self, edit: Edit) -> bool:
        """Whether it is a test's `--- expected`, `+++ actual`, quoted in the reply, and no change to a file."""
        names = [edit.old_name or "", edit.new_name or ""]
        return not edit.git and all(_OUTPUT.fullmatch(name) and name not in self._files for name in names)

    def has_line(self, edit: Edit, text: str, *, as_indented: bool = False) -> bool:
        """Whether the file that an edit names has this line. Indentation is set aside, unless `as_indented`."""
        names = edit.old_name, edit.new_name
        if names not in self._found:
            paths = (self._resolve(name, names[0] or name, edit) for name in reversed(names) if name)
            only = next(iter(self._starter)) if len(self._starter) == 1 and not any(names) else None
            self._found[names] = next((path for path in paths if path in self._starter), only)
        path = self._found[names]
        return path is not None and (text.rstrip() if as_indented else _bare(text)) in self._lines_in(path)

    def guess(self, old_lines: list[str], words: str, last: Edit | None) -> str | None:
        """A name for a hunk that has none: the file that the prose names, the last one, or the only one that fits."""
        self._budget.spend(20 + len(words) // 4)
        wanted = set(map(_bare, old_lines)) - {""}
        words_used = (word.rstrip(".").removeprefix("starter/") for word in re.findall(r"[\w./-]+", words))
        named = [word for word in dict.fromkeys(words_used) if word in self._starter]
        fitting = self._fitting(named, wanted)
        if len(fitting) == 1:
            return f"b/{fitting[0]}"
        if last and last.new_name and (not wanted or all(self.has_line(last, line) for line in wanted)):
            return last.new_name
        fitting = (
            list(self._starter) if len(self._starter) == 1 else self._fitting(self._starter, wanted) if wanted else []
        )
        if len(fitting) == 1:
            return f"b/{fitting[0]}"
        return last.new_name if last and not fitting else None

    def _fitting(self, paths: Iterable[str], wanted: set[str]) -> list[str]:
        paths = [path for path in paths if not self._starter[path].binary]
        self._budget.spend(4 * len(paths))
        return [path for path in paths if wanted <= self._lines_in(path)]

    def _lines_in(self, path: str) -> frozenset[str]:
        if path not in self._lines:
            lines = lines_of(self._starter[path].data)
            self._lines[path] = frozenset((*map(_bare, lines), *map(str.rstrip, lines)))
        return self._lines[path]


def _bare(line: str) -> str:
    return line.strip(" \t\r\n\ufeff")


def _as_git_reads(name: str) -> str:
    return name.partition("/")[2] or name


def _check(path: str, name: str) -> None:
    encoded = bytes_of(path)
    if _LEAVES.match(path):
        why = "leaves the starter"
    elif _GIT_FOLDER.search(path):
        why = "is inside .git"
    elif "\0" in path or path == ".":
        why = "is not a file's name"
    elif len(encoded) > _PATH_BYTES or max(map(len, encoded.split(b"/"))) > _NAME_BYTES:
        why = f"is too long (at most {_NAME_BYTES} bytes a name, and {_PATH_BYTES:,} in all)"
    else:
        return
    raise Rejected(Reason.UNSAFE_PATH, f"the path {quote(name)} {why}")


def check_way_to(path: str, tree: Tree) -> None:
    """No folder on the way to a file may be a link or a file."""
    for folder in folders_of(path):
        if folder in tree and tree[folder].link:
            raise Rejected(Reason.UNSAFE_PATH, f"the path {quote(path)} goes through the link {quote(folder)}")
        if folder in tree:
            raise Rejected(
                Reason.DOES_NOT_APPLY, f"{quote(folder)} cannot be both a file and the folder of {quote(path)}"
            )


def check_tree(starter: Tree, tree: Tree, budget: Budget) -> None:
    """The patched tree can be written out, and no link that the patch made or redirected leads out of it."""
    for path, file in tree.items():
        check_way_to(path, tree)
        if not file.link:
            continue
        same = starter.get(path) == file
        if not same and (not file.data or b"\0" in file.data or len(file.data) > _PATH_BYTES):
            raise Rejected(Reason.UNSAFE_PATH, f"the link {quote(path)} has no usable target")
        if _leads_out(path, tree, budget) and not (same and _leads_out(path, starter, budget)):
            raise Rejected(Reason.UNSAFE_PATH, f"the link {quote(path)} leads out of the starter, or round in a circle")


def _leads_out(path: str, tree: Tree, budget: Budget) -> bool:
    """Follow a link as the kernel would: `..` after a link goes up from where the link led."""
    here, ahead, followed = "", path.split("/")[::-1], 0
    while ahead:
        budget.spend(2)
        name = ahead.pop()
        if name == "..":
            if not here:
                return True
            here = posixpath.dirname(here)
        elif name not in ("", "."):
            there = posixpath.join(here, name)
            if there in tree and tree[there].link:
                followed += 1
                if tree[there].data.startswith(b"/") or followed > _MOST_LINKS_FOLLOWED:
                    return True
                ahead += tree[there].data.decode(errors="surrogateescape").split("/")[::-1]
            else:
                here = there
    return False
