"""Opens the sandbox that the user asked for, or the best that this machine has."""

import sys
from collections.abc import Iterable
from pathlib import Path

from runner.errors import InputError, SandboxFault
from runner.sandbox.notices import Say
from runner.sandbox.sandbox import Sandbox

CHOICES = ("auto", "docker", "bwrap")


def open_sandbox(
    choice: str = "auto", *, run: str, slots: int | None = None, say: Say, private: Iterable[Path] = ()
) -> Sandbox:
    """Raises SandboxFault if the chosen kind cannot be had.

    Whatever a dead process left under the id `run` is removed, so no live process may have that id.
    `slots` is how many commands run at once; by default, one for each CPU.
    `private` names folders, such as the workspace, that jobs must not see even if they lie among the system's.
    """
    if choice not in CHOICES:
        raise InputError(f'there is no sandbox "{choice}"; choose one of {", ".join(CHOICES)}')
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


def _docker(run: str, slots: int | None, say: Say) -> Sandbox:
    from runner.sandbox.docker_sandbox import DockerSandbox
    from runner.sandbox.engine import connect

    return DockerSandbox(connect(), run=run, slots=slots, say=say)


def _bwrap(slots: int | None, say: Say, private: Iterable[Path], *preface: str) -> Sandbox:
    if sys.platform != "linux":
        raise SandboxFault("bubblewrap runs only on Linux; use --sandbox docker", fatal=True)
    from runner.sandbox.bwrap_sandbox import BwrapSandbox

    sandbox = BwrapSandbox(slots=slots, say=say, private=private)
    for line in (*preface, *sandbox.shortfalls):
        say(line)
    return sandbox
