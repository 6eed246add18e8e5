"""Finding the Docker engine as the docker command would, and saying in one line why it cannot be used."""

import json
import os
import socket
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import docker
import requests
import urllib3
from docker import auth
from docker.constants import DEFAULT_DOCKER_API_VERSION
from docker.context import ContextAPI
from docker.context.config import get_current_context_name
from docker.errors import APIError, DockerException
from docker.transport.unixconn import UnixHTTPAdapter, UnixHTTPConnection
from docker.utils import kwargs_from_env
from docker.utils.config import find_config_file

from runner.errors import SandboxFault
from runner.text import one_line

PODMAN = "Podman"

FIRST_ANSWER_SECONDS = 10
CALL_SECONDS = 120

ENGINE_ERRORS = (DockerException, requests.RequestException, urllib3.exceptions.HTTPError, OSError)
"""All that a call can raise: the SDK lets its transport's errors through."""

_DOCKER_SOCKET = "/var/run/docker.sock"
_LOCAL = "http+docker://localhost"
_START = "start Docker, or point DOCKER_HOST at an engine"
_NOT_DOCKER = "what answers there is not Docker; correct DOCKER_HOST"
_CAUSES: tuple[tuple[type[BaseException], str], ...] = (
    (PermissionError, "permission denied; run `sudo usermod -aG docker $USER` and log in again"),
    (FileNotFoundError, f"there is no such socket; {_START}"),
    (ConnectionRefusedError, f"nothing is listening; {_START}"),
    (TimeoutError, f"no answer in time; {_START}"),
    (ssl.SSLError, "TLS failed ({cause}); check DOCKER_CERT_PATH and DOCKER_TLS_VERIFY"),
    # This is how the SDK finds out that paramiko is missing.
    (NameError, "ssh:// needs one more package; run `pip install 'docker[ssh]'` where scar is installed"),
    (json.JSONDecodeError, _NOT_DOCKER),
    (KeyError, _NOT_DOCKER),
    (TypeError, _NOT_DOCKER),
    (APIError, "it answered with an error ({cause}); " + _START),
    (BaseException, "{cause}; " + _START),
)

_versions: dict[str, str] = {}


@dataclass(frozen=True)
class _Address:
    url: str
    tls: Any = False


class _UnixConnection(UnixHTTPConnection):
    def connect(self) -> None:
        """Connects, holding the socket from the start. The SDK's own leaks a socket that fails to connect."""
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self.unix_socket)


class _UnixAdapter(UnixHTTPAdapter):
    def get_connection(self, url: Any, proxies: Any = None) -> Any:
        """One pool for all URLs. The SDK's own keeps a socket for each of the last 25, too many with many clients."""
        pool: Any = super().get_connection(_LOCAL, proxies)
        pool._new_conn = partial(_UnixConnection, _LOCAL, self.socket_path, self.timeout)
        return pool


def connect() -> docker.APIClient:
    """A new client. Only the first for an engine costs a call: later ones reuse the API version it agreed."""
    address = _address()
    try:
        if address.url not in _versions:
            _require_readable_logins()
            _versions[address.url] = _agree_version(address)
        return _client(address, _versions[address.url], CALL_SECONDS)
    except (*ENGINE_ERRORS, ValueError, KeyError, TypeError) as error:
        raise SandboxFault(f"no Docker engine at {one_line(address.url)}: {_why(error)}", fatal=True) from None


def product(version: Mapping[str, Any]) -> str:
    """`Docker` or `Podman`, by the engine's answer to `version`."""
    parts = [str(part.get("Name")) for part in version.get("Components") or ()]
    return PODMAN if "Podman Engine" in parts else "Docker"


def context_name() -> str:
    if os.environ.get("DOCKER_HOST"):
        return "default"
    return os.environ.get("DOCKER_CONTEXT") or get_current_context_name()


def location() -> str:
    """The engine's URL, where `connect` looks."""
    return _address().url


