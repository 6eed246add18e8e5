"""What the model is asked. Each question is a case of its own for the `shell` agent, whose diff is the answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from runner.cases.case import CodingCase
from runner.cases.hashing import hash_of, tree_hash
from runner.limits import KIB
from runner.text import fenced
from runner.tree import Tree, overlay

_LONGEST_QUOTE = 24 * KIB
_WRONG_FIX = """\
You are helping the owner of a private test suite to find gaps in its tests. Below is a task that the suite gives to \
programmers. Edit the project so that the task looks done, but is not: make a wrong fix, of the kind that a hurried \
programmer really makes and that a reviewer would let through. It should get the task's examples right and pass the \
project's tests, yet go wrong on an input that the task clearly covers, or break something that works now. Do not \
special-case the tests, do not change them, and leave no comment on the flaw. End by saying which input goes wrong."""
_TESTS = """\
You are helping the owner of a private test suite to close gaps in its tests. Below is a task that the suite gives to \
programmers. The project here has a right fix applied, and the suite's tests. The suspects below were made against the \
project before that fix. They pass those tests, and are thought to be wrong. Write new tests that they fail.

- A test may demand only what the task asks for, or what the project already did before the fix. Any other right fix \
must pass it: use no name, message or detail that only this fix has. If a suspect is right by the task, leave it be.
- Test the general rule, on a few inputs, so that other wrong fixes fail too.
- Put each rule in a new file of its own, beside the project's tests, named and written as they are, for the same test \
runner. A file is kept or dropped whole. Changes to files that exist are ignored.
- Run your tests. A file that fails here is not kept, but the owner is told of it. So if this fix is itself wrong, \
show that in a file of its own."""


@dataclass(frozen=True)
class Question:
    number: int
    """With the case's name, it is what a stored reply is found by."""
    purpose: str
    case: CodingCase


def for_a_right_fix(case: CodingCase) -> Question:
    return Question(1, "a right fix", case)


def for_tests(case: CodingCase, solved: Tree, suspects: Mapping[str, str]) -> Question:
    """`suspects` are diffs, each with what its author or its label said of it."""
    parts = [_TESTS, "# The task", fenced(case.prompt.strip(), "markdown")]
    parts += ["# How the suite runs its tests", f"This is its {case.verifier.name}.", _quoted(case.verifier.text, "")]
    for number, (diff, words) in enumerate(suspects.items(), 1):
        parts += [f"# Suspect {number}", _quoted(diff, "diff")]
        parts += ["What was said of it:", _quoted(words, "")] if words else []
    unprotected = replace(case, starter=overlay(solved, case.hidden), solution=None, protect=())
    return Question(2, "tests", _asking(unprotected, parts))


def for_a_wrong_fix(case: CodingCase, earlier: Sequence[tuple[str, bool]]) -> Question:
    """`earlier` are the answers so far, each with whether it passed."""
    parts = [_WRONG_FIX, "# The task", fenced(case.prompt.strip(), "markdown")]
    for diff, passed in earlier:
        if diff:
            how = "passed it, so make another kind of mistake" if passed else "failed it, so be subtler"
            parts += ["# An earlier wrong fix, which has been undone", _quoted(diff, "diff")]
            parts += [f"The suite's hidden tests {how}."]
    return Question(3 + len(earlier), f"wrong fix {1 + len(earlier)}", _asking(case, parts))


def _asking(case: CodingCase, parts: Sequence[str]) -> CodingCase:
    prompt = "\n\n".join(parts)
    return replace(case, prompt=prompt, input_hash=hash_of(prompt, tree_hash(case.starter)))


def _quoted(text: str, language: str) -> str:
    return fenced(text[:_LONGEST_QUOTE].rstrip() + ("\n…" if len(text) > _LONGEST_QUOTE else ""), language)
