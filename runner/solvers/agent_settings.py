"""The agents that a workspace knows: the built-in one, the ready ones, and `[agents.NAME]` in scar.toml."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from runner.errors import InputError
from runner.settings_file import SettingsTable
from runner.workspace import Workspace

SHELL = "shell"


@dataclass(frozen=True)
class AgentSettings:
    name: str
    command: str | None = None
    """None for the built-in agent."""
    install: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)


def known_agents(workspace: Workspace) -> dict[str, AgentSettings]:
    ready, own = _ready_agents(), workspace.settings.table("agents")
    agents = {SHELL: AgentSettings(SHELL)}
    for name in {**ready.values, **own.values}:
        agents[name] = _read(name, _overridden(ready.table(name), own.table(name)))
    return agents


@cache
def _ready_agents() -> SettingsTable:
    return SettingsTable.read(Path(__file__).with_name("ready_agents.toml")).table("agents")


def _overridden(ready: SettingsTable, own: SettingsTable) -> SettingsTable:
    """The ready agent's settings with the user's own over them: key by key, and in `env` variable by variable."""
    env = {**ready.table("env").values, **own.table("env").values}
    return replace(own, values={**ready.values, **own.values, "env": env})


def _read(name: str, table: SettingsTable) -> AgentSettings:
    where = f"{table.where}: [agents.{name}]"
    if name == SHELL or not re.fullmatch(r"[\w.-]+", name):
        raise InputError(f"{where} needs another name: not {SHELL}, and of letters, digits, dots and dashes")
    command = table.only("command", "install", "env").text("command")
    if not command or not command.strip():
        raise InputError(f'{where} has no "command"; give the one that starts the agent')
    for key in ("command", "install"):
        if "\N{NO-BREAK SPACE}" in (table.text(key) or ""):
            raise InputError(f'{where}: "{key}" has a no-break space, which a shell takes for a letter; retype it')
    env = table.table("env")
    for variable in env.values:
        if not re.fullmatch(r"[A-Za-z_]\w*", variable):
            raise InputError(f'{where}: "{variable}" in env is not the name of a variable')
    return AgentSettings(name, command, table.text("install"), {each: env.text(each) or "" for each in env.values})
