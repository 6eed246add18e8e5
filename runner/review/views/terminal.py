"""The review in a terminal: the keys, and the screen around an item."""

import os
import re
from collections.abc import Callable
from functools import partial

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import ConditionalContainer, HSplit, Layout, Window
from prompt_toolkit.layout.controls import BufferControl, FormattedTextControl
from prompt_toolkit.layout.processors import BeforeInput
from prompt_toolkit.output import ColorDepth
from rich.text import Text

from runner.results.labels import Finding
from runner.review.queue import QueueItem
from runner.review.session import ActionResult, ReviewSession, meanings_for
from runner.review.views import terminal_page
from runner.text import one_line, printable

_BAR = 12
_FAR = 10**9
_OTHER_KEYS = [
    ("s", "skip"),
    ("b", "back"),
    ("u", "undo"),
    ("p", "prompt"),
    ("l", "log"),
    ("↑↓", "scroll"),
    ("?", "help"),
    ("q", "quit"),
]


class Screen:
    def __init__(self, review: ReviewSession) -> None:
        self._review = review
        self._at = 0
        """One past the last item is the closing page."""
        self._top = 0
        self._shown: set[str] = set()
        """Which of `help`, `log` and `reply` are switched on."""
        self._result = ActionResult()
        self._just_labelled: QueueItem | None = None
        self._lines: dict[int, list[Text]] = {}
        """By width, until the next change."""
        self._note = Buffer(multiline=False, accept_handler=self._save_note)
        self._body = Window(FormattedTextControl(self._body_text, focusable=True), always_hide_cursor=True)
        self._writing = Condition(lambda: self._app.layout.has_focus(self._note))
        self._app: Application[None] = Application(
            Layout(self._frame(), focused_element=self._body),
            key_bindings=self._keys(),
            full_screen=True,
            color_depth=ColorDepth.MONOCHROME if os.environ.get("NO_COLOR") else ColorDepth.ANSI_COLORS_ONLY,
        )

    def run(self) -> None:
        """Shows the screen until the user leaves. The terminal is restored however it ends."""
        self._app.run(set_exception_handler=False)

    def _frame(self) -> HSplit:
        note = Window(BufferControl(self._note, input_processors=[BeforeInput("Note: ", "bold")]), height=1)
        return HSplit(
            [
                Window(FormattedTextControl(self._title), height=1, style="reverse"),
                self._body,
                Window(
                    FormattedTextControl(lambda: ANSI(terminal_page.ansi(self._foot()))),
                    height=lambda: len(self._foot()),
                ),
                ConditionalContainer(note, self._writing),
            ]
        )

    def _keys(self) -> KeyBindings:
        actions: dict[tuple[str, ...], Callable[[], object]] = {
            **{(key,): partial(self._label, key) for key in "123"},
            ("K",): self._keep,
            ("n",): self._begin_note,
            ("u",): self._undo,
            ("s", "right"): self._skip,
            ("b", "left"): lambda: self._go(max(0, self._at - 1)),
            ("p",): self._to_prompt,
            ("l",): partial(self._switch, "log"),
            ("r",): partial(self._switch, "reply"),
            ("?", "h"): partial(self._switch, "help"),
            ("escape",): lambda: self._switch("help") if "help" in self._shown else None,
            ("j", "down", "enter"): partial(self._scroll, 1),
            ("k", "up"): partial(self._scroll, -1),
            (" ", "pagedown", "c-f"): lambda: self._scroll(max(1, self._height - 1)),
            ("pageup", "c-b"): lambda: self._scroll(-max(1, self._height - 1)),
            ("home", "g"): partial(self._scroll, -_FAR),
            ("end", "G"): partial(self._scroll, _FAR),
            ("c-z",): lambda: self._app.suspend_to_background(),
            ("q",): lambda: self._switch("help") if "help" in self._shown else self._app.exit(),
            (Keys.BracketedPaste,): lambda: None,  # Pasted digits must not become labels.
        }
        keys = KeyBindings()
        for names, action in actions.items():
            for name in names:
                keys.add(name, filter=~self._writing, eager=True)(partial(_press, action))
        keys.add("escape", filter=self._writing, eager=True)(lambda event: event.app.layout.focus(self._body))
        keys.add(Keys.BracketedPaste, filter=self._writing)(self._paste)
        for name in ("c-c", Keys.SIGINT):
            keys.add(name)(partial(_press, self._interrupt))
        return keys

    @property
    def _item(self) -> QueueItem | None:
        return self._review.items[self._at] if self._at < len(self._review.items) else None

    @property
    def _findings(self) -> dict[str, Finding]:
        """The findings on offer, by their keys."""
        meanings = meanings_for(self._item.row if self._item else None)
        return {str(number): finding for number, finding in enumerate(meanings, 1)}

    def _label(self, key: str) -> None:
        if "help" in self._shown:
            self._switch("help")
        elif item := self._item:
            result = self._review.label(item, self._findings[key])
            self._go(self._at if result.failed else self._place(self._review.next_after(item)), result)
            self._just_labelled = None if result.failed else item

    def _interrupt(self) -> None:
        """Ends the application as Ctrl-C would, unless an earlier signal already has."""
        if self._app.future and not self._app.future.done():
            self._app.exit(exception=KeyboardInterrupt())

    def _keep(self) -> None:
        if item := self._just_labelled or self._item:
            self._tell(self._review.keep(item))

    def _undo(self) -> None:
        result = self._review.undo()
        self._go(self._place(result.item) if result.item else self._at, result)

    def _skip(self) -> None:
        self._go(self._at + 1 if self._item else self._place(next(iter(self._review.left), None)))

    def _begin_note(self) -> None:
        if item := self._item:
            self._just_labelled = None
            self._tell(ActionResult())
            self._note.reset(Document(one_line(self._review.note_on(item), 10_000)))
            self._app.layout.focus(self._note)

    def _paste(self, event: KeyPressEvent) -> None:
        self._note.insert_text(printable(re.sub(r"\s+", " ", event.data)))

    def _save_note(self, buffer: Buffer) -> bool:
        self._app.layout.focus(self._body)
        if item := self._item:
            self._tell(self._review.note(item, buffer.text))
        return False

    def _place(self, item: QueueItem | None) -> int:
        place = self._review.place_of(item) if item else None
        return len(self._review.items) if place is None else place

    def _go(self, at: int, result: ActionResult | None = None) -> None:
        self._at, self._top, self._shown, self._just_labelled = at, 0, set(), None
        self._tell(result or ActionResult())

    def _tell(self, result: ActionResult) -> None:
        self._result = result
        self._lines.clear()

    def _switch(self, name: str) -> None:
        self._shown ^= {name}
        self._top = 0
        self._lines.clear()

    def _to_prompt(self) -> None:
        was = self._top
        self._scroll(terminal_page.prompt_line(self._content()) - was)
        if self._top == was:
            self._top = 0

    def _scroll(self, lines: int) -> None:
        self._top = max(0, min(self._top + lines, len(self._content()) - self._height))

    @property
    def _width(self) -> int:
        return max(20, self._app.output.get_size().columns)

    @property
    def _height(self) -> int:
        return max(1, self._app.output.get_size().rows - 1 - len(self._foot()) - self._writing())

    def _content(self) -> list[Text]:
        width, item = self._width, self._item
        if width not in self._lines:
            if "help" in self._shown:
                self._lines[width] = terminal_page.help_lines(width)
            elif item:
                switches = {"whole_log": "log" in self._shown, "raw_reply": "reply" in self._shown}
                self._lines[width] = terminal_page.item_lines(self._review.details(item), width, **switches)
            else:
                again = "s goes round again; " if self._review.left else ""
                self._lines[width] = terminal_page.plain_lines([*self._review.summary(), "", f"{again}q quits."], width)
        return self._lines[width]

    def _body_text(self) -> ANSI:
        self._scroll(0)
        return ANSI(terminal_page.ansi(self._content()[self._top : self._top + self._height]))

    def _title(self) -> StyleAndTextTuples:
        total = len(self._review.items)
        done = total - len(self._review.left)
        bar = ("━" * (_BAR * done // total)).ljust(_BAR, "·") + " " if self._width >= 70 else ""
        progress = f" {bar}{done} labelled "
        name = Text(f" {self._at + 1}/{total}  {one_line(self._item.row.case)}" if self._item else " End of the queue")
        name.truncate(self._width - len(progress), overflow="ellipsis", pad=True)
        return [("bold", name.plain), ("", progress)]

    def _foot(self) -> list[Text]:
        """A rule that says whether there is more below, the last key's result if it had one, and the keys."""
        result, lines = self._result, []
        if result.message:
            message = Text(result.message, "bold red" if result.failed else "")
            offer = Text.assemble(" ", ("K", "bold cyan"), f" keeps it in {result.offer}/") if result.offer else ""
            lines += terminal_page.wrapped([Text.assemble(message, offer)], self._width)[:4]
        if self._writing():
            lines.append(_key_line([("Enter", "save"), ("Esc", "cancel")]))
        elif (
            len(both := _key_line([*self._findings.items(), ("n", "note"), ("K", "keep"), *_OTHER_KEYS])) <= self._width
        ):
            lines.append(both)
        else:
            lines += [_key_line([*self._findings.items(), ("n", "note"), ("K", "keep")]), _key_line(_OTHER_KEYS)]
        height = self._app.output.get_size().rows - 2 - len(lines) - self._writing()
        below = len(self._content()) - self._top - height
        return [Text((f" {below} more below ──" if below > 0 else "").rjust(self._width, "─"), "cyan"), *lines]


def _press(action: Callable[[], object], event: KeyPressEvent) -> None:
    action()


def _key_line(keys: list[tuple[str, str]]) -> Text:
    return Text("  ").join(Text.assemble((key, "bold cyan"), f" {name}") for key, name in keys)
