"""What a Python project declares about itself, read as data. Its setup.py is parsed, never run."""

import ast
import configparser
import contextlib
import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from runner.languages.python.syntax import parse
from runner.languages.toolchain import ProjectFiles, named

_FOR_TESTS = re.compile(r"(?i)test")
_FOR_DEVELOPERS = re.compile(r"(?i)dev")
_FOR_OLDEST_VERSIONS = re.compile(r"(?i)(?<![a-z])(?:min|minimum|minimal|lowest|oldest)(?![a-z])")
_NO_USE_TO_TESTS = re.compile(
    r"(?:ruff|black|isort|flake8|pylint|mypy|pyright|types|sphinx|mkdocs|tox|nox|pre-commit|twine|wheel|build|codecov"
    r"|coveralls|ipython|alabaster|readme-renderer|docutils|pipenv|detox|ty|tbump|towncrier|contributors-txt|bump\w*"
    r"|data-science-types|basedpyright|pyrefly|bandit|furo|jupyter\w*|hatch|pytest-(?:randomly|random-order|sugar))(?:-|$)"
)
_REQUIREMENTS_FILE = re.compile(r"(?:tests?/)?[\w-]*requirements[\w.-]*\.txt|requirements/[\w.-]+\.txt")
_OF_THE_PRODUCT = re.compile(r"(?:^requirements|/base|/main|/prod\w*)\.txt")
_OWN_EXTRAS = re.compile(r"(?:-e +)?\.\[([\w, -]+)\]")
_INCLUDED_FILE = re.compile(r"(?:-r|--requirement)[ =]*(\S+)")


@dataclass
class Project:
    folder: str = ""
    """Empty, or with a slash."""
    name: str = ""
    version: str = ""
    python: str = ""
    """The versions of Python that it runs on, as a specifier."""
    needs: list[str] = field(default_factory=list)
    groups: dict[str, list[str]] = field(default_factory=dict)
    """Extras, dependency groups and requirement files. `.[NAME]` among the lines stands for another group."""
    not_from_index: set[str] = field(default_factory=set)
    """The packages that it takes from a path, a URL or an index of its own."""
    entry_points: dict[str, dict[str, str]] = field(default_factory=dict)
    version_file: str = ""
    """One that the build would write."""

    @property
    def test_groups(self) -> list[str]:
        """The names of the groups for tests or, failing that, for developers. Never those of the oldest versions."""
        usual = [name for name, lines in self.groups.items() if lines and not _FOR_OLDEST_VERSIONS.search(name)]
        return list(filter(_FOR_TESTS.search, usual)) or list(filter(_FOR_DEVELOPERS.search, usual))


@dataclass
class Needs:
    """What a project's tests need."""

    requirements: set[str] = field(default_factory=set)
    tools: set[str] = field(default_factory=set)
    """The linters and the like that are declared beside them."""
    siblings: dict[str, Project] = field(default_factory=dict)
    """The repository's other projects that it depends on."""
    skipped: set[str] = field(default_factory=set)
    """Packages that are not on the public index, where their names may be a stranger's."""


