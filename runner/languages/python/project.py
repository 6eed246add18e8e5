"""What a Python project declares about itself, read as data. Its setup.py is parsed, never run."""

import ast
import configparser
import contextlib
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from runner.languages.python.code import Import
from runner.languages.python.syntax import parse
from runner.languages.toolchain import ProjectFiles

_FOR_TESTS = re.compile(r"(?i)test")
_FOR_DEVELOPERS = re.compile(r"(?i)dev")
_FOR_OLDEST_VERSIONS = re.compile(r"(?i)(?<![a-z])(?:min|minimum|minimal|lowest|oldest)(?![a-z])")
_NO_USE_TO_TESTS = re.compile(
    r"(?:ruff|black|isort|flake8|pylint|mypy|pyright|types|sphinx|mkdocs|tox|nox|pre-commit|twine|wheel|build|codecov"
    r"|coveralls|ipython|alabaster|readme-renderer|docutils|pipenv|detox)(?:-|$)"
)
_IN_DEFAULT_IMAGE = {"pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pip", "setuptools", "pkg_resources"}
_DISTRIBUTIONS = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "openssl": "pyopenssl",
    "pil": "pillow",
    "sklearn": "scikit-learn",
}


@dataclass
class Project:
    name: str = ""
    version: str = ""
    needs: list[str] = field(default_factory=list)
    groups: dict[str, list[str]] = field(default_factory=dict)
    """Extras, dependency groups and requirement files."""
    entry_points: dict[str, dict[str, str]] = field(default_factory=dict)
    version_file: str = ""
    """One that the build would write."""

    @property
    def _usual_groups(self) -> dict[str, list[str]]:
        """The groups, less those that pin the oldest versions that should work, which the others contradict."""
        return {name: lines for name, lines in self.groups.items() if not _FOR_OLDEST_VERSIONS.search(name)}

    @property
    def test_needs(self) -> list[str]:
        """The requirements of the groups for tests or, failing that, for developers."""
        for wanted in (_FOR_TESTS, _FOR_DEVELOPERS):
            if lines := [line for name, lines in self._usual_groups.items() if wanted.search(name) for line in lines]:
                return [line for line in self._plain(lines) if not _NO_USE_TO_TESTS.match(_name(line))]
        return []

    def everything(self, imports: Iterable[Import]) -> list[str]:
        return sorted({*self._plain(self.needs), *self.test_needs, *self.least(imports)}, key=str.lower)

    def least(self, imports: Iterable[Import]) -> list[str]:
        """What must be installed for these imports. Nothing, wherever the default image will do."""
        foreign = [each for each in imports if not each.guarded and _top(each) not in _IN_DEFAULT_IMAGE]
        foreign = [each for each in foreign if _top(each) not in sys.stdlib_module_names]
        needs = self._plain(self.needs)
        declared = [
            *needs,
            *self.test_needs,
            *self._plain(line for lines in self._usual_groups.values() for line in lines),
        ]
        chosen: set[str] = set()
        for each in foreign:
            found = next((line for line in declared if _provides(line, _top(each))), None)
            if found and (each.certain or found in needs):
                chosen |= {found, *needs}
            elif each.certain:  # It comes with something else, or under a name that we cannot guess.
                chosen |= {*needs, *self.test_needs}
        return sorted(chosen, key=str.lower)

    def _plain(self, lines: Iterable[str]) -> list[str]:
        """The requirements to install. The project itself is never one, as its released version holds the fix."""
        kept = []
        for line in lines:
            line = " ".join(re.sub(r"\s+--hash.*|(?:^|\s)#.*|\\$", "", line).split())
            if _is_from_the_index(line) and _name(line) != canonicalize_name(self.name):
                kept.append(line)
        return kept


def read_project(tree: ProjectFiles, folder: str) -> Project:
    """Reads what the project in a folder declares.

    `folder` is empty, or ends in a slash. A file that does not parse says nothing.
    """
    project = Project()
    for name, read in (("setup.py", _setup_py), ("setup.cfg", _setup_cfg), ("pyproject.toml", _pyproject)):
        with contextlib.suppress(ValueError, TypeError, AttributeError, configparser.Error):
            read(project, tree.text(folder + name))
    for path in sorted(tree.under(folder.rstrip("/"))):
        name = path.removeprefix(folder)
        if re.fullmatch(r"(?:tests?/)?[\w-]*requirements[\w.-]*\.txt|requirements/[\w.-]+\.txt", name):
            lines = tree.text(path).splitlines()
            if not re.search(r"(?:^requirements|/base|/main|/prod\w*)\.txt", name):
                project.groups.setdefault(name, lines)
            elif not project.needs:
                project.needs = lines
    project.version_file = project.version_file and folder + project.version_file
    return project


