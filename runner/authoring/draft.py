"""A case while it is being cut from a commit: the files and settings that can change a verdict."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from runner import inside
from runner.cases.case import CodingCase, Verifier
from runner.cases.parts import only_copied
from runner.cases.placeholders import MARK
from runner.languages.python.code import changed_tests
from runner.languages.toolchain import ImageRecipe
from runner.text import lossy_bytes
from runner.tree import File, Tree
from runner.verify.controls import REST_NOT_RUN

SITE = "site"
"""A folder beside the verifier that Python imports from: our pytest plugin, and the project's metadata."""

CHOSEN_TESTS = f"{SITE}/chosen.json"
MORE_TESTS = "more-tests.sh"
"""Beside the verifier: the commands for the tests that `scar tighten` added."""
CPU_TIMES = "/run/lock/.scar-cpu-times"

_NO_COMMAND = f"""\
# {MARK}: run the tests here in place of the next line. They must fail on the starter and pass on the solution.
exit 1"""
_OWN_PATH = f"""\
# The command sets a PYTHONPATH of its own, so Python must find these elsewhere.
own=$(python3 -c 'import site; print(site.getusersitepackages())')
mkdir -p "$own" && cp -r /case/{SITE}/. "$own\""""


@dataclass(frozen=True, kw_only=True)
class Draft:
    starter: Tree
    solved: Tree
    hidden: Tree
    command: str | None
    inferred: bool = False
    """The command is ours, not the user's, so we may add to it."""
    show: tuple[str, ...] | None = None
    """Paths, not globs."""
    roots: tuple[str, ...] = ()
    exports: Mapping[str, str] = field(default_factory=dict)
    metadata: Tree = field(default_factory=dict)
    image: ImageRecipe | None = None
    image_name: str | None = None
    own_dockerfile: str | None = None
    """This and `image_name` are the user's, and stand in place of `image`."""
    pytest: bool = False
    first: tuple[str, ...] = ()
    """Under pytest, the tests that show the bug."""
    only: tuple[str, ...] | None = None
    """Under pytest, the tests that fit the time. None is all."""
    first_command: str | None = None
    """Under another runner: runs the tests that show the bug, where `command` runs more."""
    other_tests: tuple[str, ...] = ()
    """The files of the project's other tests that the command runs."""
    before_tests: tuple[str, ...] = ()
    """Lines of the verifier."""
    left_out: tuple[str, ...] = ()
    timeout: int = 60
    memory: int = CodingCase.memory
    notes: tuple[str, ...] = ()
    """What the author should know of how it was cut."""

    def verifier(self, *, rehearsal: bool = False) -> str:
        exports = dict(self.exports)
        has_site = bool(self._site(rehearsal))
        if self.roots:
            folders = (f"$PWD/{_in_quotes(root)}".rstrip("/") for root in self.roots)
            exports["PYTHONPATH"] = ":".join([*([f"/case/{SITE}"] if has_site else []), *folders])
        if self.pytest:
            plugins = ["no:cacheprovider", *self._plugins(rehearsal)]
            exports["PYTEST_ADDOPTS"] = " ".join(f"-p {plugin}" for plugin in plugins)
        sets_path = has_site and "PYTHONPATH=" in (self.command or "")
        lines = [
            "#!/usr/bin/env bash",
            "# Runs in the patched starter, with hidden/ laid over it.",
            "set -eo pipefail",
            *(f'export {name}="{value}"' for name, value in exports.items()),
            *([_OWN_PATH] if sets_path else []),
            *(self.image.before_tests if self.image else ()),
            *self.before_tests,
            *self._for_rehearsal_or_first(rehearsal),
            self.command or _NO_COMMAND,
        ]
        return "\n".join(lines) + "\n"

    def _for_rehearsal_or_first(self, rehearsal: bool) -> list[str]:
        if rehearsal:
            return [f"trap 'times > {CPU_TIMES}' EXIT"]
        if self.first_command:
            return [f"({self.first_command}) || {{ status=$?; echo '{REST_NOT_RUN}'; exit $status; }}"]
        return []

    def helpers(self, *, rehearsal: bool = False) -> dict[str, File]:
        return {**under(SITE, self._site(rehearsal)), **under("deps", self.image.files if self.image else {})}

    def _site(self, rehearsal: bool) -> dict[str, File]:
        plugins = {f"{name}.py": inside.script(f"{name}.py") for name in self._plugins(rehearsal)}
        if not plugins:
            return dict(self.metadata)
        chosen = {"plain": self.inferred, "first": self.first, "only": self.only}
        return {**self.metadata, **plugins, "left_out.json": _json(self.left_out), "chosen.json": _json(chosen)}

    def _plugins(self, rehearsal: bool) -> list[str]:
        if not self.pytest:
            return []
        if rehearsal:
            return ["left_out", "pytest_notes"]
        return ["left_out"] if self.left_out or self.first or self.only else []

    def dockerfile(self) -> dict[str, File]:
        if self.own_dockerfile:
            return {"Dockerfile": File(lossy_bytes(self.own_dockerfile))}
        if self.image is None:
            return {}
        lines = [
            "# Drafted from what the project declared at the commit.",
            f"FROM {self.image.base}",
            *filter(None, [self.image.tools]),
            *(["COPY deps/ /deps/"] if self.image.files else []),
            *self.image.steps,
        ]
        return {"Dockerfile": File("".join(f"{line}\n" for line in lines).encode())}

    @cached_property
    def changed_tests(self) -> list[str]:
        """The Python tests that the commit adds or alters, as pytest names them."""
        return [
            f"{path}::{name}"
            for path, file in self.hidden.items()
            if path.endswith(".py")
            for name in changed_tests(self.starter.get(path, File(b"")).data, file.data)
        ]

    @property
    def show_globs(self) -> tuple[str, ...] | None:
        if self.show is None:
            return None
        return tuple("/" + re.sub(r"[\\*?\[\] ]", r"\\\g<0>", path).replace("\n", "?") for path in self.show)

    def noting(self, *notes: str) -> "Draft":
        return replace(self, notes=(*self.notes, *notes))

    def as_shown(self) -> CodingCase:
        """Makes a case with no prompt yet, for the checks that only read."""
        return replace(self.for_rehearsal(Path("draft"), self.timeout), show=self.show_globs)

    def for_rehearsal(self, path: Path, timeout: float, plan: Mapping[str, object] | None = None) -> CodingCase:
        """Makes a case that also notes how its tests went. `plan` is for runner/inside/pytest_notes.py."""
        plan = {"seconds": 0, "changed": self.changed_tests, "words": [], "files": {}, "lines": {}, **(plan or {})}
        context = None
        if dockerfile := self.dockerfile():  # As the written case will have it, so that its image is built once.
            context = only_copied({**self.helpers(), **under("starter", self.starter), **dockerfile})
        return CodingCase(
            name=path.name,
            path=path,
            prompt="",
            starter=self.starter,
            verifier=Verifier("verify.sh", self.verifier(rehearsal=True)),
            hidden=self.hidden,
            helpers={**self.helpers(rehearsal=True), f"{SITE}/pytest_notes.json": _json(plan)},
            image=self.image_name,
            build_context=context,
            memory=self.memory,
            timeout=timeout,
        )


def under(folder: str, tree: Tree) -> dict[str, File]:
    return {f"{folder}/{path}": file for path, file in tree.items()}


def _json(value: object) -> File:
    return File(f"{json.dumps(value, indent=2)}\n".encode())


def _in_quotes(text: str) -> str:
    return re.sub(r'[\\"$`]', r"\\\g<0>", text)
