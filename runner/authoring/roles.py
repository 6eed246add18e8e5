"""What a file is to a project, as far as its path tells."""

import re
from enum import StrEnum
from functools import lru_cache

from runner.globs import path_matches
from runner.languages import TEST_FILES, TOOLCHAINS


class FileRole(StrEnum):
    SOURCE = "source"
    TEST = "test"
    PROSE = "prose"
    """Docs and changelogs, which may tell the fix."""
    EXAMPLE = "example"
    BUILD = "build"
    """Manifests, lock files and the settings of test runners."""
    CHORE = "chore"
    """Of use only to the project's own upkeep."""


_NOTES = (
    r"readme|change(?:s|log)|news|history|release[-_]?notes|releases|licen[cs]e|copying|notice|authors|contribut\w+"
)
_BUILD_FILES = "|".join(re.escape(name) for toolchain in TOOLCHAINS for name in toolchain.build_files)
_RULES = (
    (FileRole.CHORE, r"^\.(?:github|gitlab|circleci|devcontainer|vscode|azure-pipelines|ci)/"),
    (
        FileRole.PROSE,
        r"^(?:docs?|documentation|website|man)/|(?:^|/)(?:changelog\.d|newsfragments|\.changeset|releasenotes)/",
    ),
    (FileRole.PROSE, r"^(?:changes|changelogs?|news)/[^/]*(?<!\.py)(?<!\.go)(?<!\.js)(?<!\.ts)$"),
    (FileRole.TEST, None),
    (FileRole.BUILD, r"(?:^|/)(?:[\w-]*requirements[\w.-]*\.(?:txt|in)|requirements/[^/]+\.(?:txt|in))$"),
    (FileRole.PROSE, rf"(?:^|/)(?:{_NOTES})(?:[-_.][\w.-]*)?\.(?:md|rst|txt|adoc)$|(?:^|/)(?:{_NOTES})(?:-\w+)?$"),
    (FileRole.PROSE, r"^[^/]+\.(?:md|rst|adoc|patch|diff)$|/docs?/.*\.(?:md|rst|adoc|png|svg)$"),
    (FileRole.EXAMPLE, r"^(?:examples?|samples?|demos?|bench(?:es|marks?)?|fuzz|artwork)/"),
    (FileRole.BUILD, rf"(?:^|/)(?:{_BUILD_FILES}|[^/]+\.lock)$|^(?:setup|noxfile)\.py$"),
    (
        FileRole.CHORE,
        r"(?:^|/)\.(?:git\w+|git-blame[\w-]+|editorconfig|mailmap|pre-commit[\w.-]+|readthedocs[\w.]+|travis\.yml"
        r"|gitlab-ci\.yml|coveragerc|flake8|dockerignore|npmignore)$|^(?:\.?appveyor\.yml|\.?codecov\.yml|codeowners)$",
    ),
)
"""The first that fits decides. Tests go by the same globs that protect them from a patch."""

_TESTS = (*TEST_FILES, "conftest.py", "/testing/", "/spec/")


@lru_cache(maxsize=65536)
def role_of(path: str) -> FileRole:
    for role, pattern in _RULES:
        if path_matches(path, _TESTS) if pattern is None else re.search(pattern, path.lower()):
            return role
    return FileRole.SOURCE


def is_test_support(path: str, text: str) -> bool:
    """A package's `test.py` that holds no test, such as a test client: it is the product, and can be what is fixed."""
    folder, _, name = path.rpartition("/")
    beside_source = bool(folder) and role_of(f"{folder}/module.py") is FileRole.SOURCE
    return name == "test.py" and beside_source and not re.search(r"def test|TestCase\)|^assert ", text, re.M)
