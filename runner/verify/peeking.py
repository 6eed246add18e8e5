"""Code that reads the tests or looks for their runner. That cannot be stopped, so a person is shown such a pass."""

import posixpath
import re

from runner.cases.case import CodingCase
from runner.languages import LANGUAGES
from runner.languages.lines import COMMENT
from runner.text import lossy_text, one_line
from runner.verify.job import sources_of

_PEEK = "|".join(pattern for language in LANGUAGES for pattern in language.peeks)
_LOADED_UNNAMED = tuple(ending for language in LANGUAGES for ending in language.loaded_unnamed)
_NEW_FILE = re.compile(r"^(?=diff --git )", re.M)
_PATH = re.compile(r'^\+\+\+ "?b/(.*?)"?$', re.M)


def peek_in(diff: str, case: CodingCase) -> str | None:
    """`FILE: LINE` for the first added line that does what neither its file nor the solution does."""
    names = _names_of_verifiers_files(case)
    for path, lines in _added_lines(diff).items():
        known = case.solution or ""
        if path in case.starter:
            known += lossy_text(case.starter[path].data)
        elif not _is_used(path, diff):
            continue
        for line in lines:
            if any(sign not in known for sign in _signs_in(line, names)):
                return one_line(f"{path}: {line}", 200)
    return None


def _names_of_verifiers_files(case: CodingCase) -> list[str]:
    """The names that code would not hold by chance: those with an ending, and not such as `__init__.py`."""
    names = {posixpath.basename(path) for path in sources_of(case, case.starter).own}
    return [name for name in names if "." in name[1:] and not name.startswith("__")]


def _signs_in(line: str, names: list[str]) -> list[str]:
    """The parts of a line that look for a test runner, or name one of these files."""
    if COMMENT.match(line):
        return []
    named = [name for name in names if _names_file(line, name)]
    return re.findall(_PEEK, line) + named


def _added_lines(diff: str) -> dict[str, list[str]]:
    added = {}
    for part in _NEW_FILE.split(diff):
        if path := _PATH.search(part):
            added[path[1]] = [line[1:] for line in part[path.end() :].split("\n") if line.startswith("+")]
    return added


def _is_used(path: str, diff: str) -> bool:
    """Whether a new file is loaded. Any other is a scratch script or a log, which may well name the tests."""
    stem = posixpath.basename(path).partition(".")[0]
    others = (line for other, lines in _added_lines(diff).items() if other != path for line in lines)
    return path.endswith(_LOADED_UNNAMED) or any(stem in line for line in others)


def _names_file(line: str, name: str) -> bool:
    return name in line and re.search(rf"[\"'`/]{re.escape(name)}\b", line) is not None
