"""The engine's slow calls, build and pull, with progress. Both report failure inside a stream that began with 200."""

import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import docker
import requests
from docker.auth import resolve_repository_name
from docker.errors import APIError, DockerException
from docker.utils import parse_repository_tag

from runner.sandbox.docker import build_context, buildkit
from runner.sandbox.docker.dockerfile import HEREDOC, buildkit_feature
from runner.sandbox.docker.engine import PODMAN, explanation, product
from runner.sandbox.docker.logins import login_for, logins_for
from runner.text import one_line
from runner.tree import Tree

Say = Callable[[str], None]

PROGRESS_SECONDS = 5
_STEP = re.compile(r"(?i)(?:\[\d+/\d+\] )?Step \d+/\d+ ?: (.*)")
_PARSE_ERROR = re.compile(r"(?i)dockerfile parse error (?:on )?line (\d+)")
_HEREDOCS_NEED = "before Engine 23, a heredoc takes the first line `# syntax=docker/dockerfile:1`"
_PODMANS_STATE = " &imagebuilder.Step{"
"""What follows this in an error lists the build's arguments, which may hold a proxy's password."""
_BUILDER_TALK = re.compile(r"---> |Removing intermediate container|Successfully (built|tagged)|\[Warning\]")
_TELLING = re.compile(r"(?i)^(E:|Err:|fatal)|\berror\b|not found|no such|could not|cannot|unable to|denied")


class Failed(Exception):
    """The engine answered, and could not do it. The text is the cause."""


class BuildProgress:
    """Passes on a line now and then, so that a long step shows life without flooding a log."""

    def __init__(self, say: Say) -> None:
        self._say = say
        self._last = time.monotonic()

    def always(self, line: str) -> None:
        self._last = time.monotonic()
        self._say("  " + one_line(line, 100))

    def sometimes(self, line: str) -> None:
        if time.monotonic() - self._last >= PROGRESS_SECONDS:
            self.always(line)


def pull(client: docker.APIClient, name: str, say: Say) -> None:
    repository, tag = parse_repository_tag(name)
    progress = BuildProgress(say)
    with _streaming(client):
        login = login_for(resolve_repository_name(repository)[0], say)
        for event in client.pull(repository, tag or "latest", stream=True, decode=True, auth_config=login):
            raise_if_failed(event)
            progress.sometimes(f"{event.get('status', '')} {event.get('progress', '')}")


def build(
    client: docker.APIClient, context: Tree, tag: str, say: Say, *, arguments: Mapping[str, str], cache: bool = True
) -> None:
    """Builds an image. The tag is set by the last step, so a build that fails or is cut short leaves none."""
    arguments = {**arguments, **build_context.host_arguments(os.environ)}
    context = build_context.adapted(context, arguments, build_context.host_certificates(os.environ))
    version = client.version()
    feature = buildkit_feature(build_context.dockerfile_of(context))
    if feature and product(version) != PODMAN:
        _build_with_buildkit(client, context, tag, say, arguments, cache, feature)
    else:
        _build_in_engine(client, context, tag, say, {**_platform_arguments(version), **arguments}, cache)


def _platform_arguments(version: Mapping[str, Any]) -> dict[str, str]:
    """The platform's build arguments, which BuildKit sets by itself. Without them, `ARG TARGETARCH` would be empty."""
    values = {"OS": version["Os"], "ARCH": version["Arch"], "PLATFORM": f"{version['Os']}/{version['Arch']}"}
    return {side + name: value for side in ("TARGET", "BUILD") for name, value in values.items()}


def _build_with_buildkit(
    client: docker.APIClient, context: Tree, tag: str, say: Say, arguments: Mapping[str, str], cache: bool, feature: str
) -> None:
    command = buildkit.buildx()
    if command is None:
        raise Failed(f"it uses {feature}, which needs BuildKit; install Docker's buildx plug-in, or do without it")
    progress = BuildProgress(say)
    transcript = buildkit.Transcript()
    lines = buildkit.build_lines(command, context, tag, arguments, network=_network(client, arguments), cache=cache)
    try:
        with closing(lines):
            for line in lines:
                if not (started := transcript.add(line)):
                    progress.sometimes(buildkit.without_number_and_time(line))
                elif not build_context.is_added(started):
                    progress.always(started)
    except buildkit.BuildxFailed:
        step, said = transcript.failed_step, _with_users_line(transcript.error, context)
        if step.instruction:
            raise Failed(_account(step.instruction, list(step.output), said)) from None
        mend = f"; {_HEREDOCS_NEED}" if feature == HEREDOC and "unknown instruction" in said else ""
        raise Failed(f"BuildKit, which {feature} needs, says: {one_line(said, 400)}{mend}") from None


