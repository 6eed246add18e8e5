"""What this machine offers a bubblewrap sandbox, and where that falls short of a container."""

import glob
import os
import platform
import re
import shutil
import signal
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import runner
from runner.errors import SandboxFault
from runner.sandbox import layout
from runner.sandbox.bwrap.seccomp import seccomp_filter
from runner.sandbox.notices import Say
from runner.text import lossy_text, one_line

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_EXTRA_PROGRAMS = "/opt/scar/bin"
_INSTALL = "install it with `sudo apt-get install bubblewrap` or `sudo dnf install bubblewrap`"

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
_SHARED_SETTINGS = (
    *("alternatives", "ld.so.cache", "ld-musl-*.path", "os-release", "protocols", "services", "mime.types"),
    *("ssl/certs", "ssl/openssl.cnf", "pki/ca-trust/extracted", "pki/tls/certs", "crypto-policies"),
    *("java", "java-*", "maven/m2.conf", "maven/logging", "php/*/cli/conf.d", "php/*/mods-available"),
)
"""All that is shown of /etc. Programs in /usr need these, and none is a place for secrets."""
_INSTALLED = (
    *("/usr/bin", "/usr/lib", "/usr/share", "/usr/local/*", "/var/lib/dpkg/status", "/var/lib/rpm/*"),
    *("/usr/lib*/python3*/*-packages", "/usr/local/lib*/python3*/*-packages", "/usr/*/lib/node_modules"),
)
"""What installing, upgrading or removing a program touches."""
_NEEDED = ("bin", "sbin", "lib", "lib64", "share", "include", "local", "local/bin", "local/lib", "local/share")
"""Folders of /usr that cannot be hidden."""

_OBSTACLES = (
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor keeps it from making user namespaces; give bwrap an AppArmor profile that allows `userns`,"
        " or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`",
    ),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        "user namespaces are off; run `sudo sysctl kernel.unprivileged_userns_clone=1`",
    ),
    ("user/max_user_namespaces", "0", "user namespaces are off; run `sudo sysctl user.max_user_namespaces=15000`"),
)


@dataclass(frozen=True)
class BwrapHost:
    program: tuple[str, ...]
    """The command that starts bwrap."""
    as_user: Mapping[str, Any]
    """The arguments for `subprocess` that go with it."""
    system: tuple[str, ...]
    """Its arguments that show the machine's programs, and hide the user's files among them."""
    seccomp: bytes | None
    sizes_folders: bool
    most_tasks: int


def examine(private: Iterable[Path], say: Say) -> BwrapHost:
    """Finds what bwrap can do here, and says each promise that it cannot keep. Raises SandboxFault without one."""
    program = shutil.which("bwrap")
    if program is None:
        raise SandboxFault(f"bubblewrap is not installed; {_INSTALL}", fatal=True)
    version = _version(program)
    if version < (0, 5):
        raise SandboxFault(f"{program} is too old, or is not bubblewrap; install version 0.5 or later", fatal=True)
    if version < (0, 7):
        say("warning: bubblewrap before 0.7 cannot limit a folder's size, so only the memory limit bounds files")
    seccomp = seccomp_filter(platform.machine())
    if seccomp is None:
        say(
            f"warning: scar has no system call filter for {platform.machine()},"
            " so a job can make namespaces and reach your kernel keyring"
        )
    if missing := list(_missing_tools()):
        say(f"warning: bubblewrap uses this machine's programs, and /usr lacks {', '.join(missing)}")
    setpriv = _setpriv()
    return BwrapHost(
        program=(*setpriv, *_with_default_signals(), program),
        as_user={} if setpriv else _as_unprivileged(),
        system=(*_system_arguments(), *_hiding_arguments(private, say)),
        seccomp=seccomp,
        sizes_folders=version >= (0, 7),
        most_tasks=_most_tasks(),
    )


def _as_unprivileged() -> dict[str, Any]:
    """Arguments for `subprocess` that drop root. Started by root, bwrap would map the job's user to the host's root."""
    return {"user": layout.UID, "group": layout.UID, "extra_groups": []} if os.geteuid() == 0 else {}


def _setpriv() -> tuple[str, ...]:
    """A command prefix that drops root, if one works. It spares `subprocess` a fork, a sixth of a short job's CPU."""
    program = shutil.which("setpriv", path=PATH) if os.geteuid() == 0 else None
    if program is None:
        return ()
    return _if_it_works((program, f"--reuid={layout.UID}", f"--regid={layout.UID}", "--clear-groups"))