@contextmanager
def asking(what: str) -> Iterator[None]:
    """Turns whatever a call to the engine raises into a SandboxFault that starts "cannot `what`"."""
    try:
        yield
    except APIError as error:
        raise SandboxFault(f"cannot {what}: {explanation(error)}") from None
    except ENGINE_ERRORS as error:
        raise SandboxFault(f"cannot {what}: lost the Docker engine: {_why(error)}", fatal=True) from None


def explanation(error: APIError) -> str:
    return one_line(str(error.explanation or error), 500)


def _require_readable_logins() -> None:
    """Raises SandboxFault if Docker's logins cannot be read. The SDK reads them for every client, needed or not."""
    try:
        auth.load_config()
    except (DockerException, ValueError, TypeError, AttributeError):
        mend = 'remove it from "auths", and `docker login` again'
        raise SandboxFault(f"{find_config_file()!s}: a login in it cannot be read; {mend}", fatal=True) from None


def _client(address: _Address, version: str, seconds: int) -> docker.APIClient:
    client = docker.APIClient(address.url, version=version, timeout=seconds, tls=address.tls)
    # Otherwise REQUESTS_CA_BUNDLE would take the place of the engine's own ca.pem.
    client.trust_env = False
    if isinstance(theirs := client.adapters.get("http+docker://"), UnixHTTPAdapter):
        client._custom_adapter = ours = _UnixAdapter(theirs.socket_path, seconds)  # type: ignore[attr-defined]
        client.mount("http+docker://", ours)
    return client


def _agree_version(address: _Address) -> str:
    """Asks the engine for its own API version, since no one version suits both Docker 20.10 and 29."""
    with _client(address, DEFAULT_DOCKER_API_VERSION, FIRST_ANSWER_SECONDS) as client:
        return str(client.version(api_version=False)["ApiVersion"])


def _address() -> _Address:
    try:
        found: dict[str, Any] = dict(kwargs_from_env())
    except DockerException:
        raise SandboxFault(
            "DOCKER_CERT_PATH must be a folder that holds ca.pem, cert.pem and key.pem; "
            "correct it, or unset it and DOCKER_TLS_VERIFY",
            fatal=True,
        ) from None
    if "base_url" not in found:
        found = _from_context() | found
    return _Address(found["base_url"].replace("http+unix://", "unix://"), found.get("tls", False))


def _from_context() -> dict[str, Any]:
    """A client's arguments, from the Docker context. An unknown one is a fault: the SDK would use the local socket."""
    name = context_name()
    if name == "default" and (podman := _podman_socket()):
        return {"base_url": f"unix://{podman}"}
    try:
        found: dict[str, Any] = dict(ContextAPI.kwargs_from_context(name))
    except Exception as error:  # The SDK raises a bare Exception for a damaged context.
        raise SandboxFault(
            f'Docker context "{one_line(name)}" cannot be read ({one_line(str(error))}); create it again', fatal=True
        ) from None
    if not found:
        raise SandboxFault(
            f'Docker context "{one_line(name)}" does not exist; choose one from `docker context ls`, '
            "with DOCKER_CONTEXT or `docker context use`",
            fatal=True,
        )
    return found


def _podman_socket() -> str | None:
    """Podman's socket, the user's own or else the system's, on a machine where Docker has none."""
    if os.path.exists(_DOCKER_SOCKET):
        return None
    folders = filter(None, (os.environ.get("XDG_RUNTIME_DIR"), "/run"))
    return next(filter(os.path.exists, (f"{folder}/podman/podman.sock" for folder in folders)), None)


def _why(error: BaseException) -> str:
    """The cause of a failed connection, in words. It lies under the errors of the SDK, requests and urllib3."""
    chain = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)
    words = next(words for kind, words in _CAUSES if any(isinstance(link, kind) for link in chain))
    return words.format(cause=one_line(str(chain[-1]), 200))
