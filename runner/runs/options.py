"""How a run goes, apart from its cases. Each field is a flag, and most are keys of `[run]` in scar.toml."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from runner.declared import Count, Flag, Percent, Positive, Seconds, Texts, Whole, converted, one_of, settings_of
from runner.edit_format import NAMES
from runner.errors import InputError
from runner.models.settings import ModelOptions
from runner.sandbox.choose import CHOICES
from runner.settings_file import keys_of
from runner.workspace import Workspace

_EditFormat = Annotated[str, one_of(NAMES)]


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    repeat: Annotated[Count, Flag("Attempts a case and model", "N")] = 1
    jobs: Annotated[Count, Flag("Model calls at once", "N", short="-j")] = 4
    feedback: Annotated[Whole, Flag("After a failure, say why and allow N more tries", "N")] = 0
    edit_format: Annotated[_EditFormat | None, Flag("How to ask every model for the change (default diff)")] = None
    max_cost: Annotated[Positive | None, Flag("Start no attempt likely to go past this", "USD", inherited=False)] = None

    agent: Annotated[
        str | None, Flag("Run each model inside this agent, such as the built-in `shell`", "NAME", in_toml=False)
    ] = None
    """A model whose name ends in `+AGENT` keeps that one."""
    max_steps: Annotated[Count, Flag("An agent's model calls an attempt", "N")] = 100
    agent_timeout: Annotated[Seconds, Flag("An agent's time", "SECONDS")] = 1800
    agent_cost: Annotated[Positive | None, Flag("What an agent may spend on one attempt", "USD")] = None

    timeout: Annotated[Seconds | None, Flag("For each verifier, whatever its case says", "SECONDS")] = None
    strict: Annotated[bool, Flag("A reply that needs any repair is a crash", negatable=True)] = False
    no_controls: Annotated[bool, Flag("Do not first try each case's starter and solution", in_toml=False)] = False
    sandbox: Annotated[
        str,
        one_of(CHOICES),
        Flag("Where code runs: auto is Docker, or else bubblewrap", envvar="SCAR_SANDBOX"),
    ] = "auto"
    sandboxes: Annotated[Count | None, Flag("Verifiers at once (default: by CPUs)", "N")] = None
    cluster: Annotated[
        str | None, Flag("Run the sandboxes on this Dask cluster's workers; `none` for this machine", "ADDRESS")
    ] = None

    # Consent is never taken from a file.
    allow_network: Annotated[
        bool, Flag("Give the network to cases whose case.toml asks for it", in_toml=False, inherited=False)
    ] = False
    allow_secrets: Annotated[bool, Flag("Send prompts that seem to hold a secret", in_toml=False, inherited=False)] = (
        False
    )

    def __post_init__(self) -> None:
        for name, setting in settings_of(RunOptions).items():
            try:
                converted(getattr(self, name), setting.kind)
            except ValueError as wanted:
                raise InputError(f"{name} must be {wanted}, not {getattr(self, name)}") from None


@dataclass(frozen=True)
class RunAim:
    """The keys of `[run]` that only the command line reads."""

    models: Texts = ()
    fail_under: Annotated[Percent | None, Flag("Exit 1 below this pass rate (0.8, or 80)", "RATE")] = None


def options_for(workspace: Workspace, given: Mapping[str, Any]) -> RunOptions:
    """scar.toml's options, and over them those in `given` that are not None."""
    values = configured(workspace) | {name: value for name, value in given.items() if value is not None}
    return RunOptions(**{name: values[name] for name in settings_of(RunOptions) if name in values})


def configured(workspace: Workspace) -> dict[str, Any]:
    """What `[run]` sets of RunOptions and RunAim, less the keys that yield to a case's or a model's own."""
    table = workspace.settings.table("run").only(*keys_of(RunOptions), *keys_of(RunAim), *keys_of(ModelOptions))
    values = table.given(RunOptions) | table.given(RunAim)
    return {name: value for name, value in values.items() if name not in ("timeout", "edit_format")}
