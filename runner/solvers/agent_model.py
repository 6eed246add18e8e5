"""`MODEL+AGENT`: a model inside an agent, which a run treats as one more model."""

from dataclasses import dataclass, field
from typing import Any

from runner.cases.hashing import hash_of, tree_hash
from runner.errors import InputError, did_you_mean
from runner.models.model import Model, Reply, Request
from runner.solvers.agent_settings import AgentSettings, known_agents
from runner.text import one_line
from runner.tree import Tree
from runner.workspace import Workspace


@dataclass(frozen=True)
class AgentModel:
    model: Model
    agent: AgentSettings
    files: Tree = field(default_factory=dict, compare=False)
    """The agent's, as they were when the command began."""

    @property
    def name(self) -> str:
        return f"{self.model.name}+{self.agent.name}"

    @property
    def concurrency(self) -> int | None:
        return getattr(self.model, "concurrency", None)

    @property
    def asked_with(self) -> dict[str, Any]:
        own = {"agent": self.agent_hash, "files": self.files and f"#{tree_hash(self.files)[:16]}"}
        return {**getattr(self.model, "asked_with", {}), **{name: value for name, value in own.items() if value}}

    @property
    def agent_hash(self) -> str | None:
        """Of how an agent with a command is installed and started."""
        agent = self.agent
        return f"#{hash_of(agent.command, agent.install, dict(agent.env))}" if agent.command else None

    def ask(self, request: Request) -> Reply:
        """Asks the model alone. A contract case has no tree to work in, so it is asked in this way."""
        return self.model.ask(request)


def split_name(name: str, workspace: Workspace) -> tuple[str, str | None]:
    """The model and the agent. A `+` before anything but an agent's name is part of the model's."""
    model, plus, agent = name.rpartition("+")
    return (model, agent) if plus and model and agent in known_agents(workspace) else (name, None)


def with_agent(name: str, agent: str | None, workspace: Workspace) -> str:
    """What rows call the model under `--agent`. One that names an agent of its own keeps that."""
    if agent is None or split_name(name, workspace)[1]:
        return name
    return f"{name}+{_settings_of(agent, workspace).name}"


def in_agent(model: Model, agent: str | None, workspace: Workspace) -> Model:
    if agent is None:
        return model
    if not getattr(model, "calls_tools", True):
        cause = f"{one_line(model.name, 80)} makes no tool calls, so it cannot run inside an agent"
        raise InputError(f"{cause}; name a model at an endpoint")
    settings = _settings_of(agent, workspace)
    if settings.command is not None and not getattr(model, "takes_relayed_requests", False):
        raise InputError(f"the agent {agent} needs a model at an endpoint, which {one_line(model.name, 80)} is not")
    if settings.command is not None and "system" in getattr(model, "asked_with", {}):
        cause = f"the `system` of {one_line(model.name, 80)} would never reach {agent}, which writes its own"
        raise InputError(f"{cause}; put the text in the `files` of an agent that is built on it, or take it out")
    return AgentModel(model, settings, settings.read_files())


def _settings_of(agent: str, workspace: Workspace) -> AgentSettings:
    agents = known_agents(workspace)
    if agent not in agents:
        hint = did_you_mean(agent, agents) or f" (known: {', '.join(agents)})"
        raise InputError(f'there is no agent "{agent}"{hint}; add [agents.{agent}] to scar.toml')
    return agents[agent]
