"""What an agent's requests show of its set-up: whether its files reached the model, and how it began."""

import json
import re
from typing import Any

from runner.cases.hashing import hash_of, tree_hash
from runner.solvers.stored_turns import RequestText
from runner.text import decode
from runner.tree import File, Tree

_UNSENT = re.compile(r"(?s)\A---\r?\n.*?\n---\r?\n|<!--.*?-->")
"""A skill's front matter is listed whether or not the skill is loaded, and some agents take comments out."""
_MCP_SERVER = re.compile(r'(?m)^\[mcp_servers\."?([\w-]+)')
_MOST_LINES = 40


class Sent:
    def __init__(self, files: Tree, starter: Tree, destination: object) -> None:
        """`destination` is the endpoint, the model and its settings. None if no request leaves this process."""
        self._files, self._destination = files, destination
        self._signs = {path: _signs_of(file, starter.get(path)) for path, file in files.items()}
        self._loaded: set[str] = set()
        self.request_hash: str | None = None
        """Of the first request, less its times and ids."""

    def note(self, asked: RequestText) -> None:
        if self.request_hash is None and self._destination:
            self.request_hash = hash_of(asked.digest, self._destination)
        for path in self._signs.keys() - self._loaded:
            signs = self._signs[path]
            if signs and 2 * sum(sign in asked.text for sign in signs) >= len(signs):
                self._loaded.add(path)

    @property
    def agent_files(self) -> dict[str, dict[str, Any]]:
        return {
            path: {"hash": tree_hash({path: file})[:16], "loaded": path in self._loaded}
            for path, file in sorted(self._files.items())
        }


def _signs_of(file: File, replaced: File | None) -> list[str]:
    """Texts of which half are in a request that has this file, as JSON spells them.

    They are its longest lines, and new ones if it has any. An MCP server's settings show only in its tools' names.
    """
    if servers := _mcp_servers(_text(file)):
        return [f"mcp__{name}" for name in servers]
    lines = _lines(file)
    new = lines - _lines(replaced) if replaced else lines
    longest = sorted(new or lines, key=lambda line: (-len(line), line))[:_MOST_LINES]
    return [json.dumps(line, ensure_ascii=False)[1:-1] for line in longest]


def _lines(file: File) -> set[str]:
    return {line.strip() for line in _UNSENT.sub("", _text(file)).splitlines() if re.search(r"\w", line)}


def _text(file: File) -> str:
    return decode(file.data, "replace")


def _mcp_servers(text: str) -> list[str]:
    """Their names, from Claude Code's JSON or Codex's TOML."""
    try:
        return list(json.loads(text)["mcpServers"])
    except (ValueError, KeyError, TypeError):
        return _MCP_SERVER.findall(text)
