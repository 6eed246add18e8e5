"""How code introduces a name and how a test uses it, in the shapes that the known languages share."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

_MOST_HEAD_LINES = 20

DECLARED = re.compile(
    r"\s*(?:(?:pub(?:\([\w ]+\))?|export|default|async|unsafe|const|public|protected|static|final|abstract)\s+)*"
    r"(?:def|class|func|fn|function|struct|type|enum|trait|interface)\s+(?:\([^)]*\)\s*)?([A-Za-z_]\w*)"
)
"""A function or a type, matched against one line. Here and below, group 1 is the name."""

_ASSIGNED = re.compile(
    r"^(?:(?:export|const|static|var|let)\s+|\s*pub\s+(?:const|static)\s+|\s+(?=[A-Z]))*"
    r"([A-Za-z_]\w*)(?::[^=\n]+)? ?=[^=]",
    re.M,
)
"""A module's variable, or a constant."""

_MEMBER = re.compile(
    r"(?:^\s*[\w.]+\.(?=\w+(?::[^=\n]+)? ?=[^=])"  # An attribute that is set.
    r"|^\s+(?:pub )?(?=\w+: \S)"  # A field of a dataclass or of a Rust struct.
    r"|^\s+(?=[A-Z]\w*(?:,$|\(.*\),$|$| +[\w*\[\].]+(?: `.*)?$)))"  # A variant, or a field of a Go struct.
    r"([A-Za-z_]\w*)",
    re.M,
)

_RAISED = re.compile(r"\b(?:raise|throw new)\s+(?:\w+\.)*([A-Z]\w+)")


@dataclass(frozen=True)
class Name:
    kind: str
    """`name`, `parameter`, `exception` or `module`."""
    text: str
    use: str
    """A pattern of code that uses it."""
    signature: str = ""
    """The head of the function that it names or belongs to, or a module's path."""


def module_name(path: str) -> Name | None:
    """The name by which a file is imported, if it can be."""
    name = posixpath.basename(path).partition(".")[0]
    if not re.fullmatch(r"\w+", name):
        return None
    return Name("module", name, rf"(?:import|from|require|use|source)\b.*\b{name}\b", path)


def functions_and_types(lines: list[str]) -> Iterator[Name]:
    """The name of each function and type that the lines declare, and of its parameters."""
    for name, head in declared_in(lines).items():
        yield Name("name", name, rf"\b{name}\b(?!\s*:?=[^=])", head)
        for parameter in re.findall(r"[(,]\s*([A-Za-z_]\w*)\s*(?=[:=,)])", head):
            yield Name("parameter", parameter, rf"[(,]\s*{parameter}=(?!=)", head)


def variables_and_exceptions(code: str) -> Iterator[Name]:
    """The variables, constants and members that the code sets, and the exceptions that it raises."""
    for name in _ASSIGNED.findall(code):
        yield Name("name", name, rf"(?:\.|::|import .*|['\"])\b{name}\b|\b(?=[A-Z]){name}\b(?!\s*:?=[^=])")
    for name in _MEMBER.findall(code):
        yield Name("name", name, rf"(?:\w|[)\]])(?:\.|::){name}\b|[{{,]\s*{name}:|[(,]\s*{name}=(?!=)")
    for name in _RAISED.findall(code):
        yield Name("exception", name, rf"(?:(?i:raises|throw|except|catch|instance)).*\b{name}\b")


def declares(lines: list[str], name: str) -> bool:
    return any(found[1] == name for found in map(DECLARED.match, lines) if found)


def declared_in(lines: list[str]) -> dict[str, str]:
    """Each function and type that the lines declare, with its head."""
    heads = {}
    for at, line in enumerate(lines):
        if found := DECLARED.match(line):
            heads[found[1]] = _head(lines[at : at + _MOST_HEAD_LINES])
    return heads


def _head(lines: list[str]) -> str:
    """A declaration up to its body."""
    text, depth = " ".join(line.strip() for line in lines), 0
    for at, char in enumerate(text):
        depth += (char in "([") - (char in ")]")
        if depth == 0 and re.match(r"[{;]|(?<!:): |:$| = ", text[at : at + 3]) and text[at - 1] != ":":
            return text[:at].strip()
    return lines[0].strip()
