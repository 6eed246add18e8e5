"""Opens the sandbox that the user asked for, or the best that this machine has."""

from collections.abc import Callable

from runner.errors import SandboxFault
from runner.sandbox.sandbox import Sandbox

CHOICES = ("auto", "docker", "bwrap")


def open_sandbox(choice: str = "auto", *, run: str, slots: int | None = None, say: Callable[[str], None]) -> Sandbox:
    """`slots` is how many commands run at once; by default, one for each CPU.

    Whatever a dead process left under the id `run` is removed, so no live process may have that id.
    """
    if choice == "bwrap":
        raise SandboxFault("the bubblewrap sandbox is not built yet", fatal=True)
    from runner.sandbox.docker_sandbox import DockerSandbox
    from runner.sandbox.engine import connect

    return DockerSandbox(connect(), run=run, slots=slots, say=say)
