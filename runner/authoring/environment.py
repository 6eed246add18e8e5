"""What a case's tests run in: the project's own recipe, or else an image drafted from what it declares."""

import datetime
import json
import posixpath
import re
import sys
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from runner.authoring.draft import Draft
from runner.authoring.fix import Fix, listed
from runner.authoring.recipe import Recipe
from runner.authoring.roles import FileRole, role_of
from runner.authoring.snapshot import Snapshot
from runner.errors import SandboxFault
from runner.languages import python
from runner.languages.python.pins import DEFAULT_PYTHON, LOCK_FILES, Pins, read_lock, resolve, unresolved
from runner.languages.python.project import Needs, Project, needs_of, read_project
from runner.languages.toolchain import DEFAULT_BASE, ImageRecipe, Toolchain
from runner.sandbox.docker.dockerfile import instructions
from runner.sandbox.sandbox import Sandbox, Spec
from runner.text import read_text

_HOST_TOOLS = (
    "No Dockerfile: bubblewrap runs no image, so this machine's tools were used. "
    "To run the case under Docker, cut it again there with --force."
)
_IN_DEFAULT_IMAGE = {"pytest": "7.2.1", "pip": "23.0.1", "setuptools": "66.1.1"}
_MOST_CHANGES_READ = 40
_YEAR = datetime.timedelta(365)


@dataclass
class Environments:
    """Gives drafts their images. The cuts of one command share one, from any thread."""

    recipe: Recipe
    workspace_root: Path
    sandbox: Sandbox | None
    _pins: dict[Hashable, Pins] = field(default_factory=dict)
    _can_pull: dict[str, bool] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def add_to(self, draft: Draft, fix: Fix, toolchain: Toolchain, home: str) -> Draft:
        if self.recipe.image:
            return replace(draft, image_name=self.recipe.image)
        if self.recipe.dockerfile:
            text = read_text(self.workspace_root / self.recipe.dockerfile)
            return replace(draft, own_dockerfile=_copying_from_starter(text))
        if toolchain is python.TOOLCHAIN:
            return self._for_python(draft, fix, home)
        image = toolchain.image(fix.after, home, fix.time_of_the_starter.committed)
        if image is None:
            return replace(draft, image=ImageRecipe(self.recipe.base) if self.recipe.base else None)
        if self._runs_no_image:
            return draft.noting(_HOST_TOOLS)
        if image != toolchain.image(fix.after, home, datetime.date.min):
            manifests = [home + name for name in toolchain.manifests]
            day = _day_of(fix, manifests, lambda tree: toolchain.image(tree, home, datetime.date.min))
            image = toolchain.image(fix.after, home, day) or image
        return self._on_a_base(draft, image)

    @property
    def _runs_no_image(self) -> bool:
        return self.sandbox is not None and self.sandbox.name == "bwrap" and not self.recipe.base

    def _on_a_base(self, draft: Draft, image: ImageRecipe) -> Draft:
        if self.recipe.base:
            return replace(draft, image=replace(image, base=self.recipe.base))
        if not image.from_debian or self._has(image.base):
            return replace(draft, image=image)
        install = f"RUN apt-get update && apt-get install -y --no-install-recommends {image.from_debian}"
        draft = draft.noting(f"Debian's packages stand in for {image.base}, which cannot be pulled.")
        return replace(draft, image=replace(image, base=DEFAULT_BASE, tools=install))

    def _has(self, base: str) -> bool:
        with self._lock:
            if base not in self._can_pull and self.sandbox:
                try:
                    self.sandbox.prepare(Spec(base))
                    self._can_pull[base] = True
                except SandboxFault as fault:
                    if fault.fatal:
                        raise
                    self._can_pull[base] = False
            return self._can_pull.get(base, True)

    def _for_python(self, draft: Draft, fix: Fix, home: str) -> Draft:
        project = read_project(fix.after, home)
        needs, base = needs_of(project, fix.after), self.recipe.base or _base_for(project)
        if needs.skipped:
            draft = draft.noting(f"Left out, as not from the public index: {listed(sorted(needs.skipped))}.")
        if base == DEFAULT_BASE and all(map(_is_in_default_image, needs.requirements)):
            return draft
        if self._runs_no_image:
            return draft.noting(_HOST_TOOLS)
        if base != DEFAULT_BASE and not self.recipe.base and not self._has(base):
            draft = draft.noting(f"Debian's packages stand in for {base}, which cannot be pulled.")
            base = DEFAULT_BASE
        pins = self._pinned(fix, project, needs, base)
        return replace(draft, image=ImageRecipe(base, pins.install_steps)).noting(pins.note)

    def _pinned(self, fix: Fix, project: Project, needs: Needs, base: str) -> Pins:
        home = project.folder
        declared = sorted(needs.requirements if base == DEFAULT_BASE else {*needs.requirements, "pytest"})
        lock = read_lock(fix.after, home)
        if self.sandbox is None:
            return unresolved(declared, lock, "nothing was to be run")

        def dependencies(tree: Snapshot) -> object:
            its = read_project(tree, home)
            return needs_of(its, tree).requirements, read_lock(tree, home).versions

        manifests = [path for path in fix.after if _is_manifest(path, home)]
        day = _day_of(fix, manifests, dependencies)
        local = sorted({project.name, *needs.siblings, *needs.skipped} - {""})

        def resolved(*more: str, day: datetime.date = day) -> Pins:
            key = (*declared, *more, repr(lock), day, base)
            with self._lock:
                if key not in self._pins:
                    self._pins[key] = resolve([*declared, *more], lock, day, base, local)
                return self._pins[key]

        # Code may import a package that its developers have only because one of their tools brings it.
        undeclared = _imported(fix.after) - resolved().names - set(map(canonicalize_name, local))
        if undeclared and needs.tools:
            with_tools = resolved(*sorted(needs.tools), day=fix.time_of_the_starter.committed)  # They may be newer.
            return resolved(*sorted(undeclared & with_tools.names))
        return resolved()


