"""The images that cases run in: the default one, named ones, and those built from a case's Dockerfile.

An image that scar builds is tagged by a hash of what went into it, so "is it up to date?" is one look-up.
"""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import docker
from docker.errors import APIError

from runner import files
from runner.bundled import bundled
from runner.errors import SandboxFault
from runner.sandbox.docker import bootstrap, build_context, builder, mirror
from runner.sandbox.docker.build_context import DEFAULT_NAME
from runner.sandbox.docker.builder import Failed, Say
from runner.sandbox.docker.engine import asking, explanation
from runner.sandbox.sandbox import Build
from runner.text import one_line, read_text
from runner.tree import File, Tree

CASE_NAME = "scar-case"
AGENT_NAME = "scar-agent"


@dataclass(frozen=True)
class Image:
    id: str
    label: str
    """For rows and people, such as `scar-default:1a2b3c4d5e6f@sha256:4d5e6f708192`."""
    resolves_localhost: bool = False
    """Whether `localhost` is known to resolve with an empty /etc/hosts."""

    @property
    def name(self) -> str:
        return self.label.rpartition("@")[0]


def ensure_image(client: docker.APIClient, image: str | Build | None, say: Say, *, rebuild: bool = False) -> Image:
    """The image, built or pulled first if it is not there. With `rebuild`, even if it is."""
    with asking(f'get image "{one_line(image)}"' if isinstance(image, str) else "build an image"):
        if is_default(image):
            return _default(client, say, rebuild)
        if isinstance(image, Build):
            return _built(client, image, say, rebuild)
        return _named(client, str(image), say, rebuild)


def ensure_layer(client: docker.APIClient, base: Image, script: str, say: Say) -> Image:
    """`base` with an agent installed on it. Cases that share an image share this one too."""
    tag = layer_tag(base.id, script)
    dockerfile = f"FROM {base.name}\nUSER 0:0\nRUN {json.dumps(['bash', '-e', '-c', script])}\n"
    with asking("install the agent"), _turn(tag, say):
        if not (image := _look_up(client, tag)):
            say(f"Installing the agent on {base.name}, as {tag}. This may take some minutes, once.")
            try:
                image = _build(client, {"Dockerfile": File(dockerfile.encode())}, tag, say, {}, rebuild=False)
            except Failed as failure:
                raise SandboxFault(f"the agent's `install` fails on {base.name}: {failure}") from None
    return replace(image, resolves_localhost=base.resolves_localhost)


def layer_tag(base_id: str, script: str) -> str:
    return f"{AGENT_NAME}:{_hash(base_id + script)}"


def find_image(client: docker.APIClient, image: str | Build | None) -> Image | None:
    """The image if it is there and up to date. Nothing is built or pulled."""
    with asking("look for an image"):
        if is_default(image):
            return _look_up(client, default_tag())
        if not isinstance(image, Build):
            return _look_up(client, str(image))
        if not build_context.names_default(build_context.dockerfile_of(image.context)):
            return _look_up(client, _case_tag(image, None))
        default = _look_up(client, default_tag())
        return default and _look_up(client, _case_tag(image, default))


def is_default(image: str | Build | None) -> bool:
    return image in (None, DEFAULT_NAME, f"{DEFAULT_NAME}:latest")


def default_tag() -> str:
    return f"{DEFAULT_NAME}:{_hash(_default_dockerfile())}"


def _default_dockerfile() -> str:
    return read_text(bundled("Dockerfile"))


def _default(client: docker.APIClient, say: Say, rebuild: bool) -> Image:
    tag = default_tag()
    if not rebuild and (found := _look_up(client, tag)):
        return found
    with _turn(tag, say):
        if not rebuild and (found := _look_up(client, tag)):
            return found
        say(f"Building the default image, {tag}. This takes a minute or two, once.")
        try:
            arguments = _base(client, say, rebuild)
            image = _build(client, {"Dockerfile": File(_default_dockerfile().encode())}, tag, say, arguments, rebuild)
        except Failed as failure:
            raise SandboxFault(
                f"cannot build the default image: {failure}; fix that and run `scar image`", fatal=True
            ) from None
        client.tag(image.id, DEFAULT_NAME, "latest")
        return image


