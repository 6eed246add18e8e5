"""What is sent to the model for a case."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from runner import limits
from runner.cases.case import Case, CodingCase, ContractCase, TestsFrom
from runner.edit_format import EditFormat
from runner.errors import InputError
from runner.globs import matching
from runner.languages.python.shadows import shadowable
from runner.patch import Protection, protection_for
from runner.patch.encoding import as_shown
from runner.text import counted, lossy_bytes, lossy_text, shown
from runner.tree import File

Messages = tuple[Mapping[str, Any], ...]

_ROOM_FOR_NAMES = 6 * limits.KIB
_AROUND_A_NAME = 30
_MOST_FOLDERS = 20

# No sample edit in these: small models copy a sample, and then it is the sample that gets judged.
_ASK_FOR_DIFF = """\
Reply with one unified diff that makes the change, and nothing else: no explanation and no code fence.
Write it as `git diff` would. Each file starts with a `--- a/PATH` and a `+++ b/PATH` line, using the paths above \
(`/dev/null` for the missing side of a new or deleted file). Each hunk starts with an `@@` line, and has a few \
unchanged lines around the change, copied exactly."""

_ASK_FOR_SEARCH_REPLACE = """\
Reply with SEARCH/REPLACE blocks that make the change, and nothing else: no explanation.
Write each block as the file's path on a line of its own, using the paths above, and then a code fence that holds: a \
`<<<<<<< SEARCH` line, the lines to replace, a `=======` line, the lines to put in their place, and a \
`>>>>>>> REPLACE` line. Copy the lines to replace exactly, whole and with their indentation, and take enough of them \
that they match in one place only. Blocks apply in order, each to the result of the one before. To create a file, \
leave the lines to replace empty. To delete a file, write its path and `(deleted)` on a line, with no block."""

_ASK_FOR_WHOLE_FILES = """\
Reply with the whole new text of each file that you change or create, and nothing else: no explanation.
Write each as the file's path on a line of its own, using the paths above, and then its text in a code fence. If the \
text has code fences of its own, make yours longer than those. Write every line of the file, the unchanged ones too: \
never put a comment or `...` in their place. Leave out the files that do not change. To delete a file, write its \
path and `(deleted)` on a line, with no fence."""

_ASK_FOR_APPLY_PATCH = """\
Reply with one patch in the `apply_patch` format that makes the change, and nothing else: no explanation.
It starts with a `*** Begin Patch` line and ends with an `*** End Patch` line. Each file starts with an \
`*** Update File: PATH`, `*** Add File: PATH` or `*** Delete File: PATH` line, using the paths above; a \
`*** Move to: PATH` line after an update's renames the file. Each line of an added file starts with `+`. Each hunk of \
an update starts with an `@@` line that has no line numbers, and its lines start with a space (unchanged), `-` or `+`. \
Give a few unchanged lines around the change, copied exactly. If they match in more than one place, put the line that \
opens their class or function after the `@@`."""


@dataclass(frozen=True)
class FormatRequest:
    first: str
    again: str
    """After feedback, which says first that the files are back as they were."""


FORMAT_REQUESTS = {
    EditFormat.DIFF: FormatRequest(_ASK_FOR_DIFF, "Reply with a new, complete unified diff against them."),
    EditFormat.SEARCH_REPLACE: FormatRequest(
        _ASK_FOR_SEARCH_REPLACE, "Reply with a new, complete set of SEARCH/REPLACE blocks against them."
    ),
    EditFormat.WHOLE: FormatRequest(_ASK_FOR_WHOLE_FILES, "Reply with the whole new text of each file to change."),
    EditFormat.APPLY_PATCH: FormatRequest(
        _ASK_FOR_APPLY_PATCH, "Reply with a new, complete `apply_patch` patch against them."
    ),
}


def messages_for(case: Case, edit_format: EditFormat = EditFormat.DIFF) -> Messages:
    if isinstance(case, ContractCase):
        return case.messages
    assert isinstance(case, CodingCase)
    sent = shown_files(case)
    named = _named(case.starter.keys() - sent.keys(), sent)
    files = [_file_section(path, case.starter[path], path in sent) for path in sorted({*sent, *named})]
    if unnamed := case.starter.keys() - sent.keys() - named:
        files.append(_counted_by_folder(unnamed))
    parts = [
        case.prompt.strip(),
        "# Files",
        *(files or ["There are no files yet."]),
        "# Your reply",
        protection_of(case).notice(),
        FORMAT_REQUESTS[edit_format].first,
    ]
    text = "\n\n".join(part for part in parts if part)
    return ({"role": "user", "content": lossy_bytes(text).decode()},)


