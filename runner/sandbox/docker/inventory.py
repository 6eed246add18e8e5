"""The images on an engine that are scar's concern, and which of them can go."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import docker
from docker.errors import APIError, NotFound

from runner.errors import SandboxFault
from runner.sandbox.docker import bootstrap
from runner.sandbox.docker.build_context import DEFAULT_NAME
from runner.sandbox.docker.engine import asking, explanation
from runner.sandbox.docker.images import (
    AGENT_NAME,
    CASE_NAME,
    Image,
    default_tag,
    find_image,
    is_default,
    layer_tag,
    short_id,
)
from runner.sandbox.sandbox import Build

Wanted = Mapping[str | Build | None, Sequence[str]]
"""Images, and the names of the cases that run in each."""

_NAMES = f"{DEFAULT_NAME}|{CASE_NAME}|{AGENT_NAME}"
_OURS = re.compile(rf"(?:{_NAMES}):[0-9a-f]{{12}}(?:-on-(?P<on>\w{{12}}))?(?P<old>-old-\w{{12}})?")


class ImageState(StrEnum):
    READY = "ready"
    MISSING = "missing"
    BASE = "base"
    """Made from packages, for the default image to be built on."""
    UNUSED = "unused"
    """Built for an agent or a case, but for none of those asked about. It may be another workspace's."""
    OUTDATED = "outdated"
    """This version of scar would not use it for any case."""


@dataclass(frozen=True)
class ImageEntry:
    name: str
    state: ImageState
    id: str | None = None
    size: int | None = None
    created: datetime.datetime | None = None
    cases: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()


def inventory(client: docker.APIClient, wanted: Wanted, installs: Mapping[str, str] | None = None) -> list[ImageEntry]:
    """The default image, the other wanted ones, their agents' layers, and whatever else scar has built on this engine.

    `installs` is each agent's `install`, by its name.
    """
    with asking("list images"):
        present = {facts["Id"]: facts for facts in client.images()}
    cases: dict[str | Build | None, list[str]] = {None: []}
    for image, names in wanted.items():
        cases.setdefault(None if is_default(image) else image, []).extend(names)
    found = {image: find_image(client, image) for image in cases}
    entries = [_wanted_entry(image, found[image], users, present) for image, users in cases.items()]
    tagged = {tag: facts for facts in present.values() for tag in short_tags(facts)}
    entries += _agents_layers(filter(None, found.values()), installs or {}, tagged)
    listed = {entry.name for entry in entries}
    others = [
        _entry(tag, state, facts, ())
        for tag, facts in tagged.items()
        if tag not in listed and (state := state_of(tag, entries[0].id))
    ]
    return entries + sorted(others, key=lambda entry: (list(ImageState).index(entry.state), entry.name))


def _wanted_entry(
    image: str | Build | None, found: Image | None, users: Sequence[str], present: Mapping[str, Any]
) -> ImageEntry:
    if found and found.id in present:
        return _entry(found.name, ImageState.READY, present[found.id], users)
    name = f"{CASE_NAME}:{image.digest[:12]}" if isinstance(image, Build) else image or default_tag()
    return ImageEntry(name, ImageState.MISSING, cases=tuple(users))


def _agents_layers(bases: Iterable[Image], installs: Mapping[str, str], tagged: Mapping[str, Any]) -> list[ImageEntry]:
    """The images on the engine that are one of `bases` with an agent installed."""
    agents: defaultdict[str, list[str]] = defaultdict(list)
    for base in bases:
        for agent, script in installs.items():
            agents[layer_tag(base.id, script)].append(agent)
    return [
        replace(_entry(tag, ImageState.READY, tagged[tag], ()), agents=tuple(names))
        for tag, names in agents.items()
        if tag in tagged
    ]


def short_tags(facts: Mapping[str, Any]) -> list[str]:
    """An image's names as Docker gives them. Podman puts a registry before each."""
    return [re.sub(r"^(?:localhost|docker\.io/library)/", "", tag) for tag in facts.get("RepoTags") or ()]


def state_of(tag: str, default_id: str | None) -> ImageState | None:
    """The state of a tag that no case asked for. None if scar did not make it."""
    if tag == bootstrap.BASE:
        return ImageState.BASE
    ours = _OURS.fullmatch(tag)
    if not ours:
        return None
    if ours["old"] or tag.startswith(DEFAULT_NAME) or ours["on"] not in (None, default_id):
        return ImageState.OUTDATED
    return ImageState.UNUSED


def remove(client: docker.APIClient, entry: ImageEntry) -> None:
    """Removes an image by name and never by force, so that one with a container or another name stays."""
    with asking(f"remove {entry.name}"):
        try:
            client.remove_image(entry.name)
        except NotFound:
            return
        except APIError as error:
            raise SandboxFault(f"kept {entry.name}: {explanation(error)}") from None


def _entry(name: str, state: ImageState, facts: Mapping[str, Any], cases: Sequence[str]) -> ImageEntry:
    created = datetime.datetime.fromtimestamp(facts["Created"], datetime.UTC)
    return ImageEntry(name, state, short_id(facts["Id"]), facts["Size"], created, tuple(cases))
