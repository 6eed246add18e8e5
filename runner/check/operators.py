"""The small mistakes that are made in a solution's lines. They go by spelling, so they suit any language."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from runner.check.source import STRING_MARK, balanced
from runner.languages.language import Syntax
from runner.languages.lines import IMPORT_OR_LOGGING, PART_OF_A_STATEMENT


@dataclass(frozen=True)
class Operator:
    pattern: str
    """Searched for in a line whose comments and strings are masked. The group `it` is what gets replaced."""
    replacement: Callable[[str], str]


def _swap(pairs: Mapping[str, str], before: str, after: str) -> Operator:
    return Operator(f"{before}(?P<it>{'|'.join(map(re.escape, pairs))}){after}", pairs.__getitem__)


def _both_ways(*pairs: str) -> dict[str, str]:
    return {one: other for pair in pairs for one, other in (pair.split(), pair.split()[::-1])}


def _infix(pairs: Mapping[str, str]) -> Operator:
    """Swaps operators that stand between two values, with a space on both sides or on neither.

    So not `-x`, `*args`, `i++` or `Vec<u8>`.
    """
    after_a_value = rf"(?<=[\w)\]}}{STRING_MARK}])"
    no_type_argument = r"(?!<[\w:,<&\[\] ]+>)"
    before_a_value = rf"(?=[\w(\[${STRING_MARK}]|(?<= )-|\s*$(?<=\s))"  # Or before the next line.
    return _swap(pairs, f"{after_a_value}{no_type_argument}(?P<gap> ?)", f"(?P=gap){before_a_value}")


def _words(*pairs: str) -> Operator:
    return _swap(_both_ways(*pairs), r"(?<![\w$-])", r"(?![\w-])")


def _signs(pairs: Mapping[str, str]) -> Operator:
    """Swaps signs that are not part of a longer one, such as the `==` in `===`."""
    return _swap(pairs, r"(?<![-+*/<>=!&|])", r"(?![-+*/<>=&|])")


def _next_number(digits: str) -> str:
    return str(int(digits.replace("_", "")) + 1)


OPERATORS = {
    "boundary": _infix(_both_ways("< <=", "> >=")),
    "equality": _signs(_both_ways("== !=", "=== !==")),
    "shell comparison": _swap(_both_ways("-lt -le", "-gt -ge", "-eq -ne"), r"(?<=\S )", r"(?= \S)"),
    "arithmetic": _infix({"+": "-", "-": "+", "*": "+", "/": "*", "//": "*", "%": "*"}),
    "assignment": _signs(_both_ways("+= -=")),
    "logic": _words("and or"),
    "logic in signs": _signs(_both_ways("&& ||")),
    # Drops `not` or `!`, but not that of `#!`, `println!(` or `${!name}`.
    "negation": Operator(r"(?P<it>\bnot |(?<![\w!#{)\]$])! ?(?=[\w(\[$-]))", lambda _: ""),
    "truth": _words("True False", "true false"),
    "opposite": _words("min max", "any all", "floor ceil", "break continue"),
    "number": Operator(r"(?<![\w.$])(?P<it>0|[1-9][\d_]{0,18})(?:\.\d+)?(?![\w.])", _next_number),
}

_SPARE_OPERATORS = (
    _infix({"+": "*", "-": "*", "*": "-", "/": "-"}),
    _infix(_both_ways("< >", "<= >=")),
)


@dataclass(frozen=True)
class Mutation:
    line: str
    """The line after the change."""
    what: str


def mutations_of(line: str, masked: str, syntax: Syntax) -> Iterator[Mutation]:
    """Each way to get this line slightly wrong. Neither line has its final LF."""
    # A changed import only fails to load, and no verifier is expected to read the debug log.
    if not re.search(r"\w", masked) or IMPORT_OR_LOGGING.match(masked):
        return
    yield from _replaced(line, masked, OPERATORS.values())
    if balanced(masked) and not PART_OF_A_STATEMENT.search(masked):
        indent = line[: len(line) - len(line.lstrip())]
        nothing = indent + syntax.empty_statement if syntax.empty_statement else ""
        ending = "\r" if line.endswith("\r") else ""
        yield Mutation(nothing + ending, "the line left out")


def spare_mutations_of(line: str, masked: str) -> Iterator[Mutation]:
    """Cruder mutations, for a line in which the usual mistake is the very fault that was fixed."""
    return _replaced(line, masked, _SPARE_OPERATORS)


def _replaced(line: str, masked: str, operators: Iterable[Operator]) -> Iterator[Mutation]:
    for operator in operators:
        for found in re.finditer(operator.pattern, masked):
            old, new = found["it"], operator.replacement(found["it"])
            what = f"`{old}` changed to `{new}`" if new else f"`{old.strip()}` left out"
            yield Mutation(line[: found.start("it")] + new + line[found.end("it") :], what)
