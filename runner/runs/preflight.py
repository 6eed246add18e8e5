"""Everything that can be found wrong before a model is paid."""

import contextlib
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace

from runner.cases.case import Case, CodingCase, ContractCase
from runner.errors import InputError, SandboxFault
from runner.runs.attempt import Attempt
from runner.runs.options import RunOptions
from runner.sandbox.choose import open_sandbox
from runner.sandbox.sandbox import Sandbox, Spec
from runner.solvers.agent_model import AgentModel
from runner.text import shown
from runner.verify.job import spec_of
from runner.verify.syntax import verifier_problem
from runner.workspace import Workspace


def sandbox_spec(case: Case) -> Spec | None:
    """The spec of the sandbox that the case needs. None for one that is judged without a sandbox."""
    if isinstance(case, CodingCase):
        return spec_of(case)
    return Spec() if isinstance(case, ContractCase) and case.check else None


def require_network_consent(cases: Sequence[Case], options: RunOptions) -> None:
    for case in cases:
        if isinstance(case, CodingCase) and case.network and not options.allow_network:
            raise InputError(
                f"{shown(case.path / 'case.toml')}: it asks for the network, which model-written code would get too; "
                "pass --allow-network if you accept that, or leave the case out"
            )


@contextlib.contextmanager
def sandbox_for(
    cases: Sequence[Case], options: RunOptions, run: str, say: Callable[[str], None]
) -> Iterator[Sandbox | None]:
    if not any(map(sandbox_spec, cases)):
        yield None
        return
    # A workspace holds solutions, and may lie among the system's folders, such as in /usr/src/app.
    private = {Workspace.root_of(folder) for folder in {case.path.parent for case in cases}}
    sandbox = open_sandbox(
        options.sandbox, run=run, slots=options.sandboxes, say=say, private=private, cluster=options.cluster
    )
    with contextlib.closing(sandbox):
        yield sandbox


def unready(cases: Sequence[Case], sandbox: Sandbox | None) -> dict[str, str]:
    """Builds the images, and gives the problem of each case that could judge no reply.

    Raises SandboxFault when the fault is no single case's: the engine, or the default image.
    """
    problems: dict[str, str] = {}
    prepared: dict[Spec, str | None] = {}
    for case in cases:
        spec = sandbox_spec(case)
        if spec is None or sandbox is None:
            continue
        if spec not in prepared:
            prepared[spec] = _prepare(spec, sandbox)
        if prepared[spec]:
            problems[case.name] = f"{shown(case.path)}: {prepared[spec]}"
        elif isinstance(case, CodingCase) and (problem := verifier_problem(case, sandbox)):
            problems[case.name] = problem
    return problems


def install_agents(attempts: Sequence[Attempt], problems: Container[str], sandbox: Sandbox | None) -> None:
    """Installs the agents before any model is paid for half a comparison. Raises InputError if an `install` fails."""
    for attempt in attempts:
        model, case = attempt.model, attempt.case
        if not (sandbox and isinstance(model, AgentModel) and model.agent.install and isinstance(case, CodingCase)):
            continue
        if attempt.stored or case.name in problems:
            continue
        try:
            sandbox.prepare(replace(spec_of(case), network=False, layer=model.agent.install))
        except SandboxFault as fault:
            if fault.fatal:
                raise
            raise InputError(f"cannot install the agent {model.agent.name} for {case.name}: {fault}") from None


def _prepare(spec: Spec, sandbox: Sandbox) -> str | None:
    try:
        sandbox.prepare(spec)
    except SandboxFault as fault:
        if fault.fatal or spec.image is None:
            raise
        return str(fault)
    return None
