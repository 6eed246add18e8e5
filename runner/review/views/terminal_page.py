"""An item as lines for a terminal of a given width. No text from outside is ever read as markup."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.console import Console
from rich.text import Text

from runner.display.diff import highlighted
from runner.display.html import log_lines
from runner.display.terminal import COLOURS
from runner.reports.views.steps import ShownSteps
from runner.results.labels import Finding, Label
from runner.review.session import MEANINGS
from runner.review.views.item_details import ItemDetails
from runner.text import one_line

TWO_COLUMNS = 150
"""From this width on, the two patches stand side by side."""

_GAP = 3
_TONES = {
    Finding.MODEL_WRONG: "red",
    Finding.VERIFIER_TOO_STRICT: "green",
    Finding.CASE_UNCLEAR: "blue",
    Finding.MODEL_RIGHT: "green",
}
_STYLES = {"reasoning": "dim italic", "command": "bold cyan", "call": "bold cyan", "output": "dim"}
_KEYS = (
    *((str(number), f"{finding}: {meaning}") for number, (finding, meaning) in enumerate(MEANINGS.items(), 1)),
    ("2", "on a pass, model-right: the answer is right, and deserved to pass"),
    ("K", "keep the patch just labelled: in known-bad/ after 1, in known-good/ after 2"),
    ("n", "write a note, before or after the label"),
    ("u", "undo the last label, note or kept patch"),
    ("s  →", "skip to the next item"),
    ("b  ←", "back to the one before"),
    ("p", "to the prompt, and back to the top"),
    ("l", "the whole log, or its failing part again"),
    ("r", "the reply as it came or an agent's steps, or the patch again"),
    ("j k ↓ ↑", "scroll by a line; Space, PgDn and PgUp by a page; Home and End"),
    ("?", "this help"),
    ("q", "quit; every label is saved already"),
)
_CONSOLE = Console(file=io.StringIO(), force_terminal=True, color_system="standard", no_color=False, width=10_000)


def item_lines(details: ItemDetails, width: int, *, whole_log: bool, raw_reply: bool) -> list[Text]:
    """The lines that show an item. What went wrong and the patch come first: on a small screen they often settle it."""
    wide = width >= TWO_COLUMNS
    column = (width - _GAP) // 2 if wide else width
    lines = wrapped(_facts(details), width)
    if raw_reply and details.steps:
        return lines + _block("Steps", "r patch", _steps(details.steps, width), width)
    lines += _log(details, width, whole_log)
    blocks = [_answer(details, column, raw_reply)]
    if details.reference:
        blocks.append(_block("Reference patch", "solution.patch", _diff(details.reference, column), column))
    if details.prompt:
        blocks.append(_block("Prompt", "", _prose(details.prompt, column), column))
    if details.origin:
        file = "origin.md" if details.markdown else ""
        blocks.append(_block("Origin", file, _prose(details.origin, column), column))
    if not wide:
        return lines + [line for block in blocks for line in block]
    for left, right in zip(blocks[::2], [*blocks[1::2], []], strict=False):
        for one, other in zip_longest(left, right, fillvalue=Text()):
            lines.append(Text.assemble(one, " " * (column + _GAP - one.cell_len), other))
    return lines


def prompt_line(lines: Sequence[Text]) -> int:
    """Where the prompt begins among an item's lines, or 0."""
    return next((at for at, line in enumerate(lines) if "── Prompt ──" in line.plain), 0)


def help_lines(width: int) -> list[Text]:
    lines = [Text()]
    for key, meaning in _KEYS:
        for at, line in enumerate(wrapped([Text(meaning)], max(10, width - 10))):
            lines.append(Text.assemble((f" {'' if at else key:<9}", "bold"), line))
    return lines


def plain_lines(lines: Iterable[str], width: int) -> list[Text]:
    return wrapped([Text(), *map(Text, lines)], width)


def ansi(lines: Iterable[Text]) -> str:
    with _CONSOLE.capture() as captured:
        _CONSOLE.print(Text("\n").join(lines), end="", soft_wrap=True)
    return captured.get()


