"""What reading a reply gives: a patch, or the reason why there is none."""

from dataclasses import dataclass

from runner.failures import Reason
from runner.tree import Tree


@dataclass(frozen=True)
class Patch:
    tree: Tree
    """The starter with the changes applied, except those that were dropped."""
    diff: str
    """From the starter to `tree`, as `git apply` takes it. Bytes that are not UTF-8 are surrogate escapes.

    Empty when every change was dropped.
    """
    size: int
    """Lines added plus lines removed, dropped changes included."""
    repairs: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rejection:
    reason: Reason
    detail: str
    """For the row's log tail: what is wrong, and where."""
    repairs: tuple[str, ...] = ()
