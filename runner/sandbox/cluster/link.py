"""The driver's connection to a Dask scheduler: bounded waits, one-line errors, and none of Dask's own output."""

import asyncio
import logging
import math
import pickle
import secrets
import socket
import ssl
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlsplit

from distributed import Client

from runner.errors import SandboxFault
from runner.text import one_line

T = TypeVar("T")
THREAD = "scar-cluster"
"""The name of the thread on which all calls to Dask are made."""

_KNOCK_AFTER_SECONDS = 0.5
_START = "start one with `dask scheduler`, correct the address, or use this machine with `--cluster none`"
_TLS = "check distributed.comm.tls in Dask's configuration"
_CAUSES: tuple[tuple[type[BaseException], str], ...] = (
    (ssl.SSLError, "TLS failed ({cause}); " + _TLS),
    (FileNotFoundError, "a TLS file is missing; " + _TLS),
    (ImportError, "its Dask does not suit this one ({cause}); install the same version on both"),
    (ConnectionRefusedError, f"nothing is listening; {_START}"),
    (socket.gaierror, "there is no such host; correct the address"),
    (TimeoutError, f"no answer in time; {_START}"),
    (BaseException, "{cause}; " + _START),
)
_SIGNS = (
    ("ssl_context", f"no certificate is configured for tls://; {_TLS}"),
    ("encryption required", "Dask's configuration requires TLS; write the address with tls://"),
    ("CommClosedError", "it hung up; check the port, and whether it takes tcp:// or tls://"),
)
"""Causes that Dask gives only in words."""


@dataclass(frozen=True)
class _Sealed:
    """A call that is made by unpickling it. To the scheduler it is bytes, so that needs no scar."""

    function: Callable[..., object]
    arguments: tuple[object, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


class Link:
    def __init__(self, address: str) -> None:
        self.address = address
        self._client: Any = None

    @property
    def is_up(self) -> bool:
        return self._client is not None and self._client.status == "running"

    async def connect(self, seconds: float) -> None:
        # Dask logs tracebacks for failures that we put in a line. A program's own use of Dask keeps its log.
        for handler in _dask_log_handlers():
            handler.addFilter(_is_not_ours)
        try:
            # By way of the scheduler alone, which may be all that this machine can reach.
            self._client = Client(  # type: ignore[no-untyped-call]
                self.address, asynchronous=True, set_as_default=False, direct_to_workers=False, timeout=seconds + 1
            )
            await within(seconds, self._connected())
        except Exception as error:
            raise SandboxFault(f"no Dask scheduler at {self.address}: {_why(error)}", fatal=True) from None
        # Or what other people's tasks print would come out on our terminal.
        for topic in ("print", "warn"):
            with suppress(ValueError):
                self._client.unsubscribe_topic(topic)

    async def _connected(self) -> None:
        connecting = asyncio.ensure_future(self._client)
        try:
            if not (await asyncio.wait([connecting], timeout=_KNOCK_AFTER_SECONDS))[0]:
                # Dask tries again until its time is up, and then may not say that nothing was listening.
                where = urlsplit("//" + self.address.rpartition("://")[2])
                (await asyncio.open_connection(where.hostname, where.port))[1].close()
            await connecting
        finally:
            connecting.cancel()

    async def workers(self) -> dict[str, int]:
        """Each worker's number of threads, by address."""
        return dict(await self._client.nthreads())

    async def call(self, worker: str, function: Callable[..., Any], *arguments: object) -> Any:
        """Calls a function on a worker at once, however many tasks it has."""
        return (await self._client.run(function, *arguments, workers=[worker]))[worker]

    @contextmanager
    def task(
        self, workers: Iterable[str], function: Callable[..., T], *arguments: object
    ) -> Iterator[asyncio.Future[T]]:
        """Submits a task to whichever of `workers` Dask picks, or another if that dies. The cluster then forgets it."""
        call, key = pickle.dumps(_Sealed(function, arguments), protocol=5), f"scar-{secrets.token_hex(16)}"
        future = self._client.submit(pickle.loads, call, key=key, pure=False, workers=list(workers))
        result = asyncio.ensure_future(future)
        try:
            yield result
        finally:
            result.cancel()
            future.release()

    async def close(self, seconds: float) -> None:
        if self._client is not None:
            with suppress(Exception):
                await within(seconds, self._client.close())
            # A client that never reached its scheduler, or lost it, leaves these open.
            with suppress(Exception):
                await within(seconds, self._client.rpc.close())
        for handler in _dask_log_handlers():
            handler.removeFilter(_is_not_ours)


async def within(seconds: float, awaitable: Awaitable[T]) -> T:
    """Awaits it, or raises TimeoutError. Time is counted in steps, so a suspended driver does not blame the cluster."""
    task, steps = asyncio.ensure_future(awaitable), math.ceil(seconds)
    try:
        for _ in range(steps):
            if (await asyncio.wait([task], timeout=seconds / steps))[0]:
                if task.cancelled():
                    raise ConnectionError("the connection was closed")
                return task.result()
        raise TimeoutError
    finally:
        task.cancel()


def _dask_log_handlers() -> list[logging.Handler]:
    names = ("distributed", "distributed.application", "tornado", "tornado.application")
    return [handler for name in names for handler in logging.getLogger(name).handlers]


def _is_not_ours(record: logging.LogRecord) -> bool:
    return not (record.threadName or "").startswith((THREAD, "Dask-Offload"))


def _why(error: BaseException) -> str:
    chain = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)
    told = " ".join(map(repr, chain))
    by_kind = [(kind, words) for kind, words in _CAUSES if any(isinstance(link, kind) for link in chain)]
    by_sign = [words for sign, words in _SIGNS if sign in told]
    kind, words = by_kind[0]
    if by_sign and kind in (TimeoutError, BaseException):
        return by_sign[0]
    cause = next(link for link in reversed(chain) if isinstance(link, kind))
    return words.format(cause=one_line(str(cause) or type(cause).__name__, 200))
