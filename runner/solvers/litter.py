"""What tools leave in a tree as they work, and is no part of a patch."""

import posixpath
import re
from collections.abc import Collection

from runner.cases.folder import is_litter
from runner.globs import is_glob, path_matches
from runner.text import decode
from runner.tree import Tree, all_folders, folders_of

_MADE_BY_TOOLS = re.compile(r"node_modules|\.hypothesis|\.gradle|\.coverage(\..*)?|.*\.egg-info|\.aider.*|nohup\.out")
_VENV_TAG, _CACHE_TAG = "pyvenv.cfg", "CACHEDIR.TAG"
_PART_OF_A_VENV = re.compile(r"pyvenv\.cfg|lib64|(?:lib|include)/python.*|bin/(?:[Aa]ctivate|python|pip)[\w.]*")
_COMPILED = (b"\x7fELF", b"\xca\xfe\xba\xbe", b"!<arch>\n")


class Litter:
    def __init__(self, starter: Tree, new_paths: Collection[str]) -> None:
        tags = [posixpath.split(path) for path in new_paths if posixpath.basename(path) in (_VENV_TAG, _CACHE_TAG)]
        projects_own = {"", *all_folders(starter)}
        self._caches = {folder for folder, _ in tags if folder not in projects_own}
        self._venvs_among_code = {folder for folder, tag in tags if folder in projects_own and tag == _VENV_TAG}
        # The starter's own, so that an agent cannot hide a file by ignoring it.
        self._ignored = {
            posixpath.dirname(path): tuple(filter(is_glob, decode(file.data, "replace").splitlines()))
            for path, file in starter.items()
            if posixpath.basename(path) == ".gitignore"
        }

    def has(self, path: str) -> bool:
        """Whether a new file belongs to a tool, a cache such as Cargo's target/, or a virtual environment."""
        if any(is_litter(name) or _MADE_BY_TOOLS.fullmatch(name) for name in path.split("/")):
            return True
        places = _from_each_folder(path)
        if not self._caches.isdisjoint(places):
            return True
        return any(_PART_OF_A_VENV.fullmatch(places[folder]) for folder in self._venvs_among_code & places.keys())

    def is_ignored_by_git(self, path: str) -> bool:
        places = _from_each_folder(path)
        return any(path_matches(places[folder], self._ignored[folder]) for folder in self._ignored.keys() & places)


def is_compiled(start: bytes) -> bool:
    """Whether a file's first bytes are compiled code. Left beside the source, a program could pass for built."""
    return start.startswith(_COMPILED)


def _from_each_folder(path: str) -> dict[str, str]:
    return {"": path, **{folder: path[len(folder) + 1 :] for folder in folders_of(path)}}
