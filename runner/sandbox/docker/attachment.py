"""A container's stdin, stdout and stderr, over whatever connects us to the engine."""

import struct
from contextlib import suppress
from typing import Any, NoReturn

from runner.errors import SandboxFault
from runner.limits import KIB
from runner.sandbox.docker.clients import Clients, as_faults

STDOUT = 1
_HEADER = struct.Struct(">BxxxI")
_CHUNK = 256 * KIB
_SEND_SECONDS = 120


class Attachment:
    """A container's stdin and output. It keeps a client to itself: over ssh, a connection carries only ten streams."""

    def __init__(self, clients: Clients, container: str) -> None:
        self._clients = clients
        self._client = clients.take()
        try:
            with as_faults():
                streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
                self._handle: Any = self._client.attach_socket(container, streams)
        except SandboxFault:
            clients.give_back(self._client)
            raise
        # The handle has a different type for each transport.
        self._socket = getattr(self._handle, "_sock", self._handle)
        self._pending = bytearray()

    def send(self, data: bytes) -> None:
        """Writes all the data to the container's stdin. Raises OSError."""
        self._socket.settimeout(_SEND_SECONDS)
        at = 0
        while at < len(data):
            at += self._socket.send(data[at : at + _CHUNK]) or _closed()

    def receive(self, seconds: float) -> list[tuple[int, bytes]]:
        """The frames that arrive within the time, as (stream, bytes). Raises OSError, also at the end."""
        self._socket.settimeout(max(seconds, 0.001))
        try:
            self._pending += self._socket.recv(_CHUNK) or _closed()
        except TimeoutError:
            return []
        frames = []
        at = 0
        while at + _HEADER.size <= len(self._pending):
            stream, length = _HEADER.unpack_from(self._pending, at)
            end = at + _HEADER.size + length
            if end > len(self._pending):
                break
            frames.append((stream, bytes(self._pending[end - length : end])))
            at = end
        del self._pending[:at]
        return frames

    def close(self) -> None:
        for part in (getattr(self._handle, "_response", None), self._handle, self._socket):
            if part is not None:
                with suppress(OSError, EOFError, ValueError):
                    part.close()
        self._clients.give_back(self._client)


def _closed() -> NoReturn:
    raise ConnectionResetError("the stream has ended")
