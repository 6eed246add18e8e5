"""How a run goes, apart from its cases and models."""

from dataclasses import dataclass
from typing import Any

from runner.cases.settings import timeout_in
from runner.workspace import Workspace

MODEL_KEYS = ("temperature", "max_tokens", "seed", "request_timeout", "retries")


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    repeat: int = 1
    jobs: int = 4
    """Model calls at once."""
    timeout: float | None = None
    """Seconds for every verifier, in place of each case's own."""
    strict: bool = False
    feedback: int = 0
    max_cost: float | None = None
    sandbox: str = "auto"
    sandboxes: int | None = None
    """Verifiers at once. By default it goes by the CPU count."""
    allow_network: bool = False
    allow_secrets: bool = False


def configured(workspace: Workspace) -> dict[str, Any]:
    """What scar.toml's [run] table sets, by the names of RunOptions, with `models` and `fail_under` beside them.

    Its `timeout` is read with the cases, since it yields to theirs; MODEL_KEYS likewise with the models.
    """
    table = workspace.settings.table("run")
    values = {
        "models": table.texts("models"),
        "repeat": table.integer("repeat", least=1),
        "jobs": table.integer("jobs", least=1),
        "strict": table.flag("strict"),
        "feedback": table.integer("feedback"),
        "max_cost": table.number("max_cost"),
        "fail_under": table.number("fail_under", most=100),
        "sandbox": table.choice("sandbox", ("auto", "docker", "bwrap")),
        "sandboxes": table.integer("sandboxes", least=1),
    }
    table.only(*values, "timeout", *MODEL_KEYS)
    timeout_in(table)
    return {name: value for name, value in values.items() if value is not None}
