"""What `scar doctor` looks at, in the order in which a run would meet it. A failure never hides the later findings."""

import secrets
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from runner.analysis import gate, stale
from runner.cases.case import Case
from runner.cases.find import Broken, survey
from runner.cases.secrets import Policy
from runner.errors import InputError, SandboxFault, ScarError
from runner.models.endpoint import NO_ENDPOINT_MEND
from runner.models.probe import DEFAULT, probe_endpoints
from runner.runs.options import configured
from runner.sandbox import engine, probe
from runner.sandbox.choose import NO_CLUSTER, open_sandbox
from runner.sandbox.images import default_tag, find_image
from runner.sandbox.sandbox import Sandbox, Spec
from runner.settings_file import Table
from runner.setup.case_images import images_of
from runner.text import counted, shown
from runner.workspace import Workspace

Say = Callable[[str], None]


class Status(StrEnum):
    OK = "ok"
    NOTE = "note"
    FAIL = "fail"


@dataclass(frozen=True)
class Finding:
    check: str
    status: Status
    message: str
    mend: str | None = None


_LIMITS = ("memory", "processes")
_MENDS = {
    ("docker", True): "give the engine that cgroup controller: `docker info` warns of those it lacks, "
    "and a rootless one needs cgroup v2 with delegation",
    ("docker", False): "the engine did not do as it was told; use Docker Engine 20.10 or later, or --sandbox bwrap",
    ("bwrap", True): "use --sandbox docker",
    ("bwrap", False): "upgrade bubblewrap, or use --sandbox docker",
}
"""By the sandbox, and by whether the broken promise is a limit."""


def examine(
    *,
    sandbox: str | None,
    cluster: str | None,
    base_url: str | None,
    endpoint: bool,
    environ: Mapping[str, str],
    say: Say,
) -> Iterator[Finding]:
    workspace = Workspace(Path.cwd(), Table({}, "scar.toml"))
    cases: list[Case] = []
    try:
        workspace = Workspace.find()
        settings = configured(workspace)
        sandbox = sandbox or settings.get("sandbox")
        cluster = settings.get("cluster") if cluster is None else cluster
    except InputError as error:
        yield _failure("workspace", error)
    else:
        yield from _workspace(workspace, cases)
        yield from _settings(workspace)
    yield from _sandbox(sandbox or "auto", None if cluster == NO_CLUSTER else cluster, workspace, cases, say)
    if endpoint:
        yield from _endpoints(workspace, environ, base_url)


def _workspace(workspace: Workspace, cases: list[Case]) -> Iterator[Finding]:
    """Adds the cases that load to `cases`."""
    try:
        found = survey(workspace)
    except InputError as error:
        yield _split("workspace", Status.NOTE, str(error))
        return
    cases += [case for case in found if isinstance(case, Case)]
    yield Finding("workspace", Status.OK, f"{workspace.root}: {counted(len(cases), 'case')}")
    yield from (_failure("case", case.problem) for case in found if isinstance(case, Broken))
    try:
        tempfile.TemporaryFile(dir=workspace.results if workspace.results.exists() else workspace.root).close()
    except OSError as error:
        detail = f"cannot write to {shown(workspace.results)}: {error.strerror}"
        yield Finding("results", Status.FAIL, detail, "make it a folder that you can write to")


def _settings(workspace: Workspace) -> Iterator[Finding]:
    """The sections of scar.toml that no other check reads."""
    readers: tuple[Callable[[], object], ...] = (
        lambda: Policy.of(workspace),
        lambda: gate.Thresholds.read(workspace.settings, {}),
        lambda: stale.Thresholds.read(workspace.settings),
    )
    for read in readers:
        try:
            read()
        except InputError as error:
            yield _failure("workspace", error)


