"""What is sent to the engine's builder: the context as a tar, and what a build needs to get out of this network."""

import io
import os
import re
import tarfile
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from runner.text import decode
from runner.tree import File, Tree

DEFAULT_NAME = "scar-default"

_NAMES_DEFAULT = re.compile(
    rf"(?im)^([ \t]*(?:FROM[ \t]+(?:--\S+[ \t]+)*|COPY[ \t]+(?:--\S+[ \t]+)*--from=|ARG[ \t]+\w+=\"?))"
    rf"{DEFAULT_NAME}(?::latest)?(?=[\s\"]|$)"
)
_FROM = re.compile(r"(?i)\s*FROM\s")

_PROXIES = ("http_proxy", "https_proxy", "no_proxy", "all_proxy")
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE")
_CA_READERS = (*_CA_VARIABLES, "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO")
_CA_FOLDER = ".scar-build"


def dockerfile_of(context: Tree) -> str:
    return decode(context["Dockerfile"].data, "replace").replace("\r\n", "\n")


def with_dockerfile(context: Tree, text: str) -> Tree:
    return {**context, "Dockerfile": File(text.encode())}


def names_default(dockerfile: str) -> bool:
    return bool(_NAMES_DEFAULT.search(dockerfile))


def pinned(dockerfile: str, default_tag: str) -> str:
    """`scar-default` as this version's own tag: another version on the same engine may move `latest` at any time."""
    return _NAMES_DEFAULT.sub(lambda match: match[1] + default_tag, dockerfile)


def proxies(environ: Mapping[str, str]) -> dict[str, str]:
    """The builder knows these arguments, and keeps them out of the image and its history."""
    found = {name: environ.get(name) or environ.get(name.upper()) for name in _PROXIES}
    return {spelling: url for name, url in found.items() if url for spelling in (name, name.upper())}


def on_loopback(url: str) -> bool:
    try:
        host = urlsplit(url if "//" in url else f"//{url}").hostname or ""
    except ValueError:
        return False
    return host in ("localhost", "::1") or host.startswith("127.")


def host_certificates(environ: Mapping[str, str]) -> bytes:
    """The authorities that the host was told to trust. Only certificates: such a file may also hold a private key."""
    paths = dict.fromkeys(environ[name] for name in _CA_VARIABLES if os.path.isfile(environ.get(name, "")))
    found: list[bytes] = []
    for path in paths:
        if os.access(path, os.R_OK):
            found += re.findall(
                rb"(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", Path(path).read_bytes()
            )
    return b"".join(certificate + b"\n" for certificate in dict.fromkeys(found))


def trusting(context: Tree, certificates: bytes) -> Tree:
    """The context, with every stage trusting `certificates` while it is built.

    The classic builder can mount nothing, so they are copied in. The variables are ARGs, which no container inherits.
    """
    if not certificates:
        return context
    bundle = f"/{_CA_FOLDER}/ca.pem"
    settings = {**dict.fromkeys(_CA_READERS, bundle), "APT_CONFIG": f"/{_CA_FOLDER}/apt.conf"}
    # One ARG with several names needs Docker 20.10, as does the rest of scar.
    added = [f"COPY {_CA_FOLDER} /{_CA_FOLDER}", "ARG " + " ".join(f"{name}={to}" for name, to in settings.items())]
    lines: list[str] = []
    for instruction in _instructions(dockerfile_of(context)):
        lines += [instruction, *added] if _FROM.match(instruction) else [instruction]
    return {
        **with_dockerfile(context, "\n".join(lines)),
        f"{_CA_FOLDER}/ca.pem": File(certificates),
        f"{_CA_FOLDER}/apt.conf": File(f'Acquire::https::CaInfo "{bundle}";\n'.encode()),
    }


def _instructions(dockerfile: str) -> list[str]:
    """Lines, with continued ones kept together: `from x import y` inside a RUN is not a FROM."""
    found: list[str] = []
    continued = False
    for line in dockerfile.split("\n"):
        if continued:
            found[-1] += "\n" + line
        else:
            found.append(line)
        if line.strip() and not line.lstrip().startswith("#"):
            continued = line.rstrip().endswith("\\")
    return found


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


def is_added(step: str) -> bool:
    """Whether `trusting` wrote this step, rather than the user."""
    return f"/{_CA_FOLDER}" in step
