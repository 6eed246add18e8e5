"""A Debian base made from packages, for machines that reach no image registry."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import docker

from runner.errors import SandboxFault

SUITE = "bookworm"
BASE = f"scar-base:{SUITE}"


def bootstrap(client: docker.APIClient, say: Callable[[str], None]) -> None:
    with tempfile.TemporaryDirectory(prefix="scar-base-") as folder:
        tar = Path(folder, "base.tar")
        say(f"making a Debian {SUITE} base from packages")
        done = subprocess.run(["mmdebstrap", "--variant=apt", SUITE, str(tar)], capture_output=True, text=True)
        if done.returncode:
            raise SandboxFault(f"mmdebstrap failed: {done.stderr[-300:]}")
        client.import_image_from_file(str(tar), "scar-base", SUITE, ['CMD ["bash"]'])
