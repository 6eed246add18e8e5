"""A user's own agent: its command runs in the sandbox, and reaches the model only through the relay."""

import json
from dataclasses import replace

from runner import inside, limits
from runner.errors import Fault, SandboxFault
from runner.failures import Reason
from runner.limits import MIB
from runner.models.http.json_fields import parse
from runner.models.http.model import HttpModel
from runner.results.trajectory import AgentEnd, AgentStart
from runner.sandbox.layout import CASE
from runner.sandbox.sandbox import Job
from runner.sandbox.session import Session
from runner.solvers.agent import Agent, Assignment
from runner.solvers.relay import Relay
from runner.solvers.slips import Slip
from runner.solvers.steps import Steps
from runner.text import last_lines, lossy_bytes
from runner.tree import File

_FOLDER = ".scar"
_OWN_MEMORY = 1024 * MIB
"""For the agent itself, beside what the case's code may use."""
_DUMMY_KEY = "sk-scar-relay-needs-no-key"


class OwnAgent(Agent):
    @property
    def _http_model(self) -> HttpModel:
        assert isinstance(self.model.model, HttpModel)
        return self.model.model

    def job_for(self, assignment: Assignment) -> Job:
        job, agent, model = super().job_for(assignment), self.model.agent, self._http_model.settings
        given = {
            "SCAR_PROMPT": f"{CASE}/{_FOLDER}/prompt.md",
            "SCAR_MODEL": model.id,
            "SCAR_API": model.endpoint.api,
            **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), _DUMMY_KEY),
        }
        settings = {"command": agent.command, "given": given, "env": dict(agent.env)}
        fixed = {
            "prompt.md": File(assignment.prompt.encode()),
            "agent.json": File(json.dumps(settings | {"most_bytes": limits.RELAYED_BYTES}).encode()),
            "relay.py": inside.script("relay.py"),
        }
        spec = replace(job.spec, layer=agent.install, memory=job.spec.memory + _OWN_MEMORY)
        return replace(job, spec=spec, fixed={**job.fixed, **{f"{_FOLDER}/{name}": fixed[name] for name in fixed}})

    def work(self, assignment: Assignment, session: Session) -> AgentEnd:
        name, steps = self.model.agent.name, assignment.steps
        steps.begin(AgentStart(name, self.model.model.name, assignment.prompt), can_resume=False)
        end = Relay(assignment, session, self._http_model).serve()
        if not steps.trajectory.steps:
            how = "ran out of time" if end.limit else f"ended with status {end.exit_code}"
            fix = f"check `command` and `install` under [agents.{name}], and that the image has python3"
            raise SandboxFault(f"the agent {name} {how} before it had called the model{_said(end)}; {fix}", log=end.log)
        arguments = (parse(lossy_bytes(call.arguments)) for call in steps.replies[-1].calls)
        died_of_a_call = end.exit_code and None in arguments
        if not end.limit and (steps.slip is Slip.BOTCHED_CALL or died_of_a_call):
            return replace(end, limit=Reason.MALFORMED_CALL)
        return replace(end, limit=Reason.TRUNCATED) if not end.limit and steps.replies[-1].cut_off else end

    def excuse(self, end: AgentEnd, steps: Steps) -> Fault | None:
        """Also excuses an agent that exits with an error. With no status, the model's command killed the sandbox."""
        if not end.exit_code or end.limit or steps.replies[-1].refusal is not None:
            return super().excuse(end, steps)
        cause = f"the agent {self.model.agent.name} ended with status {end.exit_code}, having changed nothing"
        fix = "if that is how it gives up, end its `command` with `|| true`"
        return SandboxFault(f"{cause}{_said(end)}; {fix}", log=end.log)


def _said(end: AgentEnd) -> str:
    return f": {last_lines(end.log, 2)}" if end.log.strip() else ""