def _imported(tree: Snapshot) -> set[str]:
    """What the source and the tests import as they load, named as packages are. The standard library is left out."""
    sources = (path for path in tree if path.endswith(".py") and role_of(path) in (FileRole.SOURCE, FileRole.TEST))
    modules = {name for path in sources for name in re.findall(r"(?m)^(?:from|import) (\w+)", tree.text(path))}
    return set(map(canonicalize_name, modules - sys.stdlib_module_names))


def _is_manifest(path: str, home: str) -> bool:
    name = path.removeprefix(home)
    is_list = name.endswith(".txt") and "requirements" in name.partition("/")[0]
    return is_list or name in ("pyproject.toml", "setup.py", "setup.cfg", *LOCK_FILES)


def _day_of(fix: Fix, manifests: list[str], dependencies: Callable[[Snapshot], object]) -> datetime.date:
    """The day to pin packages by: that on which the dependencies became what they are, or its latest anniversary.

    So commits with the same dependencies share an image.
    """
    repository, last, now = fix.after.repository, fix.time_of_the_starter, dependencies(fix.after)
    changes = repository.commits(f"--max-count={_MOST_CHANGES_READ}", "--first-parent", last.id, paths=manifests)
    day = last.committed
    for commit in changes if manifests else ():
        if dependencies(Snapshot(repository, commit.id)) != now:
            break
        day = min(day, commit.committed)
    return day + _YEAR * ((last.committed - day) // _YEAR)


def _base_for(project: Project) -> str:
    """The default image, unless the project needs a newer Python than that has."""
    try:
        allowed = SpecifierSet(project.python)
    except InvalidSpecifier:
        return DEFAULT_BASE
    newer = [f"3.{minor}" for minor in range(12, 20) if f"3.{minor}.99" in allowed]
    return f"python:{newer[0]}-slim" if newer and f"{DEFAULT_PYTHON}.99" not in allowed else DEFAULT_BASE


def _is_in_default_image(line: str) -> bool:
    wanted = Requirement(line)
    return wanted.name in _IN_DEFAULT_IMAGE and _IN_DEFAULT_IMAGE[wanted.name] in wanted.specifier


def _copying_from_starter(dockerfile: str) -> str:
    """A project's Dockerfile copies from the project's top, which in a case is starter/."""
    lines = []
    for instruction in instructions(dockerfile):
        copies = instruction.keyword in ("COPY", "ADD") and not instruction.has_heredoc
        lines.append(_from_starter(instruction.joined) if copies else instruction.text)
    return re.sub(r"(--mount=type=bind,(?:target=\S+,)?(?:source|src)=)", r"\1starter/", "\n".join(lines))


def _from_starter(line: str) -> str:
    keyword, *words = line.split()
    flags = [word for word in words if word.startswith("--")]
    rest = " ".join(word for word in words if not word.startswith("--"))
    if any(flag.startswith("--from") for flag in flags) or not rest:
        return line
    is_json = rest.startswith('["')
    *sources, target = re.findall(r'"([^"]*)"', rest) if is_json else rest.split()
    moved = [it if "://" in it or it.startswith("starter/") else posixpath.normpath(f"starter/{it}") for it in sources]
    paths = json.dumps([*moved, target]) if is_json else " ".join([*moved, target])
    return " ".join([keyword, *flags, paths])
