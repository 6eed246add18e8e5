"""Opens the sandbox that the user asked for, or the best that this machine has."""

import sys
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from runner.errors import InputError, SandboxFault
from runner.sandbox.notices import Say
from runner.sandbox.sandbox import Sandbox
from runner.text import one_line

CHOICES = ("auto", "docker", "bwrap")
NO_CLUSTER = "none"
"""In place of an address, this overrules one that comes from scar.toml or from the run being resumed."""


def open_sandbox(
    choice: str = "auto",
    *,
    run: str,
    slots: int | None = None,
    say: Say,
    private: Iterable[Path] = (),
    cluster: str | None = None,
) -> Sandbox:
    """Opens the chosen back end. Raises SandboxFault if it cannot be had.

    Whatever a dead process left under the id `run` is removed, so no live process may have that id.
    `slots` is how many commands run at once; by default, one for each CPU.
    `private` names folders, such as the workspace, that jobs must not see even if they lie among the system's.
    With `cluster`, a Dask scheduler's address, `choice` is made on each of its workers.
    """
    if choice not in CHOICES:
        raise InputError(f'there is no sandbox "{choice}"; choose one of {", ".join(CHOICES)}')
    if cluster not in (None, NO_CLUSTER):
        return _cluster(str(cluster).strip(), choice, run, slots, say, private)
    if choice == "bwrap":
        return _bwrap(slots, say, private)
    try:
        return _docker(run, slots, say)
    except SandboxFault as fault:
        if choice == "docker" or sys.platform != "linux":
            raise
        no_engine = str(fault)
    try:
        return _bwrap(slots, say, private, f"Using bubblewrap instead of Docker: {no_engine.partition('; ')[0]}.")
    except SandboxFault as fault:
        raise SandboxFault(f"{no_engine}. Without Docker: {fault}", fatal=True) from None


def _cluster(address: str, choice: str, run: str, slots: int | None, say: Say, private: Iterable[Path]) -> Sandbox:
    if not _is_address(address):
        raise InputError(
            f'cluster "{one_line(address)}" is not a scheduler\'s address; '
            f"write tcp://HOST:PORT or tls://HOST:PORT, as `dask scheduler` prints it, or {NO_CLUSTER}"
        )
    try:
        from runner.sandbox.cluster.sandbox import ClusterSandbox
    except ImportError as error:
        raise InputError(
            f"a cluster needs Dask ({error}); install scar with its `cluster` extra, "
            "or run `pip install 'dask[distributed]'` where scar is installed"
        ) from None
    except Exception as error:  # Dask reads its configuration as it is imported.
        raise InputError(f"Dask cannot start: {one_line(str(error))}; check its configuration") from None
    return ClusterSandbox(address, choice, run=run, most=slots, say=say, private=private)


def _is_address(address: str) -> bool:
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        whole = parts.hostname and parts.port and address.endswith(parts.netloc)
    except ValueError:
        return False
    return bool(whole) and parts.scheme in ("tcp", "tls") and not any(char in address for char in "@ ")


def _docker(run: str, slots: int | None, say: Say) -> Sandbox:
    from runner.sandbox.docker.engine import connect
    from runner.sandbox.docker.sandbox import DockerSandbox

    return DockerSandbox(connect(), run=run, slots=slots, say=say)


def _bwrap(slots: int | None, say: Say, private: Iterable[Path], *preface: str) -> Sandbox:
    if sys.platform != "linux":
        raise SandboxFault("bubblewrap runs only on Linux; use --sandbox docker", fatal=True)
    from runner.sandbox.bwrap.sandbox import BwrapSandbox

    sandbox = BwrapSandbox(slots=slots, say=say, private=private)
    for line in (*preface, *sandbox.shortfalls):
        say(line)
    return sandbox
