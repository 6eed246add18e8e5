"""The normalised diff. It is made from two trees and nothing else, so equal trees give equal diffs."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from unidiff.patch import Hunk, Line, PatchSet

from runner.patch.compare import LineChange, changes_between, lines_of
from runner.text import bytes_of
from runner.tree import File, Tree, differing, overlay

_NOTHING = File(b"")
_CONTEXT = 3
_MOST_RENAME_CANDIDATES = 20
_LEAST_SIMILARITY = 0.5
_NEEDS_QUOTES = re.compile('[\x00-\x20"\\\\\x7f-\xa0\u2028\u2029\ud800-\udfff]')


@dataclass(frozen=True)
class _FileChange:
    """One file before and after. A file that is not there has no path."""

    old_path: str | None
    new_path: str | None
    old: File = _NOTHING
    new: File = _NOTHING

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""

    @cached_property
    def old_lines(self) -> list[str]:
        return lines_of(self.old.data)

    @cached_property
    def new_lines(self) -> list[str]:
        return lines_of(self.new.data)

    @cached_property
    def changes(self) -> list[LineChange]:
        return [] if self.old.data == self.new.data else changes_between(self.old_lines, self.new_lines)


def diff_trees(old: Tree, new: Tree) -> str:
    """The diff that `git apply` or `patch -p1` turns `old` into `new` with."""
    return measured_diff(old, new)[0]


def measured_diff(old: Tree, new: Tree) -> tuple[str, int]:
    """The diff, and how many lines it adds and removes."""
    parts: list[str] = []
    size = 0
    for file in _file_changes(old, new):
        parts += _header(file)
        parts += (str(_hunk(file, group)) for group in _groups(file.changes))
        size += sum(change.size for change in file.changes)
    return "".join(parts), size


def diff_objects(diff: str) -> PatchSet:
    """A normalised diff as files, hunks and numbered lines."""
    return PatchSet(lines_of(bytes_of(diff)))


def without_each_hunk(old: Tree, new: Tree) -> Iterator[tuple[str, Tree]]:
    """`new` with one change undone at a time, and where that change is, such as `calc.py:12`.

    A change is a run of adjoining lines. A new file, a deleted one, a rename and a change of mode are one each.
    """
    for file in _file_changes(old, new):
        if file.old_path != file.new_path:
            yield file.path, _with_path_undone(file, new)
        if file.old_path is None or file.new_path is None:
            continue
        if file.old.executable != file.new.executable:
            yield f"{file.path} (mode)", {**new, file.path: File(file.new.data, file.old.executable)}
        for start, end, new_start, new_end in file.changes:
            lines = [*file.new_lines[:new_start], *file.old_lines[start:end], *file.new_lines[new_end:]]
            undone = replace(file.new, data=bytes_of("".join(lines)))
            yield f"{file.path}:{new_start + 1}", {**new, file.path: undone}


def _with_path_undone(file: _FileChange, new: Tree) -> Tree:
    """A new file goes, a deleted one comes back, and a renamed one gets its old name with its new content."""
    tree = {path: kept for path, kept in new.items() if path != file.new_path}
    if file.old_path is None:
        return tree
    restored = file.old if file.new_path is None else file.new
    return overlay(tree, {file.old_path: restored})


def _file_changes(old: Tree, new: Tree) -> Iterator[_FileChange]:
    paths = sorted(differing(old, new))
    written = [path for path in paths if path in new]
    gone = {path: old[path] for path in paths if path not in new}
    sources = _renames(gone, {path: new[path] for path in written if path not in old})
    # Deletions go first, so that a file makes way for a folder of its name.
    for path in sorted(gone.keys() - sources.values()):
        yield _FileChange(path, None, old[path])
    for path in written:
        source = sources.get(path, path)
        if source not in old:
            yield _FileChange(None, path, new=new[path])
        elif old[source].link or new[path].link:
            yield _FileChange(source, None, old[source])
            yield _FileChange(None, path, new=new[path])
        else:
            yield _FileChange(source, path, old[source], new[path])


def _renames(gone: Tree, added: Tree) -> dict[str, str]:
    """New paths to the old paths that they came from: equal files first, then those that share half their lines."""
    gone = {path: file for path, file in gone.items() if not file.link}
    added = {path: file for path, file in added.items() if not file.link}
    sources = _exact_renames(gone, added)
    used = set(sources.values())
    still_gone = {path: file for path, file in gone.items() if path not in used}
    still_added = {path: file for path, file in added.items() if path not in sources}
    if 0 < min(len(still_gone), len(still_added)) <= _MOST_RENAME_CANDIDATES:
        sources |= _similar_renames(still_gone, still_added)
    return sources


def _exact_renames(gone: Tree, added: Tree) -> dict[str, str]:
    by_data: dict[bytes, deque[str]] = defaultdict(deque)
    for path, file in gone.items():
        by_data[file.data].append(path)
    sources = {}
    for path, file in added.items():
        if by_data[file.data]:
            sources[path] = by_data[file.data].popleft()
    return sources


def _similar_renames(gone: Tree, added: Tree) -> dict[str, str]:
    old_lines = {path: Counter(lines_of(file.data)) for path, file in gone.items()}
    new_lines = {path: Counter(lines_of(file.data)) for path, file in added.items()}
    lengths = {path: lines.total() for path, lines in (old_lines | new_lines).items()}
    candidates = []
    for source, path in product(gone, added):
        shorter, longer = sorted((lengths[source], lengths[path]))
        if shorter < longer * _LEAST_SIMILARITY:
            continue
        similarity = (old_lines[source] & new_lines[path]).total() / longer
        if similarity >= _LEAST_SIMILARITY:
            candidates.append((-similarity, source, path))

    sources: dict[str, str] = {}
    for _, source, path in sorted(candidates):
        if path not in sources and source not in sources.values():
            sources[path] = source
    return sources


def _header(file: _FileChange) -> Iterator[str]:
    source = file.old_path or file.path
    old_name, new_name = quoted_name(f"a/{source}"), quoted_name(f"b/{file.path}")
    yield f"diff --git {old_name} {new_name}\n"
    # Without the `index` lines, which name the empty blob, GNU patch neither makes nor deletes an empty file.
    if file.old_path is None:
        yield f"new file mode {_mode(file.new)}\n"
        if not file.new.data:
            yield "index 0000000..e69de29\n"
    elif file.new_path is None:
        yield f"deleted file mode {_mode(file.old)}\n"
        if not file.old.data:
            yield "index e69de29..0000000\n"
    elif file.old.executable != file.new.executable:
        yield f"old mode {_mode(file.old)}\nnew mode {_mode(file.new)}\n"
    if source != file.path:
        yield f"rename from {quoted_name(source)}\nrename to {quoted_name(file.path)}\n"
    if file.changes:
        yield f"--- {old_name}\n" if file.old_path else "--- /dev/null\n"
        yield f"+++ {new_name}\n" if file.new_path else "+++ /dev/null\n"


def _mode(file: File) -> str:
    if file.link:
        return "120000"
    return "100755" if file.executable else "100644"


def quoted_name(name: str) -> str:
    """Git's quoting, and for spaces too: GNU patch cannot split a `diff --git` line that has bare ones."""
    if not _NEEDS_QUOTES.search(name):
        return name
    plain = set(range(32, 127)) - set(b'"\\')
    escaped = "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in bytes_of(name))
    # Parsers, unidiff among them, take ` b/` for the start of the second name even inside quotes.
    return '"' + re.sub(r" (?=\w/)", r"\\040", escaped) + '"'


