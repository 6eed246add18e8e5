"""The drafts of a case, from the leanest to the fullest. The first in which the fix works is kept."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from runner import limits
from runner.authoring.cut import all_but_docs_and_chores, cut_by_references
from runner.authoring.draft import Draft
from runner.authoring.fix import Fix, listed
from runner.authoring.inline_tests import with_inline_tests_hidden
from runner.authoring.roles import FileRole, role_of
from runner.authoring.shown import files_to_show, neighbours_of
from runner.authoring.toolchains import home_of, other_tests, own_tests, toolchain_of, usual_command
from runner.cases.secrets import SecretPolicy
from runner.cases.secrets.files import is_secret_file
from runner.cases.secrets.scrub import Scrubber
from runner.errors import InputError
from runner.globs import is_glob, path_matches
from runner.languages import python
from runner.languages.python.pins import Pins, read_lock, resolve, unresolved
from runner.languages.python.project import Project, read_project
from runner.languages.toolchain import DEFAULT_BASE, ImageRecipe
from runner.text import counted, text_of
from runner.tree import File, Tree

_HOST_TOOLS = (
    "No Dockerfile: bubblewrap runs no image, so this machine's tools were used. "
    "To run the case under Docker, cut it again there with --force."
)
_READS_METADATA = rb"importlib[._]metadata|import metadata|pkg_resources"
_LFS_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class CutOptions:
    command: str | None = None
    include: tuple[str, ...] = ()
    base: str | None = None
    other_tests: float = 20
    """Seconds for the tests that the commit did not change. Every attempt pays for them."""


@dataclass(frozen=True)
class Extent:
    """How much of the project a draft takes."""

    paths: frozenset[str]
    packages: tuple[str, ...] = ()
    """Python's requirements, as they are declared."""


class Drafter:
    """Makes a commit's drafts, each with its secrets replaced. `sandbox` names the one that will run them, if any."""

    def __init__(self, fix: Fix, options: CutOptions, policy: SecretPolicy, sandbox: str | None) -> None:
        self.fix, self.options = fix, options
        self.toolchain = toolchain_of(fix)
        self.scrubber = Scrubber(policy)
        self._policy, self._sandbox = policy, sandbox
        self._home = home_of(fix, self.toolchain)
        self._own_tests = [] if options.command else own_tests(fix, self.toolchain)
        self._included = _included(fix, options.include)
        self._cut = cut_by_references(fix, options.command, {*self._included, *self._own_tests})
        self._is_python = self.toolchain is python.TOOLCHAIN
        self._project = read_project(fix.after, self._home) if self._is_python else Project()
        self._pins: dict[tuple[str, ...], Pins] = {}

    def extents(self) -> list[Extent]:
        """From the leanest to the fullest."""
        cut = self._cut
        wide = frozenset(cut.paths | all_but_docs_and_chores(self.fix))
        lean = frozenset(cut.paths) if self.toolchain.followed else wide
        least = everything = tuple[str, ...]()
        if self._is_python:
            least, everything = tuple(self._project.least(cut.foreign)), tuple(self._project.everything(cut.foreign))
        first, *fuller = dict.fromkeys([Extent(lean, least), Extent(lean, everything), Extent(wide, everything)])
        return [first, *(extent for extent in fuller if not _is_too_large(self.fix, set(extent.paths)))]

    def other_tests(self) -> list[str]:
        """A command of the user's own says by itself which tests run."""
        return [] if self.options.command else other_tests(self.fix, self.toolchain)

    def draft(self, extent: Extent, others: Sequence[str] = ()) -> Draft:
        """`others` are files of other tests to run too. Raises InputError if that is more than a case holds."""
        fix, toolchain = self.fix, self.toolchain
        command = self.options.command or usual_command(fix, toolchain, [*self._own_tests, *others])
        draft = Draft(
            starter={},
            solved={},
            hidden={},
            command=command,
            inferred=not self.options.command,
            exports=toolchain.exports,
            other_tests=tuple(others),
        )
        if self._is_python:
            draft = replace(draft, roots=self._cut.roots, pytest=bool(command))
        paths = set(extent.paths)
        if toolchain.followed:
            paths |= cut_by_references(fix, None, {*others, *neighbours_of(fix)}).paths
        draft = self._with_image(_with_files(draft, fix, paths, self._policy), extent)
        draft = with_inline_tests_hidden(draft)
        draft = replace(draft, show=files_to_show(draft, fix, self._cut, self._included))
        draft = replace(draft, hidden={**draft.hidden, **toolchain.missing(fix.after, self._home)})
        return _scrubbed(_as_if_installed(draft, self._project, fix), fix, self.scrubber)

    def _with_image(self, draft: Draft, extent: Extent) -> Draft:
        base = self.options.base
        if self._is_python:
            draft = self._with_packages(draft, extent.packages)
        elif image := self.toolchain.image(self.fix.after, self._home, self.fix.commit.date):
            if self._sandbox == "bwrap" and not base:
                return draft.noting(_HOST_TOOLS)
            draft = replace(draft, image=image)
        if base:
            draft = replace(draft, image=replace(draft.image or ImageRecipe(base), base=base))
        return draft

    def _with_packages(self, draft: Draft, packages: tuple[str, ...]) -> Draft:
        base = self.options.base or DEFAULT_BASE
        if base != DEFAULT_BASE:
            packages = (*packages, "pytest")
        if not packages:
            return draft
        if packages not in self._pins:
            lock = read_lock(self.fix.after, self._home)
            if self._sandbox:
                self._pins[packages] = resolve(packages, lock, self.fix.commit.date, base, self._project.name)
            else:
                self._pins[packages] = unresolved(packages, lock, "nothing was to be run")
        pins = self._pins[packages]
        return replace(draft, image=ImageRecipe(base, (pins.install_step,))).noting(pins.note)