def needs_of(project: Project, tree: ProjectFiles) -> Needs:
    """Gathers a project's requirements and those of its tests. No project of the repository is ever among them."""
    folders = {path.removesuffix(posixpath.basename(path)) for path in named(tree, "", "pyproject.toml", "setup.py")}
    local = [*(read_project(tree, folder) for folder in sorted(folders - {project.folder})), project]
    by_name = {canonicalize_name(each.name): each for each in local if each.name}
    not_from_index = {name for each in local for name in each.not_from_index}
    needs, seen, for_some_pythons = Needs(), set[tuple[str, str | None]](), set[str]()

    def take(owner: Project, group: str | None) -> None:
        if (owner.folder, group) in seen:
            return
        seen.add((owner.folder, group))
        for line in map(_tidy, owner.needs if group is None else owner.groups.get(group, ())):
            if extras := _OWN_EXTRAS.fullmatch(line):
                for name in extras[1].split(","):
                    take(owner, name.strip())
            elif requirement := _parsed(line):
                add(requirement, is_for_tests=group is not None)

    def add(requirement: Requirement, is_for_tests: bool) -> None:
        name = canonicalize_name(requirement.name)
        if sibling := by_name.get(name):
            if sibling is not project:
                needs.siblings[name] = sibling
            for group in (None, *requirement.extras):
                take(sibling, group)
        elif requirement.url and requirement.marker and name not in not_from_index:
            for_some_pythons.add(name)
        elif requirement.url or name in not_from_index:
            needs.skipped.add(name)
        elif is_for_tests and _NO_USE_TO_TESTS.match(name):
            needs.tools.add(str(requirement))
        else:
            needs.requirements.add(str(requirement))

    for group in (None, *project.test_groups):
        take(project, group)
    # A project may take a package from a URL for one Python, and from the index for the others.
    with_markers = (each for each in map(Requirement, needs.requirements) if each.marker)
    needs.skipped |= for_some_pythons - {canonicalize_name(each.name) for each in with_markers}
    return needs


def _tidy(line: str) -> str:
    return " ".join(re.sub(r"\s+--hash.*|(?:^|\s)#.*|\\$", "", line).split())


def _parsed(line: str) -> Requirement | None:
    try:
        return Requirement(line)
    except (InvalidRequirement, RecursionError):
        return None


def read_project(tree: ProjectFiles, folder: str) -> Project:
    """Reads what the project in a folder declares. A file that does not parse says nothing."""
    project = Project(folder)
    for name, read in (("setup.py", _setup_py), ("setup.cfg", _setup_cfg), ("pyproject.toml", _pyproject)):
        with contextlib.suppress(ValueError, TypeError, AttributeError, configparser.Error):
            read(project, tree.text(folder + name))
    for path in sorted(tree.under(folder.rstrip("/"))):
        name = path.removeprefix(folder)
        if not _REQUIREMENTS_FILE.fullmatch(name):
            continue
        if not _OF_THE_PRODUCT.search(name):
            project.groups.setdefault(name, _lines_of(tree, path))
        elif not project.needs:
            project.needs = _lines_of(tree, path)
    project.version_file = project.version_file and folder + project.version_file
    return project


def _lines_of(tree: ProjectFiles, path: str, including: tuple[str, ...] = ()) -> list[str]:
    """The lines of a requirements file, with those of the files that it includes."""
    lines = []
    for line in tree.text(path).splitlines():
        if not (included := _INCLUDED_FILE.match(line)):
            lines.append(line)
        elif path not in including:
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), included[1]))
            lines += _lines_of(tree, other, (*including, path))
    return lines


def _pyproject(project: Project, text: str) -> None:
    data = tomllib.loads(text)
    table, tools = data.get("project", {}), data.get("tool", {})
    poetry = tools.get("poetry", {})
    written = re.search(r"""^(?:[\w.]+\.)?(?:write_to|version[-_]file)\s*=\s*["']([\w/]+\.py)""", text, re.M)
    project.version_file = written[1] if written else ""
    _take(project, {**poetry, **table}, "dependencies" if "dependencies" in table else "", "optional-dependencies")
    project.python = str(table.get("requires-python", project.python))
    points = {"console_scripts": table.get("scripts") or poetry.get("scripts", {}), **table.get("entry-points", {})}
    project.entry_points = {group: dict(entries) for group, entries in points.items() if entries}
    project.not_from_index |= set(map(canonicalize_name, tools.get("uv", {}).get("sources", {})))
    for name, lines in _developers_groups(data):
        project.groups.setdefault(name, []).extend(lines)
    _poetry(project, poetry)


