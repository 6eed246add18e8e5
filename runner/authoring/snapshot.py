"""A commit's files, read only as they are asked for."""

import copy
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from runner.authoring.git import Repository, TreeEntry
from runner.cases.folder import is_litter
from runner.globs import is_glob, path_matches
from runner.text import decode
from runner.tree import File, digest, folders_of

SUBMODULE = "160000"
_LINK = "120000"
_ATTRIBUTES = ".gitattributes"


class Snapshot(Mapping[str, File]):
    """Holds the files that could be part of a case, and that the clone has."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self.repository = repository
        entries = {path: entry for path, entry in repository.entries(commit).items() if _is_plain(path)}
        # A crafted tree may hold one name twice, as a link and as a folder.
        folders = {folder for path in entries for folder in folders_of(path)}
        self.submodules = sorted(path for path, entry in entries.items() if entry.mode == SUBMODULE)
        blobs = {path: entry for path, entry in entries.items() if entry.mode != SUBMODULE and path not in folders}
        self._sizes = repository.sizes([entry.id for entry in blobs.values()])
        self.entries = {path: entry for path, entry in blobs.items() if entry.id in self._sizes}
        self.absent = sorted(blobs.keys() - self.entries.keys())
        self._read: dict[str, File] = {}
        self._below: dict[str, list[str]] = {}

    def with_changes(self, changes: Mapping[str, File | None]) -> "Snapshot":
        """A tree that no commit had: this one with these files in place of its own. None deletes one."""
        written = {path: file for path, file in changes.items() if file and _is_plain(path)}
        entries = {path: TreeEntry(_LINK if file.link else "", digest({path: file})) for path, file in written.items()}
        other = copy.copy(self)
        other.entries = {path: entry for path, entry in self.entries.items() if path not in changes} | entries
        other._sizes = self._sizes | {entries[path].id: len(file.data) for path, file in written.items()}
        other._read = {path: file for path, file in self._read.items() if path not in changes} | written
        other._below = {}
        return other

    def __getitem__(self, path: str) -> File:
        if path not in self._read:
            entry = self.entries[path]
            data = self.repository.blob(entry.id) or b""
            file = File(data, executable=entry.mode == "100755", link=entry.mode == _LINK)
            if not file.link and not file.binary and self._is_checked_out_with_crlf(path):
                file = replace(file, data=re.sub(rb"\r?\n", b"\r\n", data))
            self._read[path] = file
        return self._read[path]

    def _is_checked_out_with_crlf(self, path: str) -> bool:
        """Git stores text with LF, whatever `eol` says. A later line or a deeper file overrules the others."""
        if posixpath.basename(path) == _ATTRIBUTES:
            return False
        is_text, is_crlf = True, False
        for folder in ("", *folders_of(path)):
            inside = path.removeprefix(folder).lstrip("/")
            for glob, *attributes in filter(
                None, map(str.split, self.text(posixpath.join(folder, _ATTRIBUTES)).split("\n"))
            ):
                if glob.startswith(("#", "!")) or not is_glob(glob) or not path_matches(inside, (glob,)):
                    continue
                for attribute in attributes:
                    name = attribute.lstrip("-!").partition("=")[0]
                    if name == "eol":
                        is_crlf = attribute == "eol=crlf"
                    elif name in ("text", "binary"):
                        is_text = attribute not in ("-text", "binary")
        return is_text and is_crlf

    def __contains__(self, path: object) -> bool:
        return path in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def text(self, path: str) -> str:
        """Empty for a file that is not there."""
        return decode(self[path].data, "replace") if path in self else ""

    def is_link(self, path: str) -> bool:
        return path in self and self.entries[path].mode == _LINK

    def size(self, paths: Iterable[str]) -> int:
        return sum(self._sizes[self.entries[path].id] for path in paths if path in self)

    def under(self, folder: str) -> list[str]:
        """Every file below a folder, by its whole path. The top folder is the empty text."""
        if not self._below:
            for path in self.entries:
                for above in ("", *folders_of(path)):
                    self._below.setdefault(above, []).append(path)
        return self._below.get(folder, [])

    def only(self, paths: Iterable[str]) -> dict[str, File]:
        return {path: self[path] for path in sorted(paths) if path in self}


def _is_plain(path: str) -> bool:
    """Git itself never writes `..` or `.git` into a tree, but it does read them."""
    return not any(part.lower() in ("", ".", "..", ".git") or is_litter(part) for part in path.split("/"))