def _if_it_works(prefix: tuple[str, ...]) -> tuple[str, ...]:
    """The command prefix if it runs, else nothing. BusyBox has programs of the same names, with fewer options."""
    works = subprocess.run([*prefix, "true"], capture_output=True, cwd="/", check=False).returncode == 0
    return prefix if works else ()


@cache
def can_nest(program: str) -> bool:
    """Whether bwrap runs inside bwrap, which Ubuntu's AppArmor profile for it forbids."""
    layer = (program, "--unshare-user", "--dev-bind", "/", "/")
    tried = subprocess.run([*layer, *layer, "true"], capture_output=True, cwd="/", check=False, **_as_unprivileged())
    return tried.returncode == 0


def installed_programs() -> str:
    """Text that changes when this machine's programs do."""
    paths = sorted(path for pattern in _INSTALLED for path in glob.glob(pattern))
    return " ".join([platform.node(), *(f"{path}:{os.lstat(path).st_mtime_ns}" for path in paths)])


def why_it_fails(complaint: str, settings: Path = Path("/proc/sys")) -> str:
    """The cause and the mend, for a bwrap that cannot make even an empty sandbox."""
    for name, value, obstacle in _OBSTACLES:
        if (settings / name).is_file() and (settings / name).read_text().strip() == value:
            return f"bubblewrap cannot run here: {obstacle}"
    return (
        f"{one_line(complaint)}; it needs user namespaces, which a container gets with `--security-opt`"
        " seccomp=unconfined, apparmor=unconfined and systempaths=unconfined"
    )


def _version(program: str) -> tuple[int, ...]:
    try:
        printed = subprocess.run([program, "--version"], capture_output=True, timeout=60, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    return _numbers(lossy_text(printed))


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", text)[:2])


def _missing_tools() -> Iterator[str]:
    yield from (tool for tool in ("bash", "python3", "git", "patch") if not shutil.which(tool, path=PATH))
    if not any(glob.glob(f"{prefix}/lib*/python3*/*-packages/pytest") for prefix in ("/usr", "/usr/local")):
        yield "pytest"


def _with_default_signals() -> tuple[str, ...]:
    """A command prefix that resets signals, if needed: under `nohup` or `&` a job would inherit ignored ones."""
    if all(signal.getsignal(each) != signal.SIG_IGN for each in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT)):
        return ()
    return _if_it_works(("/usr/bin/env", "--default-signal"))


def _system_arguments() -> Iterator[str]:
    for folder in _SYSTEM:
        if os.path.islink(folder):
            yield from ("--symlink", os.readlink(folder), folder)
        elif os.path.isdir(folder):
            yield from ("--ro-bind", folder, folder)
    for pattern in _SHARED_SETTINGS:
        for path in sorted(glob.glob(f"/etc/{pattern}")):
            yield from ("--ro-bind-try", path, path)
    # As in the default image: the time zone is UTC, and `python` is Python 3.
    yield from ("--symlink", "/usr/share/zoneinfo/Etc/UTC", "/etc/localtime")
    if python := shutil.which("python3", path=PATH):
        yield from ("--symlink", python, f"{_EXTRA_PROGRAMS}/python")
    yield from ("--setenv", "PATH", f"{PATH}:{_EXTRA_PROGRAMS}")


def _hiding_arguments(private: Iterable[Path], say: Say) -> Iterator[str]:
    """Arguments that hide private folders among the system's: a workspace in /usr/src/app, or scar's solutions."""
    wanted = (Path.cwd(), Path(os.path.expanduser("~")), Path(runner.__file__).parent, *private)
    hidden: list[Path] = []
    for folder in sorted({Path(os.path.realpath(path)) for path in wanted}):
        if not os.path.isdir(folder) or not any(map(folder.is_relative_to, _SYSTEM)):
            continue
        if str(folder) in _SYSTEM or str(folder).removeprefix("/usr/") in _NEEDED:
            say(f"warning: jobs can read {folder}, as they need the programs there; keep your files elsewhere")
        elif not any(map(folder.is_relative_to, hidden)):
            hidden.append(folder)
            yield from ("--tmpfs", str(folder), "--remount-ro", str(folder))


def _most_tasks() -> int:
    if _numbers(platform.release()) >= (5, 14):
        return layout.MOST_TASKS
    # Older kernels count all of the user's tasks against the limit, not just the sandbox's.
    return layout.MOST_TASKS + int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
