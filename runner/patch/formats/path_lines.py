"""The line that names the file of a SEARCH/REPLACE block or of a whole file, however a model has dressed it up."""

import re
from collections.abc import Container

from runner.patch.edits import Edit
from runner.patch.formats.scanner import FormatReader

_LONGEST_LINE = 1100
_DECORATIONS = (
    re.compile(r"(?:#{1,6}|//|[-*]|\d{1,3}\.) +(.+)"),
    re.compile(r"(?:<!--|/\*) *(.+?) *(?:-->|\*/)"),
    re.compile(r"(.+):"),
    re.compile(r"(.+) \([^()]{1,80}\)"),
    re.compile(r"(?i)\**(?:(?:new|updated|modified) )?(?:file ?name|file ?path|file|path)\**:(?:\*\* )? *(.+)"),
    re.compile(r"\*(.+)\*"),
    re.compile(r"`(.+)`"),
    re.compile(r'"(.+)"'),
)
_PATH = re.compile(r"[\w.~/\\@+\[-][\w.~/\\@+$=,:()\[\]-]*")
_HAS_EXTENSION = re.compile(r"\.[A-Za-z]\w*$")
_NAME_WITHOUT_EXTENSION = re.compile(r"[A-Z][a-z]+file|[A-Z_]{4,}|[a-z][a-z\d_-]+")
_QUOTED = re.compile(r"`([^`]{1,200})`|\*\*([^*`]{1,200})\*\*")
_DELETED = re.compile(r"(?i)(.+?):? +[*_`]*\(deleted\)([*_`]*)")


def name_on(line: str, files: Container[str]) -> str | None:
    """The path on a line that holds nothing else. `files` are the starter's, which may be called anything."""
    if len(line) > _LONGEST_LINE:
        return None
    name = line
    while name not in files and (bare := _less_one_decoration(name)):
        name = bare
    if name in files:
        return name
    if name != line:
        name = name.replace("\\_", "_")
    stands_alone = name == line or f"`{name}`" in line
    if _is_path(name, files, stands_alone=stands_alone):
        return name
    return None


def _is_path(name: str, files: Container[str], *, stands_alone: bool) -> bool:
    """Whether a name that the starter lacks reads as a path. `stands_alone`: it is the whole line, or in backticks."""
    if not _PATH.fullmatch(name):
        return stands_alone and _is_path_with_spaces(name, files)
    if _HAS_EXTENSION.search(name):
        return True
    if "/" in name:
        return name[-1].isalnum()
    if _NAME_WITHOUT_EXTENSION.fullmatch(name):
        return stands_alone or name.endswith("file")
    return False


def _less_one_decoration(text: str) -> str | None:
    for decoration in _DECORATIONS:
        if match := decoration.fullmatch(text):
            return match[1].strip()
    return None


def _is_path_with_spaces(name: str, files: Container[str]) -> bool:
    """Whether a few words are a path, and not a short sentence such as "Update shop.py"."""
    words = name.split(" ")
    begins_sentence = words[0].istitle() and "/" not in words[0]
    if begins_sentence or len(words) > 4 or any(word in files for word in words):
        return False
    return all(map(_PATH.fullmatch, words)) and _HAS_EXTENSION.search(name) is not None


def name_in_fence(info: str, files: Container[str]) -> str | None:
    """The path in a fence's info string, as in `python shop.py`, `python:shop.py` or `py title="shop.py"`."""
    last_word = re.split(r"[ :=]", info)[-1].strip("\"'")
    is_path = last_word in files or (_PATH.fullmatch(last_word) and _HAS_EXTENSION.search(last_word))
    return last_word if is_path else None


def name_in_sentence(prose: str, files: Container[str]) -> str | None:
    """The one file that a sentence names: one of the starter's, or a new one in backticks or bold."""
    words = [word.rstrip(".") for word in re.findall(r"[\w./-]+", prose)]
    names = {word for word in words if word in files}
    if not names and re.search(r"(?i)\b(?:creat|new|add)", prose):
        quoted = [code or bold for code, bold in _QUOTED.findall(prose)]
        names = {text for text in quoted if _PATH.fullmatch(text) and _HAS_EXTENSION.search(text)}
    return names.pop() if len(names) == 1 else None


class DeletionReader(FormatReader):
    """Reads `PATH (deleted)`, which the prompt offers where the format itself has no way to delete a file."""

    def take_line(self, line: str) -> bool:
        scanner = self.scanner
        match = _DELETED.fullmatch(line) if len(line) <= _LONGEST_LINE else None
        if not match:
            return False
        files = scanner.paths.starter
        name = name_on(match[1], files) or name_on(match[1] + match[2], files)
        if name is None:
            return False
        scanner.begin(Edit(scanner.block, name, name, format=scanner.asked, deletes=True))
        scanner.edit_is_complete = True
        return True