def _included(fix: Fix, globs: tuple[str, ...]) -> set[str]:
    paths: set[str] = set()
    for glob in globs:
        pattern = glob.removeprefix("./")
        found = {path for path in fix.before if path_matches(path, (pattern,))} if is_glob(pattern) else set()
        if not found:
            raise InputError(f"--include {glob}: it matches no file before the fix; write it as a line of .gitignore")
        paths |= found
    return paths


def _is_too_large(fix: Fix, paths: set[str]) -> bool:
    size = fix.before.size(paths) + fix.after.size(fix.tests | fix.given | fix.source)
    return size > limits.CASE_BYTES * 0.9 or len(paths) > limits.CASE_FILES * 0.9


def _with_files(draft: Draft, fix: Fix, paths: set[str], policy: SecretPolicy) -> Draft:
    if _is_too_large(fix, paths):
        raise InputError(
            f"commit {fix.commit.short} needs {counted(len(paths), 'file')} and {limits.size(fix.before.size(paths))}, "
            f"and a case holds {limits.CASE_FILES:,} and {limits.size(limits.CASE_BYTES)}; "
            "write it by hand, with `scar new NAME`"
        )
    paths = paths | {path for path in fix.given if role_of(path) is FileRole.SOURCE}
    secret = {path for path in paths if is_secret_file(path) and not policy.allows_file(path)}
    # A test that the commit deletes or moves may hold the fault to be right.
    dropped = {path for path in paths - fix.source if role_of(path) is FileRole.TEST and path not in fix.after}
    paths = paths - secret - dropped
    starter, stray = _without_stray_links(fix.before.only(paths))
    kept = {path: file for path, file in starter.items() if path not in fix.source}
    solved, _ = _without_stray_links({**kept, **fix.after.only(fix.source & paths)})
    given = fix.after.only(fix.given & paths)
    hidden, _ = _without_stray_links({**fix.after.only(fix.tests & paths), **given})
    binary = [path for path, file in given.items() if file.binary]
    remarks = (
        ("Left out, as files for secrets", sorted(secret)),
        ("Left out, as links that lead out of the starter", stray),
        ("Left out, as submodules", fix.before.submodules),
        ("Only Git LFS pointers", [path for path, file in starter.items() if file.data.startswith(_LFS_POINTER)]),
        ("Put in hidden/, since a model cannot write binary files", binary),
    )
    notes = tuple(f"{what}: {listed(which)}." for what, which in remarks if which)
    return replace(draft, starter=starter, solved=solved, hidden=hidden, notes=notes)


