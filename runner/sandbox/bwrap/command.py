"""The bwrap command line for a job. This is where its isolation is decided. Nothing is written on the host."""

import os
import resource
from collections.abc import Iterator
from contextlib import ExitStack

from runner.errors import SandboxFault
from runner.limits import KIB
from runner.sandbox import layout
from runner.sandbox.bwrap.host import BwrapHost, can_nest
from runner.sandbox.bwrap.syscalls import memory_file
from runner.sandbox.launch import MOST_RESTARTS, QUIET_SHELL, SCRIPT, launch_script
from runner.sandbox.layout import CASE, HOME, SCRATCH, STARTER, UID, USER, CaseEntry
from runner.sandbox.sandbox import Job

WRITABLE = (f"{CASE}/{STARTER}", HOME, *SCRATCH, "/dev/shm")

_FEW_FILES = 48
"""Up to this many fixed files are handed over one by one, at a file descriptor each."""
_MOST_UNSTAGED = 1500
"""And up to this many where bwrap cannot run inside bwrap. It takes 9,000 arguments, and a file needs five."""
_MOST_MOUNTS = 500
"""Each takes bwrap longer than the last. A /case with more entries than this takes no new files."""
_MOST_OPEN_FILES = 1024 * 1024
_BUFFER = 64 * KIB

_MADE_UP = {
    "/etc/passwd": f"root:x:0:0:root:/root:/bin/sh\n{USER}:x:{UID}:{UID}:{USER}:{HOME}:/bin/bash\n",
    "/etc/group": f"root:x:0:\nnogroup:x:{UID}:\n",
    "/etc/hosts": "127.0.0.1 localhost\n::1 localhost\n",
    "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
}


def _goes_one_by_one(entries: int, host: BwrapHost) -> bool:
    if entries <= _FEW_FILES:
        return True
    if can_nest(host.program[-1]):
        return False
    if entries > _MOST_UNSTAGED:
        raise SandboxFault(
            f"the case has over {_MOST_UNSTAGED:,} files outside starter/, which takes a bwrap inside a bwrap, "
            "and this machine forbids that; use --sandbox docker"
        )
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    return True


def _terminated(option: str) -> bytes:
    if "\0" in option:
        raise SandboxFault("a NUL character cannot be given to bubblewrap")
    return os.fsencode(option) + b"\0"


