"""The rules that keep a patch inside the starter."""

import posixpath
import re
from collections.abc import Iterator

from runner.failures import Reason
from runner.patch.edits import Budget, Rejected, quote
from runner.text import bytes_of, text_of
from runner.tree import File, Tree, all_folders, folders_of

_NAME_BYTES = 255
_PATH_BYTES = 1000
_MOST_LINKS_FOLLOWED = 40
_GIT_FOLDER = re.compile(r"(?:^|[/\\])(?:\.git|git~1)[. ]*(?:$|[/\\:])", re.IGNORECASE)
_LEAVES = re.compile(r"/|\\|~/|[A-Za-z]:[/\\]|\.\.(?:$|[/\\])")


def leaves_starter(path: str) -> bool:
    return _LEAVES.match(path) is not None


def check_path(path: str, name: str) -> None:
    """`name` is how the reply wrote it."""
    encoded = bytes_of(path)
    if leaves_starter(path):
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
    if not all_folders(tree).isdisjoint(tree):
        for path in tree:
            check_way_to(path, tree)
    for path in unsafe_links(starter, tree, budget):
        why = "leads out of the starter, or round in a circle" if _is_usable(tree[path]) else "has no usable target"
        raise Rejected(Reason.UNSAFE_PATH, f"the link {quote(path)} {why}")


def unsafe_links(starter: Tree, tree: Tree, budget: Budget) -> Iterator[str]:
    """Those that a patch made or redirected, and that lead out or nowhere."""
    for path, file in tree.items():
        if not file.link:
            continue
        if starter.get(path) != file:
            is_safe = _is_usable(file) and not _leads_out(path, tree, budget)
        else:
            is_safe = not _leads_out(path, tree, budget) or _leads_out(path, starter, budget)
        if not is_safe:
            yield path


def _is_usable(link: File) -> bool:
    return 0 < len(link.data) <= _PATH_BYTES and b"\0" not in link.data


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
                ahead += text_of(tree[there].data).split("/")[::-1]
            else:
                here = there
    return False