def _sandbox(choice: str, cluster: str | None, workspace: Workspace, cases: list[Case], say: Say) -> Iterator[Finding]:
    warnings: list[str] = []

    def hear(line: str) -> None:
        (warnings.append if line.startswith(("warning: ", "note: ")) else say)(line)

    run = f"doctor-{secrets.token_hex(6)}"
    try:
        with closing(open_sandbox(choice, run=run, say=hear, private=[workspace.root], cluster=cluster)) as sandbox:
            if cluster is None:
                yield from _docker(sandbox, cases) if sandbox.name == "docker" else _bubblewrap(cases)
            else:
                yield Finding("cluster", Status.OK, f"{cluster} answers; each check below runs on one of its workers")
            yield from examine_inside(sandbox)
    except (SandboxFault, InputError) as fault:
        yield _failure("sandbox" if cluster is None else "cluster", fault)
    yield from (Finding("sandbox", Status.NOTE, line.partition(": ")[2]) for line in warnings)


def _docker(sandbox: Sandbox, cases: list[Case]) -> Iterator[Finding]:
    with closing(engine.connect()) as client:
        with engine.asking("ask the engine's version"):
            version = client.version()
        about = f"Docker {version.get('Version')} ({version.get('Os')}/{version.get('Arch')}) at {engine.location()}"
        if version.get("Os") != "linux":
            raise SandboxFault(f"{about} does not run Linux containers; switch it to Linux containers")
        yield Finding("sandbox", Status.OK, about)
        sandbox.prepare(Spec())
        default = find_image(client, None)
        yield Finding("image", Status.OK, default.label if default else default_tag())
        for image, names in list(images_of(cases).items())[1:]:
            if found := find_image(client, image):
                yield Finding("image", Status.OK, f"{found.label}, for {_some(names)}")
            else:
                detail = f"not here yet, for {_some(names)}"
                yield Finding("image", Status.NOTE, detail, "`scar image` builds or pulls it, as would the first run")


def _bubblewrap(cases: list[Case]) -> Iterator[Finding]:
    yield Finding("sandbox", Status.OK, "bubblewrap, with the tools in this host's /usr")
    if names := [name for image, users in images_of(cases).items() if image is not None for name in users]:
        detail = f"bubblewrap cannot run a case that has its own image: {_some(names)}"
        yield Finding("image", Status.FAIL, detail, "use --sandbox docker, or leave those cases out of the run")


def examine_inside(sandbox: Sandbox) -> Iterator[Finding]:
    missing = probe.missing_tools(sandbox)
    if missing:
        mend = (
            "`scar image --default --rebuild`" if sandbox.name == "docker" else "install the system's packages for them"
        )
        yield Finding("tools", Status.FAIL, f"the sandbox lacks {', '.join(missing)}", mend)
    else:
        yield Finding("tools", Status.OK, ", ".join(probe.TOOLS))
    if "python3" in missing:
        yield Finding("isolation", Status.FAIL, "not tried, since the probe needs python3", "mend the tools first")
        return
    for promise in probe.probe(sandbox):
        cure = None if promise.kept else _MENDS.get((sandbox.name, promise.name in _LIMITS), "use --sandbox docker")
        yield Finding(promise.name, Status.OK if promise.kept else Status.FAIL, promise.seen, cure)


def _endpoints(workspace: Workspace, environ: Mapping[str, str], base_url: str | None) -> Iterator[Finding]:
    for found in probe_endpoints(workspace, environ, base_url):
        # `reference` and replayed replies need no endpoint, so having none is no failure.
        unset = found.mend == NO_ENDPOINT_MEND and found.name == DEFAULT
        status = Status.OK if found.ok else Status.NOTE if unset else Status.FAIL
        detail = found.detail if found.name == DEFAULT else f"{found.name}: {found.detail}"
        yield Finding("endpoint", status, detail, found.mend)


def _failure(check: str, error: ScarError | str) -> Finding:
    return _split(check, Status.FAIL, str(error))


def _split(check: str, status: Status, message: str) -> Finding:
    """Our messages end in their mend, after a semicolon."""
    cause, _, mend = message.rpartition("; ")
    return Finding(check, status, cause, mend) if cause else Finding(check, status, message)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
