"""The rules of docs/architecture.md."""

import ast
import graphlib
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import runner

PACKAGE = Path(runner.__file__).parent
SHARED = {path.stem for path in PACKAGE.glob("*.py")} - {"__init__", "__main__", "api"}
ORDER = [
    *("languages", "patch", "cases", "models", "inside", "sandbox", "verdict", "verify", "display", "results"),
    *("solvers", "runs", "reports", "decide", "retire", "review", "show", "check", "authoring", "tighten"),
    *("setup", "terminal", "export", "commands"),
]
EFFECTS = {"docker", "httpx", "socket", "subprocess", "threading", "tempfile", "shutil", "click"}


def imports_of(name):
    files = [*(PACKAGE / name).rglob("*.py"), *PACKAGE.glob(f"{name}.py")]
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_every_folder_has_its_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(ORDER)


@pytest.mark.parametrize("name", [*sorted(SHARED), *ORDER])
def test_a_folder_imports_only_those_before_it(name):
    allowed = {"__version__", *SHARED, *(ORDER[: ORDER.index(name) + 1] if name in ORDER else ())}
    assert {parts[1] for parts in imports_of(name) if parts[0] == "runner" and parts[1:]} <= allowed


@pytest.mark.parametrize("name", ["patch", "verdict", "reports"])
def test_the_pure_folders_import_nothing_that_acts(name):
    assert not {parts[0] for parts in imports_of(name)} & EFFECTS


def modules():
    for path in PACKAGE.rglob("*.py"):
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        yield name, ast.parse(path.read_bytes())


def test_no_modules_import_each_other_in_a_circle():
    trees = dict(modules())
    graph = {}
    for name, tree in trees.items():
        imports = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
        named = [(node.module, f"{node.module}.{alias.name}") for node in imports for alias in node.names]
        graph[name] = {inner if inner in trees else outer for outer, inner in named} & trees.keys()
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(trees)


def test_scripts_that_run_inside_a_sandbox_import_nothing_of_ours():
    scripts = [tree for name, tree in modules() if name.startswith("runner.inside.")]
    imports = [ast.unparse(n) for tree in scripts for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert imports and not [line for line in imports if line.split()[1].split(".")[0] == "runner"]


def test_as_a_library_it_leaves_the_process_as_it_was(sandboxed):
    sandboxed.case()
    program = """
import gc, os, signal, warnings
import docker, httpx  # urllib3 and requests add warning filters of their own.
def state():
    collector = gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()
    return collector, [*warnings.filters], {**os.environ}, signal.getsignal(signal.SIGINT)
before = state()
import runner
assert runner.run_cases(runner.load_cases(), "reference").rows[0].passed and runner.read_results()
assert state() == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_libraries_that_are_imported_are_those_that_are_declared():
    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text())["project"]
    declared = {re.split(r"[<>=]", each)[0] for each in project["dependencies"]} | {"distributed"}
    imported = {parts[0] for name in (*SHARED, *ORDER) if name != "inside" for parts in imports_of(name)}
    libraries = {name.replace("_", "-") for name in imported - sys.stdlib_module_names - {"runner"}}
    assert libraries == {name.removesuffix("-py") for name in declared}