def _developers_groups(data: Mapping[str, Any]) -> Iterator[tuple[str, list[str]]]:
    """The dependency groups, and their forerunners in uv, PDM and Hatch."""
    tools = data.get("tool", {})
    for name, entries in data.get("dependency-groups", {}).items():
        yield name, [f".[{each.get('include-group')}]" if isinstance(each, dict) else str(each) for each in entries]
    yield "dev", _texts(tools.get("uv", {}).get("dev-dependencies"))
    for name, lines in tools.get("pdm", {}).get("dev-dependencies", {}).items():
        yield name, _texts(lines)
    for name, env in tools.get("hatch", {}).get("envs", {}).items():
        lines = [*_texts(env.get("dependencies")), *_texts(env.get("extra-dependencies"))]
        yield "dev" if name == "default" else name, [*lines, *(f".[{each}]" for each in _texts(env.get("features")))]


def _poetry(project: Project, poetry: Mapping[str, Any]) -> None:
    tables = {name: group.get("dependencies", {}) for name, group in poetry.get("group", {}).items()}
    tables["dev"] = {**poetry.get("dev-dependencies", {}), **tables.get("dev", {})}
    for name, table in tables.items():
        project.groups.setdefault(name, []).extend(_poetry_lines(project, table))
    own = poetry.get("dependencies", {})
    project.needs = project.needs or list(_poetry_lines(project, own))
    project.python = project.python or _poetry_versions(str(own.get("python", "")))


def _poetry_lines(project: Project, table: Mapping[str, Any]) -> Iterator[str]:
    for name, wanted in table.items():
        for choice in wanted if isinstance(wanted, list) else [wanted]:
            details = choice if isinstance(choice, dict) else {"version": choice}
            if details.keys() & {"path", "git", "url", "source"}:
                project.not_from_index.add(canonicalize_name(name))
            if name != "python" and not details.get("optional"):
                yield _poetry_line(name, details)


def _poetry_line(name: str, details: Mapping[str, Any]) -> str:
    extras = f"[{','.join(details['extras'])}]" if details.get("extras") else ""
    pythons = SpecifierSet(_poetry_versions(details.get("python", "")))
    markers = [f"python_version {each.operator} '{each.version}'" for each in pythons]
    if "platform" in details:
        markers.append(f"sys_platform == '{details['platform']}'")
    if "markers" in details:
        markers.append(f"({details['markers']})")
    line = name + extras + _poetry_versions(details.get("version", ""))
    return f"{line}; {' and '.join(sorted(markers))}" if markers else line


def _poetry_versions(version: str) -> str:
    """Poetry's way to write versions, as a specifier."""
    if caret := re.fullmatch(r"\^((\d+)(?:\.(\d+))?[\w.]*)", version):
        ceiling = int(caret[2]) + 1 if caret[2] != "0" else f"0.{int(caret[3] or 0) + 1}"
        return f">={caret[1]},<{ceiling}"
    if tilde := re.fullmatch(r"~((\d+)\.(\d+)[\w.]*)", version):
        return f">={tilde[1]},<{tilde[2]}.{int(tilde[3]) + 1}"
    if version == "*" or "|" in version:
        return ""
    return f"=={version}" if version[:1].isdigit() else version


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
    project.python = str(values.get("python_requires", project.python))
    project.needs = _texts(values.get(needs)) or project.needs
    project.groups |= {str(name): _texts(lines) for name, lines in values.get(extras, {}).items()}
    if "tests_require" in values:
        project.groups["tests_require"] = _texts(values["tests_require"])


def _texts(value: object) -> list[str]:
    if isinstance(value, str):
        return value.splitlines()
    return [line for line in value if isinstance(line, str)] if isinstance(value, list | tuple) else []


def import_roots(project: Project, tree: ProjectFiles) -> list[str]:
    """The folders that its packages are imported from."""
    folders = [project.folder + name for name in ("src", "lib")]
    has_code = [each for each in folders if any(path.endswith(".py") for path in tree.under(each))]
    return [*(each for each in has_code if f"{each}/__init__.py" not in tree), project.folder.rstrip("/")]
