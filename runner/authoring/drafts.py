"""The first draft of a case: all that can be known before its tests are run."""

import posixpath
import re
from dataclasses import dataclass, replace
from pathlib import Path

from runner.authoring.draft import Draft
from runner.authoring.environment import Environments
from runner.authoring.fix import Fix
from runner.authoring.inline_tests import with_inline_tests_hidden
from runner.authoring.recipe import Recipe
from runner.authoring.shown import files_to_show
from runner.authoring.starter import scrubbed, with_files
from runner.authoring.toolchains import home_of, own_tests, toolchain_of, usual_command
from runner.cases.secrets import SecretPolicy
from runner.cases.secrets.scrub import Scrubber
from runner.errors import InputError
from runner.globs import is_glob, path_matches
from runner.languages import python
from runner.languages.python.project import Project, import_roots, needs_of, read_project
from runner.tree import File, folders_of

_READS_METADATA = rb"importlib[._]metadata|import metadata|pkg_resources"


@dataclass(frozen=True)
class CutOptions:
    recipe: Recipe = Recipe()  # noqa: RUF009 - It is frozen.
    include: tuple[str, ...] = ()
    other_tests: float = 30
    """Seconds of CPU time for the tests that the commit did not change. Every right fix pays for them."""
    culprit: str | None = None
    """A revision, a patch's path or `auto`, to ask for the original task."""
    request: Path | None = None


def first_draft(
    fix: Fix, options: CutOptions, environments: Environments, policy: SecretPolicy, scrubber: Scrubber
) -> Draft:
    """Its command runs the commit's own tests, unless the user gave one. Its secrets are replaced."""
    toolchain = toolchain_of(fix)
    home, included = home_of(fix, toolchain), _included(fix, options.include)
    draft = Draft(
        starter={},
        solved={},
        hidden={},
        command=options.recipe.test or usual_command(fix, toolchain, own_tests(fix, toolchain)),
        inferred=not options.recipe.test,
        exports=toolchain.exports,
        memory=toolchain.memory,
    )
    draft = with_inline_tests_hidden(with_files(draft, fix, included, policy))
    draft = replace(
        draft,
        show=files_to_show(draft, fix, included),
        hidden={**draft.hidden, **toolchain.missing(fix.after, home)},
    )
    if toolchain is python.TOOLCHAIN:
        project = read_project(fix.after, home)
        draft = _as_if_installed(replace(draft, roots=_python_roots(fix, project), pytest=True), project, fix)
    return scrubbed(environments.add_to(draft, fix, toolchain, home), fix, scrubber)


def _included(fix: Fix, globs: tuple[str, ...]) -> set[str]:
    paths: set[str] = set()
    for glob in globs:
        pattern = glob.removeprefix("./")
        found = {path for path in fix.before if path_matches(path, (pattern,))} if is_glob(pattern) else set()
        if not found:
            raise InputError(f"--include {glob}: it matches no file before the fix; write it as a line of .gitignore")
        paths |= found
    return paths


def _python_roots(fix: Fix, project: Project) -> tuple[str, ...]:
    """The folders to import from: that above each changed package, the project's own and its siblings', and the top."""
    roots = []
    for path in sorted(path for path in fix.source if path.endswith(".py")):
        folders = folders_of(path)
        named = next((folder for folder in folders if posixpath.basename(folder) in ("src", "lib")), None)
        package = next((folder for folder in folders if f"{folder}/__init__.py" in fix.after), None)
        if named and not (package and len(package) <= len(named)):
            roots.append(named)
        elif package:
            roots.append(posixpath.dirname(package))
    for each in (project, *needs_of(project, fix.after).siblings.values()):
        roots += import_roots(each, fix.after)
    return tuple(dict.fromkeys([*roots, ""]))


def _as_if_installed(draft: Draft, project: Project, fix: Fix) -> Draft:
    """Adds stand-ins for what an install would write, since installing would run the project's build."""
    version = project.version or "0.0.0"
    code = (file.data for tree in (draft.solved, draft.hidden) for path, file in tree.items() if path.endswith(".py"))
    if project.name and ("pytest11" in project.entry_points or any(re.search(_READS_METADATA, each) for each in code)):
        draft = replace(draft, metadata=_metadata(project, version))
    path = project.version_file
    if path and path not in fix.after and posixpath.join(posixpath.dirname(path), "__init__.py") in draft.solved:
        text = f'__version__ = version = "{version}"\n__version_tuple__ = version_tuple = (0, 0, 0)\n'
        draft = replace(draft, hidden={**draft.hidden, path: File(text.encode())})
    return draft


def _metadata(project: Project, version: str) -> dict[str, File]:
    folder = f"{re.sub(r'[-.]', '_', project.name)}-{version}.dist-info"
    texts = {"METADATA": f"Metadata-Version: 2.1\nName: {project.name}\nVersion: {version}\n"}
    lines = []
    for group, entries in project.entry_points.items():
        lines += [f"[{group}]\n", *(f"{name} = {target}\n" for name, target in entries.items())]
    if lines:
        texts["entry_points.txt"] = "".join(lines)
    return {f"{folder}/{name}": File(text.encode()) for name, text in texts.items()}