def _facts(details: ItemDetails) -> Iterator[Text]:
    row = details.row
    outcome = (row.outcome, COLOURS.get(row.outcome, ""))
    yield Text.assemble(
        outcome, " from ", (", ".join(details.models), "bold"), (f"  {one_line(row.attempt, 40)}", "dim")
    )
    for sentence in details.tests:
        yield Text(sentence, "bold")
    for reason in details.reasons:
        yield Text.assemble((reason.short, "bold magenta"), f": {reason.long}")
    for notice in details.notices:
        yield Text(notice, "yellow")
    yield from map(_label, details.labels)


def _label(label: Label) -> Text:
    kept = f", kept as {one_line(label.kept)}" if label.kept else ""
    note = f": {one_line(label.note, 2000)}" if label.note else ""
    by = f" by {one_line(label.author, 60)}, {one_line(label.time[:10])}{kept}{note}"
    return Text.assemble((label.label, f"bold {_TONES[label.label]}"), by)


def _log(details: ItemDetails, width: int, whole: bool) -> list[Text]:
    text = details.log if whole else details.failure
    lines = [Text(line, "red" if is_error else "") for line, is_error in log_lines(text)]
    body = wrapped(lines, width) if text.strip() else [Text("Nothing was printed.", "dim")]
    if whole:
        return _block("Log", "l failing part", body, width)
    return _block("The verifier said" if details.row.passed else "Failure", "l whole log", body, width)


def _steps(shown: ShownSteps, width: int) -> list[Text]:
    lines = [Text(note, "yellow") for note in shown.notes]
    for step in shown.steps:
        lines += [Text(), Text.assemble((step.title, "bold"), (f"  {step.facts}", "dim"))]
        lines += (Text(line, _STYLES.get(passage.kind, "")) for passage in step.passages for line in passage.lines)
    return wrapped(lines, width)


def _answer(details: ItemDetails, width: int, raw: bool) -> list[Text]:
    if details.steps:
        diff = details.row.patch or details.reply
        body = _diff(diff, width) if diff else [Text("The agent left no change.", "dim")]
        return _block("Agent's patch", "r steps", body, width)
    if details.row.patch and not (raw and details.reply):
        return _block("Model's patch", "r reply" if details.reply else "", _diff(details.row.patch, width), width)
    body = wrapped(map(Text, details.reply.split("\n")), width) if details.reply else [Text("None is stored.", "dim")]
    return _block("Model's reply", "r patch" if details.row.patch else "", body, width)


def _diff(diff: str, width: int) -> list[Text]:
    """A diff's coloured lines, cut at the edge and not between words. What is carried over is marked as such."""
    lines = []
    for line in map(Text.from_ansi, highlighted(diff).split("\n")):
        line.expand_tabs(4)
        cuts, used = [], 0
        for at, character in enumerate(line.plain if line.cell_len > width else ""):
            used += (cells := 1 if character.isascii() else Text(character).cell_len)
            if used > width:
                cuts.append(at)
                used = 2 + cells
        first, *rest = line.divide(cuts)
        lines += [first, *(Text.assemble((" ↪", "dim"), piece) for piece in rest)]
    return lines


def _prose(text: str, width: int) -> list[Text]:
    lines = [Text(line, "bold" if line.startswith("#") else "") for line in text.split("\n")]
    for line in lines:
        line.highlight_regex(r"`[^`]+`", "cyan")
    return wrapped(lines, width)


def _block(title: str, hint: str, body: list[Text], width: int) -> list[Text]:
    end = f" {hint} ──" if hint and len(title) + len(hint) + 10 < width else ""
    rule = Text.assemble(
        ("── ", "dim"), (title, "bold"), (" " + "─" * (width - len(title) - len(end) - 4) + end, "dim")
    )
    return [Text(), rule, *body]


def wrapped(lines: Iterable[Text], width: int) -> list[Text]:
    return [piece for line in lines for piece in line.wrap(_CONSOLE, width, tab_size=4)]