def _base(client: docker.APIClient, say: Say, fresh: bool) -> dict[str, str]:
    """Makes the default image's base ready, and gives the build arguments that go with it."""
    official = re.findall(r"(?m)^ARG BASE=(\S+)", _default_dockerfile())[0]
    if fresh or not _look_up(client, official):
        try:
            builder.pull(client, official, say)
        except Failed as failure:
            say(f"  {official} cannot be pulled: {one_line(str(failure), 160)}")
    if _look_up(client, official):
        return {}
    if not _look_up(client, bootstrap.BASE):
        try:
            bootstrap.bootstrap(client, say)
        except Failed as failure:
            raise SandboxFault(
                f"cannot build the default image: {official} cannot be pulled (`docker load` it, if you can get it), "
                f"and {failure}",
                fatal=True,
            ) from None
    return {"BASE": bootstrap.BASE, **mirror.of_host().proxies}


def _built(client: docker.APIClient, build: Build, say: Say, rebuild: bool) -> Image:
    dockerfile = build_context.dockerfile_of(build.context)
    default = _default(client, say, False) if build_context.names_default(dockerfile) else None
    tag = _case_tag(build, default)
    if not rebuild and (found := _look_up(client, tag)):
        return found
    with _turn(tag, say):
        if not rebuild and (found := _look_up(client, tag)):
            return found
        say(f"Building a case's image, {tag}.")
        if ".dockerignore" in build.context:
            say("warning: scar does not read .dockerignore; COPY only what the image needs")
        context = build_context.with_dockerfile(build.context, build_context.pinned(dockerfile, default_tag()))
        try:
            return _build(client, context, tag, say, {}, rebuild)
        except Failed as failure:
            raise SandboxFault(f"the case's Dockerfile does not build: {failure}") from None


def _named(client: docker.APIClient, name: str, say: Say, fresh: bool) -> Image:
    found = _look_up(client, name)
    if found and not fresh:
        return found
    say(f"Pulling {one_line(name)}.")
    try:
        builder.pull(client, name, say)
    except Failed as failure:
        if not found:
            raise SandboxFault(
                f'image "{one_line(name)}" is not on this engine and cannot be pulled: {failure}; '
                "check `image` in case.toml, or `docker login`, or `docker load` it"
            ) from None
        say(f"  keeping the one that is here: {failure}")
    return _made(client, name)


def _build(
    client: docker.APIClient, context: Tree, tag: str, say: Say, arguments: dict[str, str], rebuild: bool
) -> Image:
    with _old_image_kept(client, tag):
        builder.build(client, context, tag, say, arguments=arguments, cache=not rebuild)
    return _made(client, tag)


@contextmanager
def _old_image_kept(client: docker.APIClient, tag: str) -> Iterator[None]:
    """Keeps the tag's old image under a second name: a run under way may still use it, and it can be pruned later.

    It gets that name first: with the containerd image store, BuildKit deletes an image whose last name it takes.
    """
    if not (old := _look_up(client, tag)):
        yield
        return
    second_name = f"{tag}-old-{short_id(old.id)}"
    repository, version = second_name.split(":")
    client.tag(old.id, repository, version)
    try:
        yield
    finally:
        if _look_up(client, tag) == old:
            client.remove_image(second_name)


def _look_up(client: docker.APIClient, name: str) -> Image | None:
    try:
        identity = client.inspect_image(name)["Id"]  # type: ignore[no-untyped-call]
    except APIError as error:
        # A name that no image can have gets a 400, or these words from Podman. Trying to pull it gives the reason.
        if error.status_code in (400, 404) or "normalizing name" in explanation(error):
            return None
        raise
    return Image(identity, f"{name.partition('@')[0]}@{identity[:19]}", resolves_localhost=name == default_tag())


def _made(client: docker.APIClient, name: str) -> Image:
    if found := _look_up(client, name):
        return found
    raise SandboxFault(f"the engine stopped before it had made {one_line(name)}; try again")


def _case_tag(build: Build, default: Image | None) -> str:
    return f"{CASE_NAME}:{build.digest[:12]}" + (f"-on-{short_id(default.id)}" if default else "")


def short_id(identity: str) -> str:
    return identity.removeprefix("sha256:")[:12]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _turn(tag: str, say: Say) -> AbstractContextManager[None]:
    """A lock on the tag, so that one process builds it while the others wait."""
    lock = Path(tempfile.gettempdir(), f"scar-{os.getuid()}-{_hash(tag)}.lock")
    return files.locked(lock, lambda: say(f"Waiting for {tag}, which is already being built."))
