"""How a project's tests are run, and in what: from the flags, or as scar.toml remembers it."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import tomli_w
from msgspec import Meta

from runner import files
from runner.declared import Flag
from runner.errors import InputError
from runner.settings_file import keys_of
from runner.text import SavedText, lossy_bytes, read_bytes, read_text
from runner.workspace import Workspace

_Image = Annotated[
    str, Meta(pattern=r"^(?:\w[\w./:@-]*)?\Z", description="the name of an image, such as python:3.12-slim")
]
_IMAGES = ("image", "dockerfile", "base")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The keys of `[projects.NAME]`."""

    test: Annotated[str | None, Flag("Runs the tests, from the repository's top", "CMD")] = None
    image: Annotated[_Image | None, Flag("An image that has all that the tests need", "IMAGE")] = None
    dockerfile: Annotated[str | None, Flag("Builds such an image, from the repository's top", "FILE")] = None
    base: Annotated[_Image | None, Flag("The image that a drafted Dockerfile starts from", "IMAGE")] = None

    @property
    def given(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}


def project_name(repository: Path) -> str:
    folder = repository.resolve()
    return lossy_bytes((folder.parent if folder.name == ".git" else folder).name.removesuffix(".git")).decode()


def remembered(workspace: Workspace, project: str) -> Recipe:
    return Recipe(**workspace.settings.table("projects").table(project).only(*keys_of(Recipe)).given(Recipe))


def recipe_for(workspace: Workspace, project: str, flags: Mapping[str, Any]) -> Recipe:
    """The remembered recipe, with the flags over it. An empty flag clears its key."""
    typed = {name: flags[name].strip() for name in keys_of(Recipe) if flags.get(name) is not None}
    if len(images := [name for name in _IMAGES if typed.get(name)]) > 1:
        raise InputError(f"--{images[0]} and --{images[1]} each say what the tests run in; give one of them")
    if typed.get("dockerfile"):
        read_text(Path(typed["dockerfile"]))
        typed["dockerfile"] = os.path.relpath(typed["dockerfile"], workspace.root)
    cleared = dict.fromkeys(_IMAGES if images else ())
    return Recipe(**replace(remembered(workspace, project), **cleared | typed).given)


def remember(workspace: Workspace, project: str, recipe: Recipe) -> bool:
    """Writes the project's table to scar.toml, if it differs. False if nothing was written."""
    path = workspace.root / "scar.toml"
    if recipe == remembered(workspace, project):
        return False
    before = read_bytes(path) if path.exists() else b""
    saved = SavedText.of(before)
    table = tomli_w.dumps({"projects": {project: recipe.given}})
    header = re.escape(table.partition("\n")[0])
    keys = "|".join(keys_of(Recipe))
    old = re.search(rf"(?m)^{header}[ \t]*\r?\n(?:(?:{keys}) *=.*\n?)*", saved.text)
    if old:
        text = saved.text[: old.start()] + table + saved.text[old.end() :]
    else:
        text = f"{saved.text}\n{table}"
    try:
        if tomllib.loads(text)["projects"][project] != recipe.given:
            return False
    except (tomllib.TOMLDecodeError, KeyError):  # The user has written that table in another way.
        return False
    with files.writing(path):
        return files.edit(path.resolve(), before, saved.encode(text))