def _build_in_engine(
    client: docker.APIClient, context: Tree, tag: str, say: Say, arguments: dict[str, str], cache: bool
) -> None:
    """Builds with Docker's classic builder, or with Podman's, which reads all that BuildKit does."""
    progress = BuildProgress(say)
    step = ""
    output: deque[str] = deque(maxlen=200)
    client._auth_configs = logins_for(build_context.dockerfile_of(context), say)  # type: ignore[attr-defined]
    try:
        with _streaming(client):
            events = client.build(
                fileobj=build_context.as_tar(context),
                custom_context=True,
                tag=tag,
                buildargs=arguments,
                network_mode=_network(client, arguments),
                nocache=not cache,
                rm=True,
                forcerm=True,
                decode=True,
            )
            for line in _lines(events):
                if started := _STEP.match(line):
                    step = started[1]
                    output.clear()
                    if not build_context.is_added(step):
                        progress.always(step)
                elif not _BUILDER_TALK.match(line):
                    output.append(line)
                    progress.sometimes(line)
    except Failed as failure:
        said = _with_users_line(str(failure).partition(_PODMANS_STATE)[0], context)
        raise Failed(_account(step, list(output), said)) from None


def _with_users_line(message: str, context: Tree) -> str:
    return _PARSE_ERROR.sub(lambda at: f"line {build_context.users_line(context, int(at[1]))}", message)


def raise_if_failed(event: Mapping[str, Any]) -> None:
    if "errorDetail" in event or "error" in event:
        raise Failed(one_line(event.get("errorDetail", {}).get("message") or event.get("error", "no reason"), 2000))


def telling_end(lines: list[str]) -> str:
    """The last lines that name an error, or else the last lines: tools often close with advice or tidying up."""
    telling = list(dict.fromkeys(line for line in lines if _TELLING.search(line))) or lines
    return " | ".join(one_line(line, 240) for line in telling[-3:])


def _account(step: str, output: list[str], message: str) -> str:
    if status := re.search(r"(?:returned a non-zero code:|exit status|exit code:) (\d+)$", message):
        said = f": {telling_end(output)}" if output else ""
        return f"`{one_line(step, 80)}` exited with {status[1]}{said}"
    return (f"`{one_line(step, 80)}`: " if step else "") + one_line(message, 400)


def _lines(events: Iterator[dict[str, Any]]) -> Iterator[str]:
    """The lines of a build's output, from events that are cut anywhere. Raises Failed at one that is an error."""
    rest = ""
    for event in events:
        *whole, rest = re.split(r"[\r\n]", rest[-4000:] + event.get("stream", ""))
        if "stream" not in event:
            whole, rest = [rest, f"{event.get('status', '')} {event.get('progress', '')}"], ""
        yield from filter(None, (one_line(line, 1000) for line in whole))
        raise_if_failed(event)


def _network(client: docker.APIClient, arguments: Mapping[str, str]) -> str | None:
    """A build's network: None for the engine's bridge, or `host` if it has none or the way out is on loopback."""
    if build_context.needs_host_network(arguments):
        return "host"
    return None if any(network["Name"] in ("bridge", "podman") for network in client.networks()) else "host"


@contextmanager
def _streaming(client: docker.APIClient) -> Iterator[None]:
    """Hangs up on the engine on the way out, which tells it to give up. The SDK hands out no means to."""
    responses: list[requests.Response] = []

    def keep(response: requests.Response, **_: object) -> None:
        responses.append(response)

    client.hooks["response"].append(keep)
    try:
        yield
    except APIError as error:
        raise Failed(explanation(error)) from None
    except DockerException as error:
        raise Failed(one_line(str(error))) from None
    finally:
        client.hooks["response"].remove(keep)
        for response in responses:
            response.close()
