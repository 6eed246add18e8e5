"""pytest: its settings and tox's in shared files, and its usual command."""

import re
import tomllib
from functools import partial
from typing import NamedTuple

from runner.languages.settings import SettingsFormat, take
from runner.languages.toolchain import ProjectFiles, as_arguments

DECLARES_TEST = r"(?m)^\s*(?:async )?def test|^class .*\(.*Test"

_TOML_KEYS = (("tool", "pytest"), ("tool", "tox"), ("project", "entry-points", "pytest11"))
_INI_HEADER = r"\[\s*(?:(?:tool:)?pytest|(?:tox:)?tox|testenv(?::[^\]\n]*)?)\s*\]"
_TOML_HEADER = (
    r"""\[+\s*(?:["']?tool["']?\s*\.\s*["']?(?:pytest|tox)|project\.entry-points\.["']?pytest11)["']?\s*[.\]]"""
)
_BEFORE_A_HEADER = re.compile(r"(?<=[\n\r\f\v\x1c-\x1e\x85\u2028\u2029])(?=\[[^\n#;]{1,200}\][ \t]*+(?:[#;\r\n]|$))")


def whole_suite(home: str) -> str:
    """The command that runs every test that the project's own settings choose."""
    return f"python3 -m pytest -q {as_arguments([home])}" if home else "python3 -m pytest -q"


def usual_command(tree: ProjectFiles, home: str, tests: list[str]) -> str | None:
    files = [path for path in tests if re.search(DECLARES_TEST, tree.text(path))]
    files = [path for path in files if not path.endswith(("/__init__.py", "conftest.py"))]
    return f"python3 -m pytest -q {as_arguments(files)}" if files else None


def _toml_parts(text: str) -> tuple[object, object]:
    data = tomllib.loads(text)
    return [take(data, keys) for keys in _TOML_KEYS], data


class _Section(NamedTuple):
    text: str
    is_pytests: bool


def _sections(header: str, text: str) -> list[_Section]:
    return [_Section(piece, re.match(header, piece) is not None) for piece in _BEFORE_A_HEADER.split(text)]


def _ini_parts(header: str, text: str) -> tuple[object, object]:
    settings, rest = [], []
    for section in _sections(header, text):
        if section.is_pytests:
            lines = (line.rstrip() for line in section.text.splitlines())
            settings += [line for line in lines if line and not line.lstrip().startswith(("#", ";"))]
        elif section.text.strip():
            rest.append(section.text.strip())
    return settings, rest


def _sections_put_back(header: str, old: str, new: str) -> str:
    """The new text with pytest's old sections, where the first of the new ones stood or else at the end."""
    kept = "".join(section.text for section in _sections(header, old) if section.is_pytests)
    sections = _sections(header, new)
    first = next((at for at, section in enumerate(sections) if section.is_pytests), len(sections))
    before = "".join(section.text for section in sections[:first])
    after = "".join(section.text for section in sections[first:] if not section.is_pytests)
    text = ""
    for part in filter(None, (before, kept, after)):
        if text and not text.endswith("\n"):
            text += "\n"
        text += part
    return text


_WORDS = ("pytest", "tool.tox", "[testenv")
_INI = SettingsFormat(partial(_ini_parts, _INI_HEADER), partial(_sections_put_back, _INI_HEADER), _WORDS)
_TOML = SettingsFormat(_toml_parts, partial(_sections_put_back, _TOML_HEADER), _WORDS)
SETTINGS = {"pyproject.toml": _TOML, "setup.cfg": _INI, "tox.ini": _INI}
