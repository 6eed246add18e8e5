"""The prompt of an original task. It is made of what was there before the fix, so it cannot tell of the bug."""

import re
from dataclasses import replace

from runner.authoring.draft import Draft
from runner.authoring.fix import Fix
from runner.authoring.prompt import requirements_of
from runner.authoring.rehearsal import Rehearsal
from runner.cases.placeholders import MARK
from runner.patch import diff_trees
from runner.text import fenced, printable
from runner.tree import Tree

_NO_PART_OF_A_REQUEST = re.compile(
    r"(?im)^(?:[a-z]+(?:-[a-z]+)+: .*|\W*generated (?:with|by) .*|merge (?:pull request|branch) .*"
    r"|\(cherry picked from .*|-{3,})\n?"
)
"""Trailers, and what git and its hosts add to a message."""


def prompt_for_task(draft: Draft, culprit: Tree, asked: list[str], rehearsal: Rehearsal | None) -> str:
    """`culprit` is the starter with the culprit's code. Only the names that it supplies are given."""
    parts = asked or [f"{MARK}: say here what was asked for then, and nothing of the mistake."]
    parts = [*parts, *requirements_of(replace(draft, solved=culprit), "\n".join(parts), rehearsal)]
    return printable("\n\n".join(parts)) + "\n"


def drafted_request(culprit: Fix, starter: Tree, its_tests: Tree) -> list[str]:
    """Paragraphs from the culprit's messages and its own tests, for a task whose request is lost."""
    commits = [culprit.commit, *reversed(culprit.related if len(culprit.commit.parents) > 1 else ())]
    messages = (_NO_PART_OF_A_REQUEST.sub("", commit.message).strip() for commit in commits)
    parts = list(dict.fromkeys(filter(None, messages)))
    if tests := diff_trees({path: starter[path] for path in its_tests if path in starter}, its_tests):
        parts += ["These changes to the tests will be made for you, and must pass:", fenced(tests.rstrip(), "diff")]
    if not parts:
        return []
    return ["# Make this change", *parts, "Make it ready for real use, and keep all else working as it does now."]
