"""Which files one reply is shown: those to fix, among others that look as likely."""

import posixpath
from collections.abc import Collection

from runner import limits
from runner.authoring.draft import Draft
from runner.authoring.fix import Fix
from runner.authoring.roles import FileRole, role_of

_ROOM = 44 * limits.KIB
"""For further files. With the task and the other files' names, a prompt has under 60 KB beside the files to fix."""
_AROUND_A_FILE = 16
_MOST_OTHERS = 20


def files_to_show(draft: Draft, fix: Fix, included: Collection[str]) -> tuple[str, ...] | None:
    """Chooses the files, or None for all. Tests are not shown: a few of them would point at the fault."""
    sizes = {path: len(file.data) for path, file in draft.starter.items() if not file.binary and not file.link}
    chosen = {*fix.source, *included} & sizes.keys()
    endings = {posixpath.splitext(path)[1] for path in fix.source}
    folders = {posixpath.dirname(path) for path in fix.source}
    largest = max([1, *(sizes.get(path, 0) for path in fix.source)])

    def unlikeness(path: str) -> tuple[bool, int, str]:
        return posixpath.dirname(path) not in folders, abs(sizes[path] - largest), path

    room = _ROOM
    alike = (path for path in sizes.keys() - chosen if posixpath.splitext(path)[1] in endings)
    for path in sorted((path for path in alike if role_of(path) is FileRole.SOURCE), key=unlikeness):
        size = sizes[path] + len(path) + _AROUND_A_FILE
        if size <= room and len(chosen) < len(fix.source) + _MOST_OTHERS + len(included):
            chosen.add(path)
            room -= size
    return None if chosen == sizes.keys() else tuple(sorted(chosen))
