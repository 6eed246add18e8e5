"""The examples of a ticket, from the pytest tests that show the bug."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from runner.authoring.draft import Draft
from runner.authoring.logs import Note
from runner.authoring.rehearsal import Rehearsal
from runner.authoring.roles import FileRole, role_of
from runner.authoring.symptom import how_many_to_show, title_of
from runner.languages.python.examples import Example, example_of
from runner.text import fenced, lossy_text
from runner.tree import File, folders_of

_MOST_LINES = 12
_MOST_DATA_LINES = 40
_MOST_DATA_FILES = 3
_MOST_TITLES = 8
_PYTEST_ASIDES = r"^\s*(?:\? |Use -v|\.\.\.Full output|Full diff:|\+ +(?:where|and) |$)|--update"


@dataclass(frozen=True)
class Ticket:
    parts: list[str]
    """Paragraphs of Markdown."""
    is_loose: bool
    """It shows the only failing example."""


def ticket_for(draft: Draft, rehearsal: Rehearsal) -> Ticket:
    notes, turned = rehearsal.before.notes, rehearsal.turned
    # If a file does not load, all its tests fail, and only the changed ones are about the bug.
    tests = [name for name in turned if name in notes or name.partition("[")[0] in draft.changed_tests] or list(turned)
    shown = _spread(tests, rehearsal)[: how_many_to_show(len(tests))]
    parts, checks_more = [], False
    for name in shown:
        note = notes.get(name) or notes.get(name.partition("::")[0]) or Note("The run never ends, or dies.")
        data = _data_for(name, draft, rehearsal)
        example = None if data else _example(name, note, draft)
        checks_more |= bool(example and example.checks_more)
        parts += data or [f"## {title_of(name)}"]
        parts += _of_example(example, note) if example else ["This fails now with:", _message(note)]
    parts += also_wrong(title_of(name) for name in tests if title_of(name) not in map(title_of, shown))
    return Ticket(parts, is_loose=len(tests) == 1 and not checks_more)


def also_wrong(titles: Iterable[str]) -> list[str]:
    """Paragraphs that name the tests whose examples are kept back."""
    listed = list(dict.fromkeys(titles))[:_MOST_TITLES]
    return ["## Also wrong", "\n".join(f"- {title}" for title in listed)] if listed else []


def _spread(tests: Sequence[str], rehearsal: Rehearsal) -> list[str]:
    """Puts the commit's own tests first, and gives each function a turn before any has a second."""
    turns: dict[str, int] = {}
    keys = {}
    for name in tests:
        function = name.partition("[")[0]
        turns[function] = turns.get(function, 0) + 1
        keys[name] = turns[function], rehearsal.after.notes[name].rank
    return sorted(tests, key=keys.__getitem__)


def _example(name: str, note: Note, draft: Draft) -> Example | None:
    file, _, test = name.partition("::")
    tree = {**draft.starter, **draft.hidden}
    paths = [file, *(f"{folder}/conftest.py" for folder in reversed(folders_of(file))), "conftest.py"]
    return example_of(test, [tree[path].data for path in paths if path in tree], note) if file in tree else None


def _of_example(example: Example, note: Note) -> Iterator[str]:
    yield fenced(example.code, "python")
    if example.now is not None:
        yield fenced(f"now:      {example.now}\nexpected: {example.expected}")
    else:
        yield from ("This fails now with:", _message(note), fenced(f"expected: {example.expected}"))


def _message(note: Note) -> str:
    lines = [line for line in note.message.splitlines() if not re.search(_PYTEST_ASIDES, line)]
    return fenced("\n".join(lines[:_MOST_LINES]))


def _data_for(name: str, draft: Draft, rehearsal: Rehearsal) -> list[str]:
    """For a test that the commit leaves as it is: what is new in the files of data that it reads."""
    if name.partition("[")[0] in draft.changed_tests:
        return []
    modules = {test.partition("::")[0] for test in rehearsal.after.notes}
    data = [path for path, file in draft.hidden.items() if role_of(path) is FileRole.TEST and not file.binary]
    data = [path for path in data if path not in modules and draft.starter.get(path) != draft.hidden[path]]
    words = set(re.findall(r"[\w-]+", name.partition("[")[2]))
    named = [path for path in data if words & {path.rpartition("/")[2].partition(".")[0], *path.split("/")}]
    parts = []
    for path in (named or data)[:_MOST_DATA_FILES]:
        if change := _change(draft.starter.get(path, File(b"")), draft.hidden[path]):
            parts += [f"In `{path.rpartition('/')[2]}`:", fenced(change, "diff")]
    return ["## With this change to the project's test data, its checks must pass", *parts] if parts else []


def _change(old: File, new: File) -> str:
    lines = [lossy_text(file.data).splitlines() for file in (old, new)]
    diff = list(difflib.unified_diff(lines[0], lines[1], n=2, lineterm=""))[2:]
    return "\n".join("..." if line.startswith("@@") else line for line in diff[1:_MOST_DATA_LINES])
