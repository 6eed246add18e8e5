"""From a reply to a patched tree. Pure: values in, values out."""

from runner.patch.answer import answer_of, declines
from runner.patch.normal import diff_objects, diff_trees, without_each_hunk
from runner.patch.patch import Patch, Rejection
from runner.patch.protection import Protection
from runner.patch.reader import protection_for, read_patch

__all__ = [
    "Patch",
    "Protection",
    "Rejection",
    "answer_of",
    "declines",
    "diff_objects",
    "diff_trees",
    "protection_for",
    "read_patch",
    "without_each_hunk",
]
