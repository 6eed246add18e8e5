"""Whether a text that the model is given holds a case's fix."""

from itertools import chain

from runner.cases.case import CodingCase
from runner.cases.prompt import protection_of
from runner.languages.lines import INTERFACE_WORDS
from runner.patch import Patch, diff_objects, read_patch

_TELLING_LENGTH = 20
"""A shorter line, such as `return total`, turns up in a prompt by chance."""


def lines_given_away(case: CodingCase, text: str) -> list[str]:
    """The solution's new lines that the text holds, if they are half of them or more."""
    patch = read_patch(case.solution or "", case.starter, protection=protection_of(case))
    telling = _telling_lines(patch.diff) if isinstance(patch, Patch) else []
    squeezed = _squeezed(text)
    given = [line for line in telling if line in squeezed]
    return given if 2 * len(given) >= len(telling) else []


def _telling_lines(diff: str) -> list[str]:
    """The new lines of a diff that would give the fix away. A prompt may well have to state a signature."""
    old: set[str] = set()
    added: list[str] = []
    for file in diff_objects(diff):
        for line in chain.from_iterable(file):
            if line.is_added:
                added.append(_squeezed(line.value))
            else:
                old.add(_squeezed(line.value))
    new = [line for line in dict.fromkeys(added) if line not in old]
    return [line for line in new if len(line) >= _TELLING_LENGTH and line.split()[0] not in INTERFACE_WORDS]


def _squeezed(text: str) -> str:
    return " ".join(text.split())