def _named(unshown: Collection[str], sent: Collection[str]) -> set[str]:
    """As many of the files that are not shown as there is room to name, those beside the shown ones first."""
    folders = {posixpath.dirname(path) for path in sent}
    named, room = set(), _ROOM_FOR_NAMES
    for path in sorted(unshown, key=lambda path: (posixpath.dirname(path) not in folders, path.count("/"), path)):
        room -= len(path) + _AROUND_A_NAME
        if room < 0:
            break
        named.add(path)
    return named


def _counted_by_folder(paths: Collection[str]) -> str:
    counts = Counter(path.partition("/")[0] + "/" if "/" in path else "./" for path in sorted(paths))
    largest = ", ".join(f"{count:,} in {folder}" for folder, count in counts.most_common(_MOST_FOLDERS))
    return f"## {counted(len(paths), 'more file')} (not shown: {largest})"


def protection_of(case: CodingCase) -> Protection:
    protection = protection_for(case.starter, case.protect, case.solution)
    fix_is_in_tests = case.tests_from is TestsFrom.PATCH
    return replace(protection, shadowable=cache(lambda: _shadowable_in(case)), fix_is_in_tests=fix_is_in_tests)


def _shadowable_in(case: CodingCase) -> frozenset[str]:
    """The library modules that a patch to this case may not add."""
    script = case.verifier.text
    # check.py runs beside the starter, so nothing there shadows its imports unless it goes in.
    inside = case.verifier.name != "check.py" or re.search(r"sys\.path|PYTHONPATH|cwd ?=|chdir|cd ", script)
    own = [file.data for path, file in (*case.helpers.items(), *case.hidden.items()) if path.endswith((".py", ".sh"))]
    scripts = [lossy_bytes(script), *own]
    others = [file.data for tree in (case.starter, case.hidden, case.helpers) for file in tree.values()]
    return shadowable(scripts if inside else (), [*scripts, *others], case.prompt)


def shown_files(case: CodingCase) -> dict[str, File]:
    """The starter's files whose text the model gets. Of the rest it gets the names."""
    wanted = case.starter.keys() if case.show is None else matching(case.starter.keys(), case.show)
    return {path: file for path, file in case.starter.items() if path in wanted and not file.link and not file.binary}


def check_size(case: Case) -> None:
    """Raises InputError if the prompt is over the limit."""
    if not isinstance(case, CodingCase):
        if (total := len(repr(messages_for(case)).encode())) > limits.PROMPT_BYTES:
            over = f"{limits.size(total)}, over the limit of {limits.size(limits.PROMPT_BYTES)}"
            raise InputError(f"{shown(case.path)}: the prompt of {case.name} is {over}; cut it down")
        return
    sizes = {f"starter/{path}": len(file.data) for path, file in shown_files(case).items()}
    sizes["prompt.md"] = len(case.prompt.encode())
    if (total := sum(sizes.values())) > limits.PROMPT_BYTES:
        largest = max(sizes, key=sizes.__getitem__)
        raise InputError(
            f"{shown(case.path / largest)}: with this file ({limits.size(sizes[largest])}) the prompt is "
            f"{limits.size(total)}, over the limit of {limits.size(limits.PROMPT_BYTES)}; cut the case down, or list "
            'the files that the model needs under "show" in case.toml'
        )


def _file_section(path: str, file: File, with_text: bool) -> str:
    if file.link:
        return f"## {path} (a link to {lossy_text(file.data)})"
    if not with_text:
        why = "binary" if file.binary else "not shown"
        return f"## {path} ({why}, {limits.size(len(file.data))})"
    if not file.data:
        return f"## {path} (empty)"

    text, is_utf8 = as_shown(file.data)
    notes = []
    if file.executable:
        notes.append("executable")
    if not is_utf8:
        notes.append("not UTF-8, shown as Latin-1")
    if "\r\n" in text:
        notes.append("CRLF line ends")
    if not text.endswith("\n"):
        notes.append("no newline at the end")
    heading = f"## {path}"
    if notes:
        heading += f" ({', '.join(notes)})"

    most_backticks = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, most_backticks + 1)
    body = text.replace("\r\n", "\n").removesuffix("\n")
    return f"{heading}\n{fence}\n{body}\n{fence}"
