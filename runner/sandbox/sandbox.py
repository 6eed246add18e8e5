"""The sandbox seam: a job goes in, an outcome comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from runner.environment import Variable
from runner.limits import MIB
from runner.tree import Tree, digest


@dataclass(frozen=True)
class Build:
    """An image to build, from a context that has a `Dockerfile` at its top. Equal contexts give one image."""

    digest: str
    context: Tree = field(compare=False, repr=False)

    @classmethod
    def of(cls, context: Tree) -> "Build":
        """The build of a context. One that is still on disk knows its digest, and is read only to be built."""
        return cls(getattr(context, "known_digest", None) or digest(context), context)


@dataclass(frozen=True)
class Spec:
    """What must be known to start a sandbox, before there is anything to run in it."""

    image: str | Build | None = None
    """A named image, one to build, or None for the default."""
    memory: int = 1024 * MIB
    network: bool = False
    layer: str | None = None
    """A bash script that is run once, as root and with the network, to add a layer to the image."""


@dataclass(frozen=True)
class Job:
    """One command, run once in a fresh sandbox as an unprivileged user with an empty stdin."""

    command: tuple[str, ...]
    spec: Spec = Spec()
    folder: str = "/case"
    """Where the command starts."""
    fixed: Tree = field(default_factory=dict)
    """Laid out in /case. The command can neither change nor remove them."""
    adds_files: bool = False
    """Whether the command may make files of its own in /case, beside the fixed ones."""
    starter: Tree = field(default_factory=dict)
    """Laid out in /case/starter, which belongs to the command's user."""
    changed: frozenset[str] = frozenset()
    """Paths in `starter` that are newer than the rest of it, so that a build does not take them for built."""
    empty_folders: tuple[str, ...] = ()
    """Relative to /case."""
    timeout: float = 60
    watch: tuple[str, ...] = ()
    """Regexes (multi-line mode). Of a log too long to keep, text that matches one is kept all the same."""
    environment: tuple[Variable, ...] = ()
    collect: tuple[str, ...] = ()
    """Absolute globs, as sh expands them. Files that match when the command has ended come back in the outcome."""
    awaits_filters: bool = False
    """Whether a filter that the command leaves running, such as a `tee`, may finish writing the log."""


@dataclass(frozen=True)
class Outcome:
    exit_code: int | None
    """As a shell reports it, 128 + N for signal N. None when the time limit ended the job."""
    log: str
    """Stdout and stderr together. Of a long log: its start, the watched parts of its middle, and its end."""
    ms: int = 0
    """The command alone."""
    out_of_memory: bool = False
    """A process was killed at the memory limit, though perhaps not the one whose exit code this is."""
    sandbox: str = ""
    image: str | None = None
    """The image's name and the start of its id."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """What `collect` matched, by absolute path. None come back from a job that timed out."""

    @property
    def timed_out(self) -> bool:
        return self.exit_code is None


class Connection(Protocol):
    """A job's stdin and stdout, for one thread. Each method raises SandboxFault and Cancelled as `Sandbox.run` does."""

    def send(self, data: bytes) -> None: ...

    def receive(self, seconds: float) -> bytes:
        """The job's output, as soon as there is any. Empty when the time is up."""

    def close(self) -> None:
        """End the job and all that it started. Raises nothing."""


class Sandbox(Protocol):
    """Runs jobs, each in a sandbox of its own. Every method may be called from any thread."""

    @property
    def name(self) -> str:
        """`docker`, `bwrap` or `cluster`."""

    @property
    def capacity(self) -> int:
        """How many calls of `run` at once keep it busy. Further calls wait, and the wait is not timed."""

    def prepare(self, spec: Spec) -> None:
        """Build or fetch the spec's image, before any model is paid. Raises SandboxFault."""

    def fingerprint(self, spec: Spec) -> str:
        """Text that changes when the programs that a job would find do. Raises SandboxFault."""

    def expect(self, spec: Spec) -> None:
        """A hint that one job with this spec is probably on its way. Returns at once."""

    def run(self, job: Job) -> Outcome:
        """Runs a job. Raises SandboxFault when the sandbox fails, and Cancelled when `close` cuts the job short."""

    def connect(self, job: Job) -> Connection:
        """Starts a job to talk with, as session.py does. It holds no slot, since it mostly waits for a model.

        Its command is started again if it is killed. The sandbox ends when the connection closes, when this process
        dies, and after `job.timeout` by the wall clock.
        """

    def close(self) -> None:
        """End every job, and return once nothing of them is left. May be called more than once."""