def _pyproject(project: Project, text: str) -> None:
    data = tomllib.loads(text)
    table, poetry = data.get("project", {}), data.get("tool", {}).get("poetry", {})
    written = re.search(r"""^(?:[\w.]+\.)?(?:write_to|version[-_]file)\s*=\s*["']([\w/]+\.py)""", text, re.M)
    project.version_file = written[1] if written else ""
    _take(project, {**poetry, **table}, "dependencies" if "dependencies" in table else "", "optional-dependencies")
    project.groups |= {name: _texts(lines) for name, lines in data.get("dependency-groups", {}).items()}
    points = {"console_scripts": table.get("scripts") or poetry.get("scripts", {}), **table.get("entry-points", {})}
    project.entry_points = {group: dict(entries) for group, entries in points.items() if entries}
    project.needs = project.needs or list(_poetry(poetry.get("dependencies", {})))
    for name, group in {"dev": {"dependencies": poetry.get("dev-dependencies", {})}, **poetry.get("group", {})}.items():
        project.groups.setdefault(name, list(_poetry(group.get("dependencies", {}))))


def _poetry(table: Mapping[str, Any]) -> Iterator[str]:
    for name, wanted in table.items():
        details = wanted if isinstance(wanted, dict) else {"version": wanted}
        version = details.get("version")
        if name == "python" or details.get("optional") or not isinstance(version, str):
            continue
        if caret := re.fullmatch(r"\^((\d+)(?:\.(\d+))?[\w.]*)", version):
            ceiling = int(caret[2]) + 1 if caret[2] != "0" else f"0.{int(caret[3] or 0) + 1}"
            yield f"{name}>={caret[1]},<{ceiling}"
        elif tilde := re.fullmatch(r"~((\d+)\.(\d+)[\w.]*)", version):
            yield f"{name}>={tilde[1]},<{tilde[2]}.{int(tilde[3]) + 1}"
        elif version == "*" or "|" in version:
            yield name
        elif version[:1].isdigit():
            yield f"{name}=={version}"
        else:
            yield name + version


def _setup_cfg(project: Project, text: str) -> None:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    sections = {name: dict(parser[name]) for name in parser.sections()}
    extras = {"extras": sections.get("options.extras_require", {})}
    _take(
        project, {**sections.get("metadata", {}), **sections.get("options", {}), **extras}, "install_requires", "extras"
    )


def _setup_py(project: Project, text: str) -> None:
    tree = parse(text.encode())
    nodes = list(ast.walk(tree)) if tree else []
    assigned = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    values = {}
    for keyword in _setup_arguments(nodes):
        node = keyword.value
        if isinstance(node, ast.Name):
            node = assigned.get(node.id, node)
        with contextlib.suppress(ValueError, TypeError):
            values[keyword.arg or ""] = ast.literal_eval(node)
    _take(project, values, "install_requires", "extras_require")


def _setup_arguments(nodes: list[ast.AST]) -> Iterator[ast.keyword]:
    for node in nodes:
        match node:
            case ast.Call(func=ast.Name(id="setup") | ast.Attribute(attr="setup")):
                yield from node.keywords


def _take(project: Project, values: Mapping[str, Any], needs: str, extras: str) -> None:
    for key, shape in (("name", r"[A-Za-z0-9][\w.-]*"), ("version", r"\d[\w.+!-]*")):
        if re.fullmatch(shape, str(values.get(key, ""))):
            setattr(project, key, str(values[key]))
    project.needs = _texts(values.get(needs)) or project.needs
    project.groups |= {str(name): _texts(lines) for name, lines in values.get(extras, {}).items()}
    if "tests_require" in values:
        project.groups["tests_require"] = _texts(values["tests_require"])


def _texts(value: object) -> list[str]:
    if isinstance(value, str):
        return value.splitlines()
    return [line for line in value if isinstance(line, str)] if isinstance(value, list | tuple) else []


def _top(wanted: Import) -> str:
    return wanted.module.partition(".")[0]


def _is_from_the_index(line: str) -> bool:
    """Whether a requirement has no URL, path or option. Those could run the project's code, or hold a login."""
    try:
        return Requirement(line).url is None
    except (InvalidRequirement, RecursionError):
        return False


def _name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def _provides(requirement: str, module: str) -> bool:
    name, wanted = _name(requirement), canonicalize_name(module)
    usual = (wanted, f"py{wanted}", f"python-{wanted}", f"{wanted}-binary", f"{wanted}-py", _DISTRIBUTIONS.get(wanted))
    return name in usual
