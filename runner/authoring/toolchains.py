"""Which language's toolchain a fix needs, and the command that runs its tests."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from runner.authoring.fix import Fix
from runner.authoring.roles import FileRole, role_of
from runner.languages import TOOLCHAINS, python
from runner.languages.toolchain import Toolchain, as_arguments
from runner.tree import folders_of

_NOT_THE_PROJECTS = r"(?:^|/)(?:vendor|node_modules|testdata|fixtures|site-packages)/"


def toolchain_of(fix: Fix) -> Toolchain:
    """The toolchain of most of the fix's files or, failing that, of its tests, which may be data in any language."""
    for paths in (fix.source, fix.tests):
        votes = Counter(
            at for path in sorted(paths) for at, each in enumerate(TOOLCHAINS) if path.endswith(each.endings)
        )
        for at, _ in votes.most_common():
            if paths is fix.tests or _has_tests(fix, TOOLCHAINS[at]):
                return TOOLCHAINS[at]
    return Toolchain()


def _has_tests(fix: Fix, toolchain: Toolchain) -> bool:
    """Whether the commit's tests may be this toolchain's: none of them declares a test of another's."""
    others = (each for each in TOOLCHAINS if each is not toolchain)
    if any(path.endswith(toolchain.endings) for path in fix.tests | fix.inline_tests):
        return True
    return not any(_declares_test(path, fix, other) for other in others for path in fix.tests)


def _declares_test(path: str, fix: Fix, toolchain: Toolchain) -> bool:
    return path.endswith(toolchain.endings) and re.search(toolchain.declares_test, fix.after.text(path)) is not None


def home_of(fix: Fix, toolchain: Toolchain) -> str:
    """The nearest folder above the fix that has a manifest, with a slash. Empty for the top."""
    for folder in reversed(folders_of(min(fix.source))):
        if any(f"{folder}/{name}" in fix.after for name in toolchain.manifests):
            return f"{folder}/"
    return ""


def own_tests(fix: Fix, toolchain: Toolchain) -> list[str]:
    """The changed test files. Failing that, the tests beside the changed data, or those named after the fixed files."""
    changed = sorted(path for path in fix.tests | fix.inline_tests if path.endswith(toolchain.endings))
    if changed and usual_command(fix, toolchain, changed):
        return changed
    tests = nearest_first(fix, toolchain)
    for folder in sorted({folder for path in fix.tests for folder in folders_of(path)}, key=len, reverse=True):
        if beside := [path for path in tests if posixpath.dirname(path) == folder]:
            return beside
    subjects = set(map(_subject, fix.source))
    return [path for path in tests if _subject(path) in subjects] or (tests if fix.tests else [])


def other_tests(fix: Fix, toolchain: Toolchain) -> list[str]:
    """The files of the project's tests that the usual command for its own would not run, nearest first."""
    own = own_tests(fix, toolchain)
    command = usual_command(fix, toolchain, own)
    return [path for path in nearest_first(fix, toolchain) if usual_command(fix, toolchain, [*own, path]) != command]


def nearest_first(fix: Fix, toolchain: Toolchain) -> list[str]:
    """The files that hold the project's tests: the changed ones, those named after a fixed file, those that name it."""
    roles = (FileRole.TEST, FileRole.SOURCE) if toolchain.inline_tests else (FileRole.TEST,)
    subjects = set(map(_subject, fix.source))
    mention = re.compile(rf"\b(?:{'|'.join(map(re.escape, subjects))})\b")
    near = {folder for path in fix.tests | fix.source for folder in folders_of(path)}

    def is_test(path: str) -> bool:
        is_foreign = re.search(_NOT_THE_PROJECTS, path)
        return role_of(path) in roles and not is_foreign and _declares_test(path, fix, toolchain)

    def distance(path: str) -> tuple[bool, bool, bool, int, str]:
        is_mentioned, shared_folders = mention.search(fix.after.text(path)), len(near.intersection(folders_of(path)))
        return path not in fix.tests, _subject(path) not in subjects, not is_mentioned, -shared_folders, path

    paths = fix.after.under("" if toolchain is python.TOOLCHAIN else home_of(fix, toolchain).rstrip("/"))
    return sorted(filter(is_test, paths), key=distance)


def usual_command(fix: Fix, toolchain: Toolchain, tests: Sequence[str]) -> str | None:
    """None if these files hold no test that the toolchain can run."""
    home = "" if toolchain is python.TOOLCHAIN else home_of(fix, toolchain)
    command = toolchain.command(fix.after, home, [path.removeprefix(home) for path in tests if path.startswith(home)])
    return f"cd {as_arguments([home])} && {command}" if command and home else command


def _subject(path: str) -> str:
    """`pager` for pager.py, test_pager.py and pager_test.go alike."""
    return re.sub(r"^test_|_test$|Tests?$", "", posixpath.basename(path).partition(".")[0]).strip("_")
