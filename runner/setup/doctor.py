"""What `scar doctor` looks at, in the order in which a run would meet it. A failure never hides the later findings."""

import secrets
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from runner.cases.case import Case
from runner.cases.find import Broken, survey
from runner.cases.secrets import SecretPolicy
from runner.cases.strays import stray_warnings
from runner.errors import InputError, SandboxFault, ScarError
from runner.models.http.endpoint import NO_ENDPOINT_MEND
from runner.models.http.model_list import DEFAULT, check_endpoints
from runner.reports.thresholds import GateThresholds
from runner.retire import stale
from runner.runs.options import configured
from runner.sandbox import self_test
from runner.sandbox.choose import NO_CLUSTER, open_sandbox
from runner.sandbox.docker import engine
from runner.sandbox.docker.images import default_tag, find_image
from runner.sandbox.sandbox import Sandbox, Spec
from runner.settings_file import SettingsTable
from runner.setup.case_images import images_of
from runner.text import counted, shown
from runner.workspace import Workspace

Say = Callable[[str], None]


class Health(StrEnum):
    OK = "ok"
    NOTE = "note"
    FAIL = "fail"


@dataclass(frozen=True)
class Diagnosis:
    check: str
    status: Health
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
) -> Iterator[Diagnosis]:
    workspace = Workspace(Path.cwd(), SettingsTable({}, "scar.toml"))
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


def _workspace(workspace: Workspace, cases: list[Case]) -> Iterator[Diagnosis]:
    """Adds the cases that load to `cases`."""
    try:
        found = survey(workspace)
    except InputError as error:
        yield _split("workspace", Health.NOTE, str(error))
        return
    cases += [case for case in found if isinstance(case, Case)]
    yield Diagnosis("workspace", Health.OK, f"{workspace.root}: {counted(len(cases), 'case')}")
    yield from (_failure("case", case.problem) for case in found if isinstance(case, Broken))
    yield from (_split("case", Health.NOTE, line.removeprefix("warning: ")) for line in stray_warnings(workspace.root))
    try:
        tempfile.TemporaryFile(dir=workspace.results if workspace.results.exists() else workspace.root).close()
    except OSError as error:
        detail = f"cannot write to {shown(workspace.results)}: {error.strerror}"
        yield Diagnosis("results", Health.FAIL, detail, "make it a folder that you can write to")


def _settings(workspace: Workspace) -> Iterator[Diagnosis]:
    """The sections of scar.toml that no other check reads."""
    readers: tuple[Callable[[], object], ...] = (
        lambda: SecretPolicy.of(workspace),
        lambda: GateThresholds.read(workspace.settings, {}),
        lambda: stale.StaleThresholds.read(workspace.settings),
    )
    for read in readers:
        try:
            read()
        except InputError as error:
            yield _failure("workspace", error)


def _sandbox(
    choice: str, cluster: str | None, workspace: Workspace, cases: list[Case], say: Say
) -> Iterator[Diagnosis]:
    warnings: list[str] = []

    def hear(line: str) -> None:
        (warnings.append if line.startswith(("warning: ", "note: ")) else say)(line)

    run = f"doctor-{secrets.token_hex(6)}"
    try:
        with closing(open_sandbox(choice, run=run, say=hear, private=[workspace.root], cluster=cluster)) as sandbox:
            if cluster is None:
                yield from _docker(sandbox, cases) if sandbox.name == "docker" else _bubblewrap(cases)
            else:
                yield Diagnosis("cluster", Health.OK, f"{cluster} answers; each check below runs on one of its workers")
            yield from examine_inside(sandbox)
    except (SandboxFault, InputError) as fault:
        yield _failure("sandbox" if cluster is None else "cluster", fault)
    yield from (Diagnosis("sandbox", Health.NOTE, line.partition(": ")[2]) for line in warnings)


def _docker(sandbox: Sandbox, cases: list[Case]) -> Iterator[Diagnosis]:
    with closing(engine.connect()) as client:
        with engine.asking("ask the engine's version"):
            version = client.version()
        named = f"{engine.product(version)} {version.get('Version')}"
        about = f"{named} ({version.get('Os')}/{version.get('Arch')}) at {engine.location()}"
        if version.get("Os") != "linux":
            raise SandboxFault(f"{about} does not run Linux containers; switch it to Linux containers")
        yield Diagnosis("sandbox", Health.OK, about)
        sandbox.prepare(Spec())
        default = find_image(client, None)
        yield Diagnosis("image", Health.OK, default.label if default else default_tag())
        for image, names in list(images_of(cases).items())[1:]:
            if found := find_image(client, image):
                yield Diagnosis("image", Health.OK, f"{found.label}, for {_some(names)}")
            else:
                detail = f"not here yet, for {_some(names)}"
                yield Diagnosis("image", Health.NOTE, detail, "`scar image` builds or pulls it, as would the first run")


def _bubblewrap(cases: list[Case]) -> Iterator[Diagnosis]:
    yield Diagnosis("sandbox", Health.OK, "bubblewrap, with the tools in this host's /usr")
    if names := [name for image, users in images_of(cases).items() if image is not None for name in users]:
        detail = f"bubblewrap cannot run a case that has its own image: {_some(names)}"
        yield Diagnosis("image", Health.FAIL, detail, "use --sandbox docker, or leave those cases out of the run")


def examine_inside(sandbox: Sandbox) -> Iterator[Diagnosis]:
    missing = self_test.missing_tools(sandbox)
    if missing:
        mend = (
            "`scar image --default --rebuild`" if sandbox.name == "docker" else "install the system's packages for them"
        )
        yield Diagnosis("tools", Health.FAIL, f"the sandbox lacks {', '.join(missing)}", mend)
    else:
        yield Diagnosis("tools", Health.OK, ", ".join(self_test.TOOLS))
    if "python3" in missing:
        yield Diagnosis("isolation", Health.FAIL, "not tried, since the self-test needs python3", "fix the tools first")
        return
    for promise in self_test.try_promises(sandbox):
        cure = None if promise.kept else _MENDS.get((sandbox.name, promise.name in _LIMITS), "use --sandbox docker")
        yield Diagnosis(promise.name, Health.OK if promise.kept else Health.FAIL, promise.seen, cure)


def _endpoints(workspace: Workspace, environ: Mapping[str, str], base_url: str | None) -> Iterator[Diagnosis]:
    for found in check_endpoints(workspace, environ, base_url):
        # `reference` and replayed replies need no endpoint, so having none is no failure.
        unset = found.mend == NO_ENDPOINT_MEND and found.name == DEFAULT
        status = Health.OK if found.ok else Health.NOTE if unset else Health.FAIL
        detail = found.detail if found.name == DEFAULT else f"{found.name}: {found.detail}"
        yield Diagnosis("endpoint", status, detail, found.mend)


def _failure(check: str, error: ScarError | str) -> Diagnosis:
    return _split(check, Health.FAIL, str(error))


def _split(check: str, status: Health, message: str) -> Diagnosis:
    """A diagnosis from one of our messages, which end in their mend, after a semicolon."""
    cause, _, mend = message.rpartition("; ")
    return Diagnosis(check, status, cause, mend) if cause else Diagnosis(check, status, message)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
