"""Clients of the engine, lent to one user at a time, since the SDK does not promise that threads can share one."""

from collections.abc import Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue

from docker import APIClient
from docker.errors import APIError

from runner.errors import SandboxFault
from runner.sandbox.docker.engine import ENGINE_ERRORS, connect, explanation


class Clients:
    def __init__(self, first: APIClient) -> None:
        self._idle: SimpleQueue[APIClient] = SimpleQueue()
        self._idle.put(first)

    def take(self) -> APIClient:
        try:
            return self._idle.get_nowait()
        except Empty:
            return connect()

    def give_back(self, client: APIClient) -> None:
        self._idle.put(client)

    @contextmanager
    def lent(self) -> Iterator[APIClient]:
        client = self.take()
        try:
            with as_faults():
                yield client
        finally:
            self.give_back(client)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()


@contextmanager
def as_faults() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise SandboxFault(f"Docker refused: {explanation(error)}") from None
    except ENGINE_ERRORS:
        raise SandboxFault(
            "the Docker engine has stopped answering; start it again, then finish the run with --resume", fatal=True
        ) from None
