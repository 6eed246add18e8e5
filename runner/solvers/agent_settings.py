"""The agents that a workspace knows: the built-in one, the ready ones, and `[agents.NAME]` in scar.toml."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from runner.cases.folder import Folder
from runner.errors import InputError, did_you_mean
from runner.settings_file import SettingsTable
from runner.text import shown
from runner.tree import Tree
from runner.workspace import Workspace

SHELL = "shell"


@dataclass(frozen=True)
class AgentSettings:
    name: str
    command: str | None = None
    """None for the built-in agent."""
    install: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    folder: Path | None = None
    """Its files are laid over the starter in the agent's sandbox."""

    def read_files(self) -> Tree:
        """Raises InputError if the folder is named, and has none."""
        if self.folder is None:
            return {}
        if not (self.folder.is_dir() and (files := Folder.read(self.folder).files)):
            cause = f"[agents.{self.name}] takes its `files` from here, but this is no folder with files in it"
            raise InputError(f"{shown(self.folder)}: {cause}; put AGENTS.md or the like in such a folder")
        return files


def known_agents(workspace: Workspace) -> dict[str, AgentSettings]:
    ready, own = _ready_agents(), workspace.settings.table("agents")
    agents = {SHELL: AgentSettings(SHELL)}
    for name in {**ready.values, **own.values}:
        agents[name] = _read(name, _with_its_base([name], ready, own), workspace)
    return agents


def _with_its_base(line: list[str], ready: SettingsTable, own: SettingsTable) -> SettingsTable:
    """The settings of the last agent in the line, each of which is the base of the one before."""
    table = _overridden(ready.table(line[-1]), own.table(line[-1]))
    base = table.text("base")
    if base in (None, SHELL):
        return table
    where, known = f"{table.where}: [agents.{line[-1]}]", [SHELL, *ready.values, *own.values]
    if base not in known:
        raise InputError(f'{where}: its base "{base}" is no agent{did_you_mean(base, known)}')
    if base in line:
        raise InputError(f"{where}: it is built on itself ({', '.join([*line, base])}); name another `base`")
    under = _with_its_base([*line, base], ready, own)
    return _overridden(under, replace(table, values={key: it for key, it in table.values.items() if key != "base"}))


@cache
def _ready_agents() -> SettingsTable:
    return SettingsTable.read(Path(__file__).with_name("ready_agents.toml")).table("agents")


def _overridden(under: SettingsTable, own: SettingsTable) -> SettingsTable:
    """One agent's settings with another's over them: key by key, and in `env` variable by variable."""
    env = {**under.table("env").values, **own.table("env").values}
    return replace(own, values={**under.values, **own.values, "env": env})


def _read(name: str, table: SettingsTable, workspace: Workspace) -> AgentSettings:
    where = f"{table.where}: [agents.{name}]"
    if name == SHELL or not re.fullmatch(r"[\w.-]+", name):
        raise InputError(f"{where} needs another name: not {SHELL}, and of letters, digits, dots and dashes")
    command = table.only("base", "files", "command", "install", "env").text("command")
    _require_a_way_to_start(table, where)
    env = table.table("env")
    for variable in env.values:
        if not re.fullmatch(r"[A-Za-z_]\w*", variable):
            raise InputError(f'{where}: "{variable}" in env is not the name of a variable')
    variables, files = {each: env.text(each) or "" for each in env.values}, table.text("files")
    folder = workspace.root / Path(files).expanduser() if files else None
    return AgentSettings(name, command or None, table.text("install"), variables, folder)


def _require_a_way_to_start(table: SettingsTable, where: str) -> None:
    if table.text("base") == SHELL:
        if stray := next((key for key in ("command", "install", "env") if table.values.get(key)), None):
            raise InputError(f'{where}: "{stray}" cannot apply to {SHELL}, whose loop runs on the host; take it out')
    elif not (table.text("command") or "").strip():
        raise InputError(f'{where} has no "command"; give the one that starts the agent, or a `base` to build on')
    for key in ("command", "install"):
        if "\N{NO-BREAK SPACE}" in (table.text(key) or ""):
            raise InputError(f'{where}: "{key}" has a no-break space, which a shell takes for a letter; retype it')