class Command:
    """bwrap's arguments for a job, and the files in memory that they name by descriptor. `files` closes those."""

    def __init__(self, host: BwrapHost, job: Job, files: ExitStack, *, info: int, mark: str, connected: bool) -> None:
        self._host = host
        self._job = job
        self._files = files
        self.descriptors = [info]
        contents = layout.entries(job)
        fixed = [entry for entry in contents if not entry.writable]
        few = _goes_one_by_one(len(fixed), host)
        self.starter = self._file(*layout.pack(entry for entry in contents if entry.writable), named=connected)
        """A tar, which is to be the job's stdin unless the job is connected."""
        options = [
            *("--info-fd", str(info)),
            *self._isolation(),
            *host.system,
            *self._settings(),
            *self._case(fixed, few),
            *self._folders(),
            *(self._connected_start() if connected else self._start(mark)),
        ]
        # The job sees this command line, as that of process 1, so it names none of the job's files.
        self.arguments = [
            *(host.program if few else self._staged(fixed)),
            *("--args", str(self._file(*map(_terminated, options)))),
            *QUIET_SHELL,
        ]

    def _isolation(self) -> Iterator[str]:
        yield from ("--unshare-all", "--unshare-user", "--uid", str(UID), "--gid", str(UID), "--cap-drop", "ALL")
        yield from ("--hostname", layout.HOSTNAME, "--new-session", "--die-with-parent", "--chdir", "/", "--clearenv")
        if self._host.seccomp:
            yield from ("--seccomp", str(self._file(self._host.seccomp)))
        if self._job.spec.network:
            yield from ("--share-net", "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf")

    def _settings(self) -> Iterator[str]:
        for name, value in layout.ENVIRONMENT.items():
            yield from ("--setenv", name, value)
        for path, text in _MADE_UP.items():
            yield from ("--perms", "644", "--file", str(self._file(text.encode())), path)

    def _case(self, fixed: list[CaseEntry], few: bool) -> Iterator[str]:
        """The arguments that lay out /case. With one user for all files, only a mount keeps a file from change."""
        top = [entry for entry in fixed if "/" not in entry.path]
        if not self._job.adds_files or len(top) > _MOST_MOUNTS or any(entry.file and entry.file.link for entry in top):
            yield from self._one_by_one(fixed) if few else ("--ro-bind", "/tmp/case", CASE)
            return
        yield from self._tmpfs(CASE)
        for entry in top:
            path = f"{CASE}/{entry.path}"
            if not few:
                yield from ("--ro-bind", f"/tmp/case/{entry.path}", path)
            elif entry.file:
                yield from ("--perms", f"{entry.mode:o}", "--ro-bind-data", str(self._file(entry.file.data)), path)
            else:
                inside = [each for each in fixed if each.path.startswith(f"{entry.path}/")]
                yield from ("--tmpfs", path, *self._one_by_one(inside), "--remount-ro", path)

    def _one_by_one(self, fixed: list[CaseEntry]) -> Iterator[str]:
        for entry in fixed:
            path = f"{CASE}/{entry.path}"
            if entry.file is None:
                yield from ("--dir", path)
            elif entry.file.link:
                yield from ("--symlink", os.fsdecode(entry.file.data), path)
            else:
                yield from ("--perms", f"{entry.mode:o}", "--file", str(self._file(entry.file.data)), path)

    def _staged(self, fixed: list[CaseEntry]) -> Iterator[str]:
        """An outer bwrap that unpacks /case into a private /tmp, for the real one to show read-only."""
        yield from (*self._host.program, "--unshare-user", "--die-with-parent", "--dev-bind", "/", "/")
        yield from ("--tmpfs", "/tmp", "--file", str(self._file(*layout.pack(fixed))), "/tmp/case.tar")
        yield from ("--dir", f"/tmp/case/{STARTER}", "--chdir", "/", "/bin/sh", "-c")
        yield 'umask 022; tar -xf /tmp/case.tar -C /tmp/case && exec "$@"'
        yield from ("sh", self._host.program[-1])

    def _folders(self) -> Iterator[str]:
        yield from ("--proc", "/proc", "--dev", "/dev")
        for folder in WRITABLE:
            yield from self._tmpfs(folder)
        yield from ("--symlink", "/run/lock", "/var/lock")
        yield from ("--remount-ro", "/dev", "--remount-ro", "/")

    def _tmpfs(self, folder: str) -> Iterator[str]:
        if self._host.sizes_folders:
            yield from ("--size", str(layout.folder_bytes(self._job.spec)))
        yield from ("--perms", "1777" if folder in (*SCRATCH, "/dev/shm") else "755", "--tmpfs", folder)

    def _start(self, mark: str) -> tuple[str, ...]:
        return "--setenv", SCRIPT, f"{self._set_up('-')}; exec </dev/null; {launch_script(self._job, mark)}"

    def _connected_start(self) -> tuple[str, ...]:
        """The arguments that start a connected job. As process 1, safe from signals, its script can restart it."""
        tar = "/tmp/starter.tar"
        loop = f"until ({launch_script(self._job, '')}) || [ $((left -= 1)) -le 0 ]; do :; done"
        script = f"{self._set_up(tar)}; rm {tar}; left={MOST_RESTARTS}; {loop}"
        return "--file", str(self.starter), tar, "--as-pid-1", "--setenv", SCRIPT, script

    def _set_up(self, starter_tar: str) -> str:
        tasks = self._host.most_tasks
        open_files = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], _MOST_OPEN_FILES)
        # Set in here, the process limit counts this sandbox alone. Dash calls it -p.
        return (
            f"umask 022; ulimit -c 0; ulimit -n {open_files}\n"
            f"{{ ulimit -u {tasks} || ulimit -p {tasks}; }} 2>/dev/null\n"
            "echo 1000 >/proc/self/oom_score_adj\n"
            f"tar -xf {starter_tar} -C {CASE} >&2 ||"
            " { echo scar fault the starter could not be unpacked >&2; exit 1; }"
        )

    def _file(self, *pieces: bytes, named: bool = True) -> int:
        file = self._files.enter_context(open(memory_file("scar"), "w+b", _BUFFER))  # noqa: SIM115
        file.writelines(pieces)
        file.seek(0)
        if named:
            self.descriptors.append(file.fileno())
        return file.fileno()
