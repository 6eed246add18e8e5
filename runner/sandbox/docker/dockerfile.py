"""Reading a Dockerfile: its instructions, and what in them is beyond Docker's classic builder."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

HEREDOC = "a heredoc"

_QUOTED = r""""(?:\\.|[^"\\])*"|'[^']*'"""
_QUOTED_OR_HEREDOC = re.compile(rf"""(?<!\S)\d*<<-?\s*(?P<end>(?:{_QUOTED}|[^\s<"'])+)|{_QUOTED}""")
_COMMANDS = ("RUN", "COPY", "ADD")
"""Those that take flags and heredocs."""
_CLASSIC_FLAGS = ("--from", "--chown")
_PLATFORM_ARGUMENT = re.compile(r"\$\{?((?:TARGET|BUILD)(?:PLATFORM|OS|ARCH|VARIANT))\b")


@dataclass(frozen=True)
class Instruction:
    """A Dockerfile's instruction, comment or empty line. The text holds its continued lines and its heredocs."""

    text: str
    has_heredoc: bool

    @property
    def keyword(self) -> str:
        return "".join(self.text.split(maxsplit=1)[:1]).upper()

    @property
    def joined(self) -> str:
        """The instruction on one line, without the comments among its continued lines."""
        return "".join(line.rstrip().removesuffix("\\") for line in self.text.split("\n") if not _is_blank(line))


def instructions(dockerfile: str) -> Iterator[Instruction]:
    """Splits a Dockerfile into instructions, so that `from x import y` inside a RUN is not taken for a FROM."""
    lines = dockerfile.split("\n")
    start = 0
    while start < len(lines):
        end = _end_of_continued(lines, start)
        head = Instruction("\n".join(lines[start:end]), has_heredoc=False)
        last = _end_of_heredocs(head, lines, end)
        yield Instruction("\n".join(lines[start:last]), has_heredoc=last > end)
        start = last


def buildkit_feature(dockerfile: str) -> str | None:
    """The first thing that the classic builder would reject, or worse, accept and leave undone."""
    for instruction in instructions(dockerfile):
        if instruction.has_heredoc:
            return HEREDOC
        if instruction.keyword in _COMMANDS and (flag := _buildkit_flag(instruction)):
            return f"`{instruction.keyword} {flag}`"
        if instruction.keyword == "FROM" and (argument := _PLATFORM_ARGUMENT.search(instruction.text)):
            return f"{argument[1]} in FROM"
    return None


def _buildkit_flag(instruction: Instruction) -> str | None:
    flags = takewhile(lambda word: word.startswith("--"), instruction.joined.split()[1:])
    names = (flag.partition("=")[0] for flag in flags)
    return next((name for name in names if name not in _CLASSIC_FLAGS), None)


def _end_of_continued(lines: list[str], start: int) -> int:
    if _is_blank(lines[start]):
        return start + 1
    for number in range(start, len(lines)):
        if not _is_blank(lines[number]) and not lines[number].rstrip().endswith("\\"):
            return number + 1
    return len(lines)


def _is_blank(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("#")


def _end_of_heredocs(head: Instruction, lines: list[str], end: int) -> int:
    """The index of the line after the heredocs. A `<<` whose word never ends one is a shift, as in `$(( 1 << 2 ))`."""
    if head.keyword not in (*_COMMANDS, "ONBUILD"):
        return end
    for word in filter(None, (found["end"] for found in _QUOTED_OR_HEREDOC.finditer(head.joined))):
        last_line = re.sub(r"""["'\\]""", "", word)
        rest = [line.lstrip("\t") for line in lines[end:]]
        if last_line and last_line in rest:
            end += rest.index(last_line) + 1
    return end
