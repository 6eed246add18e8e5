"""A Debian base made from packages, for machines that reach no image registry.

It has a name of its own: it is like the official image, but nobody should take it for that.
"""

import contextlib
import json
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

import docker

from runner.consent import may_install
from runner.sandbox.docker import mirror
from runner.sandbox.docker.builder import BuildProgress, Failed, Say, raise_if_failed, telling_end

SUITE = "bookworm"
_NAME = "scar-base"
BASE = f"{_NAME}:{SUITE}"

_INSTALLERS = {
    "apt-get": "apt-get update && apt-get install -y --no-install-recommends mmdebstrap debian-archive-keyring uidmap",
    "dnf": "dnf install -y debootstrap debian-keyring",
    "pacman": "pacman -S --needed --noconfirm debootstrap debian-archive-keyring",
    "apk": "apk add debootstrap debian-archive-keyring",
}
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_LEFT_OUT = ("/usr/share/man/*", "/usr/share/info/*", "/usr/share/locale/*", "/usr/share/doc/*")
_KEPT = ("/usr/share/doc/*/copyright", "/usr/share/man/man[0-9]")
"""Java's packages cannot be installed without the manual's folders, into which they put links."""
_HOST_FILES = ("etc/hostname", "etc/resolv.conf")
"""Both tools copy these from the host, and model-written code has no business reading them."""


def bootstrap(client: docker.APIClient, say: Say) -> None:
    """Makes the image BASE. Raises Failed."""
    _check_machine(client)
    tool = _tool() or _install_tool(say)
    say(f"  Making a Debian {SUITE} base from packages instead, with {Path(tool).name}.")
    with tempfile.TemporaryFile() as tar:
        try:
            (_mmdebstrap if tool.endswith("mmdebstrap") else _debootstrap)(tool, tar, say)
        except (Failed, OSError) as failure:
            rights = "" if os.geteuid() == 0 else " (it may need root: run `scar image` once under sudo)"
            raise Failed(f"{Path(tool).name} failed{rights}: {failure}") from None
        tar.seek(0)
        with _patient(client):
            answer = client.import_image_from_data(tar, _NAME, SUITE, changes=['CMD ["bash"]'])
    for line in filter(str.strip, answer.splitlines()):
        raise_if_failed(json.loads(line))


def _check_machine(client: docker.APIClient) -> None:
    if sys.platform != "linux":
        raise Failed("only a Linux host can make a base from packages")
    here, there = platform.machine(), client.info().get("Architecture", "")
    if there and _ARCHITECTURES.get(here, here) != _ARCHITECTURES.get(there, there):
        raise Failed(f"a base made on this {here} host would not run on the {there} engine")


def _tool() -> str | None:
    path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    return shutil.which("mmdebstrap", path=path) or shutil.which("debootstrap", path=path)


def _install_tool(say: Say) -> str:
    command = next((command for manager, command in _INSTALLERS.items() if shutil.which(manager)), None)
    if not command:
        raise Failed("making a base from packages needs mmdebstrap or debootstrap; install one")
    rights = _rights()
    if rights is None or not may_install(command):
        raise Failed(f"making a base from packages needs a tool; run `sudo sh -c {shlex.quote(command)}`")
    say(f"  Installing the tool that makes a base from packages: {command}")
    try:
        _run([*rights, "env", "DEBIAN_FRONTEND=noninteractive", "sh", "-c", command], say)
    except Failed as failure:
        raise Failed(f"`{command}` failed: {failure}") from None
    if tool := _tool():
        return tool
    raise Failed(f"`{command}` put neither mmdebstrap nor debootstrap on the PATH")


def _rights() -> list[str] | None:
    """What to put before a command to run it as root, if that needs no password."""
    if os.geteuid() == 0:
        return []
    if shutil.which("sudo") and subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode == 0:
        return ["sudo", "-n"]
    return None


def _mmdebstrap(tool: str, tar: IO[bytes], say: Say) -> None:
    host = mirror.of_host()
    options = [
        "--variant=apt",
        "--format=tar",
        '--aptopt=Acquire::Languages "none"',
        *(f"--aptopt={setting}" for setting in host.settings),
        *(f"--dpkgopt=path-exclude={pattern}" for pattern in _LEFT_OUT),
        *(f"--dpkgopt=path-include={pattern}" for pattern in _KEPT),
        "--customize-hook=rm -f " + " ".join(f'"$1"/{path}' for path in _HOST_FILES),
    ]
    _run([tool, *options, SUITE, "-", *host.sources(SUITE)], say, host.proxies, tar)


def _debootstrap(tool: str, tar: IO[bytes], say: Say) -> None:
    host = mirror.of_host()
    root = Path(tempfile.mkdtemp(prefix="scar-base-"))
    try:
        # Without --force-check-gpg, a missing keyring means unchecked packages.
        _run([tool, "--variant=minbase", "--force-check-gpg", SUITE, str(root), host.main], say, host.proxies)
        root.chmod(0o755)
        (root / "etc/apt/apt.conf.d/99scar").write_text("".join(f"{setting};\n" for setting in host.settings))
        for path in [*(root / path for path in _HOST_FILES), *root.glob("var/cache/apt/archives/*.deb")]:
            path.unlink(missing_ok=True)
        with tarfile.open(fileobj=tar, mode="w") as packed:
            packed.add(root, ".")
    finally:
        # Should the tool have died with the host's /proc or /dev mounted inside, deleting would reach into those.
        if f" {root.resolve()}/" not in Path("/proc/self/mounts").read_text():
            shutil.rmtree(root, ignore_errors=True)


def _run(command: Sequence[str], say: Say, proxies: Mapping[str, str] = {}, output: IO[bytes] | None = None) -> None:
    """Runs a tool, or raises Failed. In its own process group it hears only once that scar stops, and can unmount."""
    progress = BuildProgress(say)
    lines: deque[str] = deque(maxlen=200)
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=output or subprocess.PIPE,
        stderr=subprocess.PIPE if output else subprocess.STDOUT,
        env={**proxies, **os.environ},
        process_group=0,
        umask=0o022,
        errors="replace",
    ) as process:
        try:
            for line in filter(None, map(str.strip, process.stderr or process.stdout or ())):
                lines.append(line)
                # mmdebstrap names a few stages, far apart. The other tools name every package.
                (progress.always if output else progress.sometimes)(line.removeprefix("I: "))
        except BaseException:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGTERM)
            process.communicate()
            raise
    if process.returncode:
        raise Failed(telling_end(list(lines)) or f"exit status {process.returncode}")


@contextlib.contextmanager
def _patient(client: docker.APIClient) -> Iterator[None]:
    """Lengthens the client's time limit. The engine is silent while it unpacks, which on a slow disk takes long."""
    usual, client.timeout = client.timeout, 1800
    try:
        yield
    finally:
        client.timeout = usual
