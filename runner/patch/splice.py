"""What a placed hunk does to a file: runs of lines give way to others, and every other byte stays."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from runner.patch.edits import Hunk, HunkLine
from runner.patch.encoding import has_bom
from runner.patch.file_text import FileText, ending_of
from runner.text import BOM, bytes_of


def position_of_line(index: int) -> int:
    """Positions number a file's lines and the gaps between them alike, so that an insertion has one too."""
    return 2 * index + 1


def position_before_line(index: int) -> int:
    return 2 * index


@dataclass(frozen=True)
class Splice:
    """The file's lines from `start` to `end` give way to `lines`, which have their line ends."""

    start: int
    end: int
    lines: tuple[str, ...]
    keeps_bom: bool = False

    @property
    def is_insertion(self) -> bool:
        return self.start == self.end

    @property
    def positions(self) -> range:
        """What it touches. An insertion touches a gap and no line."""
        if self.is_insertion:
            gap = position_before_line(self.start)
            return range(gap, gap + 1)
        return range(position_of_line(self.start), position_of_line(self.end - 1) + 1)


def splices_of(hunk: Hunk, text: FileText, start: int) -> list[Splice]:
    """One for each run of changed lines in a hunk that matches at `start`."""
    keeps_own_endings = _shows_real_endings(hunk, text, start)
    shows_bom = bool(hunk.old) and has_bom(hunk.old[0].text)
    splices = []
    for is_context, group in groupby(hunk.lines, lambda line: line.mark == " "):
        lines = list(group)
        end = start + sum(line.mark != "+" for line in lines)
        if not is_context:
            ending = None if keeps_own_endings else text.ending_near(start)
            added = _added_lines(lines, ending)
            if added and end == len(text.lines) and not _has_final_newline(lines, text):
                added[-1] = added[-1].removesuffix(ending or "\n")
            splices.append(Splice(start, end, tuple(added), keeps_bom=start == 0 and not shows_bom))
        start = end
    return splices


def _shows_real_endings(hunk: Hunk, text: FileText, start: int) -> bool:
    """A hunk that shows the file's line ends as they are means its own too. Any other gets the file's."""
    agreement = []
    for quoted, actual in zip(hunk.old, text.lines[start : start + len(hunk.old)], strict=True):
        if quoted.ended and actual.endswith("\n"):
            agreement.append(quoted.ending == ending_of(actual))
    if agreement:
        return all(agreement)
    minds_endings = any(not line.ended or line.text.endswith("\r") for line in hunk.lines)
    return minds_endings or not text.lines


def _added_lines(lines: list[HunkLine], ending: str | None) -> list[str]:
    """Each with this line end, or for None with its own."""
    added = [line.text for line in lines if line.mark == "+"]
    if ending is None:
        return [line + "\n" for line in added]
    return [line.removesuffix("\r") + ending for line in added]


def _has_final_newline(last_change: list[HunkLine], text: FileText) -> bool:
    """The final newline comes or goes only where the hunk is right about how the file ended."""
    had_newline = not text.lines or text.lines[-1].endswith("\n")
    says_it_had = all(line.ended for line in last_change if line.mark == "-")
    if says_it_had != had_newline:
        return had_newline
    added = [line for line in last_change if line.mark == "+"]
    return added[-1].ended


def apply_splices(text: FileText, splices: Iterable[Splice]) -> bytes:
    text.budget.spend(len(text.lines))
    ordered = sorted(splices, key=lambda splice: (splice.start, splice.end))
    old = list(text.lines)
    # A BOM belongs to the file, and not to a first line that is replaced or pushed down.
    bom = ""
    if old and has_bom(old[0]) and ordered and ordered[0].keeps_bom:
        bom = BOM
        old[0] = old[0].removeprefix(bom)

    new: list[str] = []
    at = 0
    for splice in ordered:
        new += old[at : splice.start]
        new += splice.lines
        at = max(at, splice.end)
    new += old[at:]

    if new:
        new[0] = new[0].removeprefix(bom)
    ending = text.ending_near(len(old))
    for at, line in enumerate(new[:-1]):
        if not line.endswith("\n"):
            new[at] = line + ending
    return bytes_of(bom + "".join(new))
