"""HTTP with a deadline on the whole request, which httpx lacks: each byte that trickles in restarts its timers."""

import contextlib
import functools
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import httpcore  # noqa: F401  httpx would load it at the first request, when starting sandboxes have the CPUs.
import httpx

from runner.errors import Cancelled, InputError
from runner.models.http.endpoint import Endpoint
from runner.models.http.failures import FailureKind, RequestFailure
from runner.models.http.proxies import proxy_for

_CONNECT_SECONDS = 10.0
_TICK_SECONDS = 0.05


class _Line:
    """One connection, used by one request at a time, so that we know which socket to cut when its time is up."""

    def __init__(self, transport: httpx.HTTPTransport) -> None:
        self.transport = transport
        self.deadline = 0.0
        self._socket: socket.socket | None = None

    def trace(self, event: str, info: Mapping[str, Any]) -> None:
        if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
            self._socket = info["return_value"].get_extra_info("socket")

    def cut(self) -> None:
        if self._socket is not None:
            # Not SSLSocket's own method, which would pull the TLS state from under the thread that is reading.
            with contextlib.suppress(OSError):
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


class Response:
    def __init__(self, response: httpx.Response, line: _Line) -> None:
        self.status = response.status_code
        self.headers: Mapping[str, str] = response.headers
        self._response, self._line, self._deadline = response, line, line.deadline
        self.on_chunk: Callable[[bytes], None] = lambda chunk: None
        """Is shown each piece of the body as it is read."""

    def chunks(self) -> Iterator[bytes]:
        try:
            for chunk in self._response.iter_bytes():
                self.on_chunk(chunk)
                yield chunk
        except httpx.HTTPError as error:
            raise _failure(error, self._line) from None
        # A body that ends with its connection looks whole even when it was we who cut it.
        framed = "content-length" in self.headers or "transfer-encoding" in self.headers
        if not framed and time.monotonic() >= self._line.deadline:
            raise RequestFailure(FailureKind.LATE)

    def hurry(self, seconds: float) -> None:
        """Waits at most this much longer for the rest of the response, of which little is left."""
        self._line.deadline = min(self._deadline, time.monotonic() + seconds)


class Connections:
    """Kept-alive connections to one endpoint. Redirects are not followed, and no cookie or .netrc is read."""

    def __init__(self, endpoint: Endpoint, environ: Mapping[str, str]) -> None:
        self.proxy = proxy_for(endpoint.parts, environ)
        proxy_url = self.proxy.url if self.proxy else None
        secure = endpoint.parts.scheme == "https" or (proxy_url or "").startswith("https:")
        self._tls = _tls(environ.get("SSL_CERT_FILE"), environ.get("SSL_CERT_DIR")) if secure else _unused_tls()
        proxy_tls = self._tls if (proxy_url or "").startswith("https:") else None
        try:
            self.url = httpx.URL(endpoint.url).copy_with(userinfo=b"")
            self._proxy = httpx.Proxy(proxy_url, ssl_context=proxy_tls) if proxy_url else None
        except (httpx.InvalidURL, ValueError):
            proxied = f" or {self.proxy.variable}" if self.proxy else ""
            raise InputError(f"{endpoint.source}{proxied} does not hold a valid host; check its spelling") from None
        self._lock = threading.Lock()
        self._idle: list[_Line] = []
        self._busy: set[_Line] = set()
        self.closed = threading.Event()
        threading.Thread(target=self._watch, name="request-deadlines", daemon=True).start()

    @contextlib.contextmanager
    def send(
        self, url: httpx.URL, headers: Mapping[str, str], body: bytes | None, seconds: float
    ) -> Iterator[Response]:
        """POST the body, or GET if there is none. Raises RequestFailure."""
        line = self._take(seconds)
        timeouts = {"connect": min(seconds, _CONNECT_SECONDS), "read": seconds, "write": seconds}
        extensions = {"timeout": timeouts, "trace": line.trace}
        try:
            request = httpx.Request(
                "POST" if body else "GET", url, headers=headers, content=body, extensions=extensions
            )
            try:
                response = line.transport.handle_request(request)
            except (httpx.HTTPError, OSError) as error:
                raise _failure(error, line) from None
            with contextlib.closing(response):
                yield Response(response, line)
        finally:
            self._give_back(line)

    def close(self) -> None:
        """Closes every connection. Requests that are under way end at once."""
        with self._lock:
            self.closed.set()
            for line in self._busy:
                line.cut()
            while self._idle:
                self._idle.pop().transport.close()

    def _take(self, seconds: float) -> _Line:
        with self._lock:
            if self.closed.is_set():
                raise Cancelled
            line = self._idle.pop() if self._idle else _Line(httpx.HTTPTransport(self._tls, proxy=self._proxy))
            line.deadline = time.monotonic() + seconds
            self._busy.add(line)
        return line

    def _give_back(self, line: _Line) -> None:
        with self._lock:
            self._busy.remove(line)
            if self.closed.is_set() or time.monotonic() >= line.deadline:
                line.transport.close()
            else:
                self._idle.append(line)

    def _watch(self) -> None:
        while not self.closed.wait(_TICK_SECONDS):
            with self._lock:
                now = time.monotonic()
                for line in self._busy:
                    if now >= line.deadline:
                        line.cut()


def _failure(error: Exception, line: _Line) -> RequestFailure:
    said = str(error) or type(error).__name__
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return RequestFailure(
            FailureKind.UNTRUSTED if "CERTIFICATE_VERIFY_FAILED" in said else FailureKind.UNREACHABLE, said
        )
    if isinstance(error, httpx.TimeoutException) or time.monotonic() >= line.deadline:
        return RequestFailure(FailureKind.LATE)
    return RequestFailure(FailureKind.BROKEN, said)


@functools.cache
def _tls(file: str | None, folder: str | None) -> ssl.SSLContext:
    if not file and not folder:
        return httpx.create_ssl_context(trust_env=False)
    try:
        return ssl.create_default_context(cafile=file or None, capath=folder or None)
    except OSError as error:
        raise InputError(f"SSL_CERT_FILE: cannot load {file}: {error.strerror}; point it at a PEM file") from None


@functools.cache
def _unused_tls() -> ssl.SSLContext:
    """A TLS context that trusts nobody. Without one, httpx loads every root certificate even for plain HTTP."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
