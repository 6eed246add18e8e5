"""From the names in a reply to paths in the starter."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from runner.edit_format import EditFormat
from runner.failures import Reason
from runner.patch.compare import lines_of
from runner.patch.edits import Budget, Edit, Rejected, quote
from runner.patch.encoding import stripped
from runner.patch.repairs import Repair
from runner.patch.safety import check_path, leaves_starter
from runner.tree import File, Tree, all_folders

_OUTPUT = re.compile(r"(?i)(?:expected|actual|want(?:ed)?|got|received)(?:[ _]output)?")
_REMARK = re.compile(r" \([^()]{1,40}\)$")
_STARTER_PREFIX = re.compile(r"^(?:/case/|\./)?starter/")


@dataclass(frozen=True)
class Located:
    """An edit, and its paths in the starter. They differ only for a rename or a copy."""

    edit: Edit
    source: str
    path: str

    @property
    def changed(self) -> tuple[str, ...]:
        return (self.source, self.path) if self.is_rename else (self.path,)

    @property
    def is_rename(self) -> bool:
        return self.source != self.path and not self.edit.copies


class Paths:
    def __init__(self, starter: Tree, budget: Budget) -> None:
        self.starter = starter
        self._budget = budget
        self._files = set(starter)
        self._folders = all_folders(starter)
        self._lines: dict[str, frozenset[str]] = {}
        self._path_by_names: dict[tuple[str | None, str | None], str | None] = {}

    def locate(self, edit: Edit) -> Located:
        old_name = edit.old_name or edit.new_name
        new_name = edit.new_name or edit.old_name
        if not old_name or not new_name:
            raise Rejected(Reason.MALFORMED_DIFF, edit.flaw or "a file header names no file")
        if edit.creates and edit.deletes:
            raise Rejected(Reason.MALFORMED_DIFF, f"the header of {quote(new_name)} both creates and deletes it")
        source = self._resolve(old_name, new_name, edit)
        path = self._resolve(new_name, old_name, edit)
        check_path(source, old_name)
        check_path(path, new_name)
        source, path = self._source_and_target(edit, source, path)
        written_name = old_name if edit.deletes else new_name
        as_written = _as_git_reads(written_name) if edit.format is EditFormat.DIFF else written_name
        if path != as_written:
            edit.repairs.add(Repair.PATH)
        self._files.add(path)
        return Located(edit, source, path)

    def _source_and_target(self, edit: Edit, old: str, new: str) -> tuple[str, str]:
        """A header may have two names and mean one file."""
        if edit.deletes:
            return old, old
        if edit.creates:
            return new, new
        only_old_exists = old in self._files and new not in self._files
        if edit.renames_or_copies or (edit.git and only_old_exists):
            return old, new
        # As in `diff -u calc.py calc.py.new`.
        new_is_working_copy = old in self._files and new.startswith(old)
        if only_old_exists or new_is_working_copy:
            return old, old
        return new, new

    def _resolve(self, name: str, other_name: str, edit: Edit) -> str:
        if edit.format is EditFormat.DIFF:
            candidates = self._candidates(name, other_name, edit)
        else:
            candidates = self._candidates_without_prefix(name, edit)
        likeliest = candidates[0]
        if edit.creates or leaves_starter(likeliest):
            return likeliest
        if not edit.renames_or_copies:
            candidates += _lenient_candidates(name, likeliest, edit)
        return next((path for path in candidates if path in self._files), likeliest)

    def _candidates(self, name: str, other_name: str, edit: Edit) -> list[str]:
        """The paths that a name may stand for. The first is the one to take for a new file."""
        name = name.removeprefix("./")
        top, slash, rest = name.partition("/")
        has_prefix = self._has_git_prefix(name, other_name) or self._names_two_trees(name, other_name, edit)
        path = rest if slash and has_prefix else name

        candidates = self._with_and_without_starter(path)
        if top == "a":
            candidates.append(rest)
        return candidates

    def _candidates_without_prefix(self, name: str, edit: Edit) -> list[str]:
        """Outside a diff, `a/` and `b/` are folders, unless the edit needs a file that only the bare name finds."""
        candidates = self._with_and_without_starter(name)
        top, _, rest = name.partition("/")
        has_empty_search = edit.replacement is not None and not edit.hunks[0].old
        may_be_new_file = edit.format is EditFormat.WHOLE or has_empty_search
        if top in ("a", "b") and top not in self._folders and not may_be_new_file:
            candidates.append(rest)
        return candidates

    def _with_and_without_starter(self, path: str) -> list[str]:
        candidates = [posixpath.normpath(_STARTER_PREFIX.sub("", path)), posixpath.normpath(path)]
        if "starter" in self._folders:
            candidates.reverse()
        return candidates

    def _has_git_prefix(self, name: str, other_name: str) -> bool:
        top, _, rest = name.partition("/")
        if top != "a":
            return top == "b"
        is_real_folder = name == other_name and "a" in self._folders and rest not in self._files
        return not is_real_folder

    def _names_two_trees(self, name: str, other_name: str, edit: Edit) -> bool:
        """As in `diff -ru old/calc.py new/calc.py`."""
        top, _, rest = name.partition("/")
        other_top, _, other_rest = other_name.removeprefix("./").partition("/")
        if edit.renames_or_copies or top in ("", ".."):
            return False
        differ_only_at_top = top != other_top and rest == other_rest
        return differ_only_at_top and self._folders.isdisjoint((top, other_top))

    def compares_outputs(self, edit: Edit) -> bool:
        """Whether it is a test's `--- expected`, `+++ actual`, quoted in the reply, and no change to a file."""
        names = [edit.old_name or "", edit.new_name or ""]
        is_plain_diff = edit.format is EditFormat.DIFF and not edit.git
        return is_plain_diff and all(_OUTPUT.fullmatch(name) and name not in self._files for name in names)

    def has_line(self, edit: Edit, text: str, *, as_indented: bool = False) -> bool:
        """Whether the file that an edit names has this line. Indentation is set aside, unless `as_indented`."""
        names = edit.old_name, edit.new_name
        if names not in self._path_by_names:
            self._path_by_names[names] = self._path_in_starter(edit)
        path = self._path_by_names[names]
        if path is None:
            return False
        line = text.rstrip() if as_indented else stripped(text)
        return line in self._lines_in(path)

    def file_of(self, edit: Edit) -> File | None:
        """The starter's file that an edit names."""
        path = self._path_in_starter(edit)
        return None if path is None else self.starter[path]

    def only_file_mostly_in(self, lines: Iterable[str]) -> str | None:
        """The file that has more than half of its lines among these. Of several, one that leads two to one."""
        given = {form for line in lines for form in (stripped(line), line.rstrip())} - {""}
        self._budget.spend(len(self.starter) * (4 + len(given) // 8))
        short_enough = (path for path, count in self._line_counts.items() if count < 2 * len(given))
        shared = {path: len(given & self._lines_in(path)) for path in short_enough}
        alike = Counter({path: count for path, count in shared.items() if 2 * count > self._line_counts[path]})
        match alike.most_common(2):
            case [(path, _)]:
                return path
            case [(path, most), (_, next_most)] if most >= 2 * next_most:
                return path
        return None

    @cached_property
    def _line_counts(self) -> dict[str, int]:
        """Not by `_lines_in`: to keep the lines of every file would take several times the starter's size."""
        texts = {path: file for path, file in self.starter.items() if not file.binary and not file.link}
        return {path: len(_distinct_lines(file)) for path, file in texts.items()}

    def _path_in_starter(self, edit: Edit) -> str | None:
        names = [name for name in (edit.new_name, edit.old_name) if name]
        if not names and len(self.starter) == 1:
            return next(iter(self.starter))
        for name in names:
            path = self._resolve(name, edit.old_name or name, edit)
            if path in self.starter:
                return path
        return None

    def guess(self, old_lines: list[str], prose: str, last: Edit | None) -> str | None:
        """A name for a hunk that has none: the file that the prose names, the last one, or the only one that fits."""
        self._budget.spend(20 + len(prose) // 4)
        wanted = {stripped(line) for line in old_lines} - {""}
        candidates = self._files_with(wanted, among=self._files_named_in(prose))
        if len(candidates) == 1:
            return f"b/{candidates[0]}"
        if last and last.new_name and all(self.has_line(last, line) for line in wanted):
            return last.new_name

        if len(self.starter) == 1:
            candidates = list(self.starter)
        elif wanted:
            candidates = self._files_with(wanted, among=self.starter)
        else:
            candidates = []
        if len(candidates) == 1:
            return f"b/{candidates[0]}"
        if last and not candidates:
            return last.new_name
        return None

    def _files_named_in(self, prose: str) -> list[str]:
        words = [word.rstrip(".").removeprefix("starter/") for word in re.findall(r"[\w./-]+", prose)]
        return [word for word in dict.fromkeys(words) if word in self.starter]

    def _files_with(self, wanted: set[str], *, among: Iterable[str]) -> list[str]:
        paths = [path for path in among if not self.starter[path].binary]
        self._budget.spend(4 * len(paths))
        # Looking for its longest ASCII piece first spares splitting every file into lines.
        needle = max(re.findall("[ -~]+", "\n".join(wanted)), key=len, default="").encode()
        return [path for path in paths if needle in self.starter[path].data and wanted <= self._lines_in(path)]

    def _lines_in(self, path: str) -> frozenset[str]:
        if path not in self._lines:
            self._lines[path] = _distinct_lines(self.starter[path])
        return self._lines[path]


def _distinct_lines(file: File) -> frozenset[str]:
    """Each both with and without its indentation."""
    lines = lines_of(file.data)
    return frozenset((*map(stripped, lines), *map(str.rstrip, lines)))


def _lenient_candidates(name: str, likeliest: str, edit: Edit) -> list[str]:
    """Readings of a name that count only if there is such a file."""
    without_remark = _REMARK.sub("", likeliest)
    with_forward_slashes = likeliest.replace("\\", "/")
    if edit.format is EditFormat.DIFF:
        with_forward_slashes = with_forward_slashes.removeprefix(name[:1] + "/")
    candidates = [name, without_remark, with_forward_slashes]
    # Any first folder may be a prefix, if there are old lines to show whether the file is the right one.
    quotes_file = bool(edit.hunks and edit.hunks[0].old) and edit.format is not EditFormat.WHOLE
    if quotes_file and not name.startswith(("a/", "b/")):
        candidates.append(_as_git_reads(name))
    return candidates


def _as_git_reads(name: str) -> str:
    return name.partition("/")[2] or name
