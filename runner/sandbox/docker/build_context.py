"""What is sent to the engine's builder: the context as a tar, and what a build needs to get out of this network."""

import glob
import io
import os
import re
import tarfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import requests

from runner.sandbox.docker.dockerfile import instructions
from runner.text import decode
from runner.tree import File, Tree

DEFAULT_NAME = "scar-default"

_NAMES_DEFAULT = re.compile(
    rf"(?im)^([ \t]*(?:FROM[ \t]+(?:--\S+[ \t]+)*|COPY[ \t]+(?:--\S+[ \t]+)*--from=|ARG[ \t]+\w+=\"?))"
    rf"{DEFAULT_NAME}(?::latest)?(?=[\s\"]|$)"
)

_PROXIES = ("http_proxy", "https_proxy", "no_proxy", "all_proxy")
_INDEXES = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST")
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE")
_CA_READERS = (*_CA_VARIABLES, "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO")
_LOCAL_CA_FOLDERS = ("/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors")
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----")
_FOLDER = ".scar-build"
_MARK = "SCAR_BUILD"


def dockerfile_of(context: Tree) -> str:
    return decode(context["Dockerfile"].data, "replace").replace("\r\n", "\n")


def with_dockerfile(context: Tree, text: str) -> Tree:
    return {**context, "Dockerfile": File(text.encode())}


def names_default(dockerfile: str) -> bool:
    return bool(_NAMES_DEFAULT.search(dockerfile))


def pinned(dockerfile: str, default_tag: str) -> str:
    """The Dockerfile with `scar-default` pinned to this version's tag, since another version may move `latest`."""
    return _NAMES_DEFAULT.sub(lambda match: match[1] + default_tag, dockerfile)


def host_arguments(environ: Mapping[str, str]) -> dict[str, str]:
    """The host's proxies and package indexes, as build arguments.

    The builder keeps proxies out of an image's history, but not indexes: one with a login in its URL is left out.
    """
    proxies = {name: environ.get(name) or environ.get(name.upper()) for name in _PROXIES}
    return {
        **{spelling: url for name, url in proxies.items() if url for spelling in (name, name.upper())},
        **{name: environ[name] for name in _INDEXES if environ.get(name) and "@" not in environ[name]},
    }


def needs_host_network(arguments: Mapping[str, str]) -> bool:
    """Whether a proxy or an index is on the host's loopback, which a bridged container cannot reach."""
    loopback = re.compile(r"(?:^|//|@)(?:localhost|127\.[\d.]+|\[::1\])(?:[:/\s]|$)")
    return any(loopback.search(value) for name, value in arguments.items() if name.lower() != "no_proxy")


def host_certificates(environ: Mapping[str, str], folders: Iterable[str] = _LOCAL_CA_FOLDERS) -> bytes:
    """The public authorities and the host's own, or nothing if it has none of its own.

    Only certificates are taken, since such a file may also hold a private key.
    """
    paths = [environ[name] for name in _CA_VARIABLES if environ.get(name)]
    paths += [path for folder in folders for path in sorted(glob.glob(f"{folder}/**", recursive=True))]
    own = [certificate for path in dict.fromkeys(paths) for certificate in _certificates_in(path)]
    whole = own and [*own, *_certificates_in(requests.utils.DEFAULT_CA_BUNDLE_PATH)]
    return b"".join(certificate + b"\n" for certificate in dict.fromkeys(whole))


def _certificates_in(path: str) -> list[bytes]:
    try:
        return _CERTIFICATE.findall(Path(path).read_bytes())
    except OSError:
        return []


def adapted(context: Tree, arguments: Mapping[str, str], certificates: bytes) -> Tree:
    """The context, with every stage told of the host's indexes and trusting `certificates` while it is built.

    The classic builder can mount nothing, so they are copied in. The variables are ARGs, which no container inherits.
    """
    declared = [name for name in _INDEXES if name in arguments]
    if not declared and not certificates:
        return context
    added: list[str] = []
    if certificates:
        bundle = f"/{_FOLDER}/ca.pem"
        apt = File(f'Acquire::https::CaInfo "{bundle}";\n'.encode())
        context = {**context, f"{_FOLDER}/ca.pem": File(certificates), f"{_FOLDER}/apt.conf": apt}
        declared += [*(f"{name}={bundle}" for name in _CA_READERS), f"APT_CONFIG=/{_FOLDER}/apt.conf"]
        added.append(f"COPY {_FOLDER} /{_FOLDER}")
    added.append(" ".join(["ARG", _MARK, *declared]))
    lines: list[str] = []
    for instruction in instructions(dockerfile_of(context)):
        lines += [instruction.text, *added] if instruction.keyword == "FROM" else [instruction.text]
    return with_dockerfile(context, "\n".join(lines))


def is_added(step: str) -> bool:
    """Whether `adapted` wrote this step, rather than the user."""
    return step.startswith((f"COPY {_FOLDER} ", f"ARG {_MARK} "))


def users_line(context: Tree, number: int) -> int:
    """The number that a line of an adapted Dockerfile has in the user's own."""
    return number - sum(map(is_added, dockerfile_of(context).split("\n")[:number]))


def as_tar(context: Tree) -> io.BytesIO:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for path, file in sorted(context.items()):
            entry = tarfile.TarInfo(path)
            entry.mode = 0o755 if file.executable else 0o644
            # 1980: a wheel cannot be built from files that are older than the zip format.
            entry.mtime = 315_619_200
            if file.link:
                entry.type, entry.linkname = tarfile.SYMTYPE, os.fsdecode(file.data)
            else:
                entry.size = len(file.data)
            tar.addfile(entry, io.BytesIO(file.data))
    packed.seek(0)
    return packed