def _groups(changes: list[LineChange]) -> list[list[LineChange]]:
    groups: list[list[LineChange]] = []
    for change in changes:
        if groups and change.start - groups[-1][-1].end <= 2 * _CONTEXT:
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups


def _line_number(start: int, count: int) -> int:
    """A header states its range's first line, or for an empty range the line before."""
    return start + 1 if count else start


def _hunk(file: _FileChange, changes: list[LineChange]) -> Hunk:
    old, new = file.old_lines, file.new_lines
    first, last = changes[0], changes[-1]
    context_before = min(_CONTEXT, first.start)
    context_after = min(_CONTEXT, len(old) - last.end)
    start = first.start - context_before
    new_start = first.new_start - context_before
    count = last.end + context_after - start
    new_count = last.new_end + context_after - new_start
    hunk = Hunk(_line_number(start, count), count, _line_number(new_start, new_count), new_count)

    def add(mark: str, lines: list[str]) -> None:
        hunk.extend(Line(line, mark) for line in lines)
        if lines and not lines[-1].endswith("\n"):
            hunk[-1].value += "\n"
            hunk.append(Line(" No newline at end of file\n", "\\"))

    for change in changes:
        add(" ", old[start : change.start])
        add("-", old[change.start : change.end])
        add("+", new[change.new_start : change.new_end])
        start = change.end
    add(" ", old[start : start + context_after])
    return hunk
