"""A bubblewrap job's processes, seen from outside through the sandbox's own /proc."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass

from runner.limits import KIB
from runner.sandbox.bwrap.command import WRITABLE
from runner.sandbox.bwrap.syscalls import kill
from runner.sandbox.clock import Sample
from runner.sandbox.layout import CASE
from runner.text import lossy_text

_TICKS = os.sysconf("SC_CLK_TCK")
_PAGE = os.sysconf("SC_PAGE_SIZE")
_INODE_BYTES = KIB
_NOT_YET_EXECUTED = 0x40
_INIT = "1"


@dataclass(frozen=True)
class _Process:
    pid: str
    parent: str
    forked: bool
    cpu: float
    resident: int


class Processes:
    """The processes in a sandbox. Any of them may end at any moment, so one that cannot be read counts as nothing."""

    def __init__(self, init: int) -> None:
        """`init` is the host's id for the sandbox's first process. Raises OSError."""
        self._root = os.open(f"/proc/{init}/root", os.O_PATH | os.O_DIRECTORY)

    def close(self) -> None:
        os.close(self._root)

    def sample(self) -> Sample:
        found = self._all()
        return Sample(any("R" in self._states(each.pid) for each in found), sum(each.cpu for each in found))

    def enforce(self, memory: int) -> bool:
        """Kills the largest process, as the kernel would, if they and their files exceed the limit. True if it did."""
        found = [each for each in self._all() if each.pid != _INIT]
        files = sum(map(self._bytes_in, (CASE, *WRITABLE)))
        if not found or files + sum(each.resident for each in found) <= memory:
            return False
        # That sum counts a shared page once for each process. The true one is too dear to take every time.
        shares = {each.pid: self._share(each) for each in found if not self._borrows_memory(each)}
        private, shared = (sum(share[kind] for share in shares.values()) for kind in (0, 1))
        if not shares or private + max(shared, files) <= memory:
            return False
        return self._kill(max(shares, key=lambda pid: sum(shares[pid])))

    def _all(self) -> list[_Process]:
        found = []
        for pid in filter(str.isdigit, self._list("proc")):
            if stat := self._stat(f"proc/{pid}"):
                forked = bool(int(stat[6]) & _NOT_YET_EXECUTED)
                found.append(_Process(pid, stat[1], forked, sum(map(int, stat[11:15])) / _TICKS, int(stat[21]) * _PAGE))
        return found

    def _states(self, pid: str) -> set[str]:
        threads = (self._stat(f"proc/{pid}/task/{thread}") for thread in self._list(f"proc/{pid}/task"))
        return {stat[0] for stat in threads if stat}

    def _borrows_memory(self, process: _Process) -> bool:
        """Whether it is between vfork and exec: it then seems to have all the memory of its parent, in state D."""
        return process.forked and "D" in self._states(process.parent)

    def _share(self, process: _Process) -> tuple[int, int]:
        """A process's share of private and shared memory. Pages of programs can be dropped, so they do not count."""
        text = self._read(f"proc/{process.pid}/smaps_rollup")
        if "Pss_Anon" not in text:
            text = self._read(f"proc/{process.pid}/status")

        def total(names: str) -> int:
            return KIB * sum(map(int, re.findall(rf"(?m)^(?:{names}):\s+(\d+)", text)))

        return total("Pss_Anon|SwapPss|RssAnon|VmSwap"), total("Pss_Shmem|RssShmem")

    def _bytes_in(self, folder: str) -> int:
        try:
            use = os.statvfs(f"/proc/self/fd/{self._root}{folder}")
        except OSError:
            return 0
        return (use.f_blocks - use.f_bfree) * use.f_frsize + (use.f_files - use.f_ffree) * _INODE_BYTES

    def _kill(self, pid: str) -> bool:
        with suppress(FileNotFoundError, ProcessLookupError):
            handle = os.open(f"proc/{pid}", os.O_DIRECTORY, dir_fd=self._root)
            try:
                kill(handle)
                return True
            finally:
                os.close(handle)
        return False

    def _stat(self, folder: str) -> list[str]:
        """The fields of a `stat` file that follow the name, which may hold anything."""
        return self._read(f"{folder}/stat").rpartition(") ")[2].split()

    def _list(self, folder: str) -> list[str]:
        try:
            return os.listdir(f"/proc/self/fd/{self._root}/{folder}")
        except OSError:
            return []

    def _read(self, path: str) -> str:
        try:
            with open(os.open(path, os.O_RDONLY, dir_fd=self._root), "rb", buffering=0) as file:
                return lossy_text(file.read(8 * KIB))
        except OSError:
            return ""