def _without_stray_links(tree: Tree) -> tuple[dict[str, File], list[str]]:
    def stays(path: str, depth: int = 0) -> bool:
        """Step by step, since `..` after a link is not where the text says."""
        place = posixpath.dirname(path)
        parts = text_of(tree[path].data).split("/")
        for at, part in enumerate(parts):
            place = posixpath.normpath(posixpath.join(place, part))
            if place.partition("/")[0] == ".." or not parts[0] or "\0" in part:
                return False
            if place in tree and tree[place].link and (parts[at + 1 :] or depth > 8 or not stays(place, depth + 1)):
                return False
        return True

    stray = sorted(path for path, file in tree.items() if file.link and not stays(path))
    return {path: file for path, file in tree.items() if path not in stray}, stray


def _as_if_installed(draft: Draft, project: Project, fix: Fix) -> Draft:
    """Stand-ins for what an install would write, since installing would run the project's build."""
    version = project.version or "0.0.0"
    code = [file.data for tree in (draft.solved, draft.hidden) for path, file in tree.items() if path.endswith(".py")]
    if project.name and ("pytest11" in project.entry_points or any(re.search(_READS_METADATA, each) for each in code)):
        folder = f"{re.sub(r'[-.]', '_', project.name)}-{version}.dist-info"
        points = "".join(
            f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
            for group, entries in project.entry_points.items()
        )
        texts = {"METADATA": f"Metadata-Version: 2.1\nName: {project.name}\nVersion: {version}\n"}
        texts |= {"entry_points.txt": points} if points else {}
        draft = replace(draft, metadata={f"{folder}/{name}": File(text.encode()) for name, text in texts.items()})
    path = project.version_file
    if path and path not in fix.after and posixpath.join(posixpath.dirname(path), "__init__.py") in draft.solved:
        text = f'__version__ = version = "{version}"\n__version_tuple__ = version_tuple = (0, 0, 0)\n'
        draft = replace(draft, hidden={**draft.hidden, path: File(text.encode())})
    return draft


def _scrubbed(draft: Draft, fix: Fix, scrubber: Scrubber) -> Draft:
    copied = draft.image.files if draft.image else {}
    for tree in (draft.starter, draft.solved, draft.hidden, draft.metadata, copied):
        scrubber.learn_tree(tree)
    scrubber.learn("--test", draft.command or "")
    for commit in (fix.commit, *fix.related):
        scrubber.learn("the commit's message", commit.message)
    # What a .env holds may stand bare in the code.
    for path in filter(is_secret_file, fix.before):
        scrubber.learn(path, fix.before.text(path) if fix.before.size([path]) < limits.MIB else "", report=False)
    places = sorted({scrubber.path(place) for place in scrubber.places})
    replaced = (
        f"Replaced what seemed to be secrets in: {listed(places)}. If one is harmless, see `allow` under [secrets]."
    )
    return replace(
        draft,
        starter=scrubber.tree(draft.starter),
        solved=scrubber.tree(draft.solved),
        hidden=scrubber.tree(draft.hidden),
        metadata=scrubber.tree(draft.metadata),
        image=draft.image
        and replace(draft.image, steps=tuple(map(scrubber.text, draft.image.steps)), files=scrubber.tree(copied)),
        command=draft.command and scrubber.text(draft.command),
        show=draft.show and tuple(map(scrubber.path, draft.show)),
        before_tests=tuple(map(scrubber.text, draft.before_tests)),
        roots=tuple(map(scrubber.text, draft.roots)),
        notes=(*map(scrubber.text, draft.notes), *([replaced] if places else [])),
    )
