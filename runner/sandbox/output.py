"""A job's output as it streams past: its log, and then the files that it was asked to leave, each behind a mark."""

import secrets

from runner.limits import COLLECTED_BYTES
from runner.sandbox.log import LogKeeper
from runner.sandbox.sandbox import Job
from runner.text import text_of


class JobOutput:
    def __init__(self, job: Job) -> None:
        self.mark = secrets.token_hex(16)
        self._log = LogKeeper(job.watch)
        self._held = b""
        """The log's last bytes, which may be the start of a mark."""
        self._files = bytearray()

    def add(self, data: bytes) -> None:
        if self._files:
            self._files += data[: max(0, COLLECTED_BYTES - len(self._files))]
            return
        log, mark, files = (self._held + data).partition(self.mark.encode())
        certain = len(log) if mark else max(0, len(log) - len(self.mark))
        self._log.add(log[:certain])
        self._held = log[certain:]
        self._files += mark + files

    def log(self) -> str:
        self._log.add(self._held)
        self._held = b""
        return self._log.text()

    def files(self) -> dict[str, bytes]:
        """The collected files, by path. A mark ends each, so one that the limit or a kill cut short is left out."""
        whole = bytes(self._files).split(self.mark.encode())[1:-1]
        parts = (each.partition(b"\0") for each in whole)
        return {text_of(path): data for path, _, data in parts}
