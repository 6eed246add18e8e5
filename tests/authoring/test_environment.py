"""The command and the image that a cut case gets. Nothing is built here."""

import pytest

from runner.authoring.environment import _day_of
from runner.authoring.fix import read_fix
from runner.authoring.git import Repository
from tests.support.repository import PROJECT, THE_FIX

PYPROJECT = "[project]\nname = 'shop'\n"


def dockerfile(case):
    return case.build_context["Dockerfile"].data.decode()


def installed(case):
    return [line.strip(" \\'") for line in dockerfile(case).splitlines()[3:]]


@pytest.mark.parametrize(
    "declared",
    [
        {"pyproject.toml": f"{PYPROJECT}dependencies = ['PyYAML>=6', 'shop', 'x @ https://h/x.zip']\n"},
        {"setup.cfg": "[options]\ninstall_requires =\n    PyYAML>=6\n"},
        {"setup.py": "NEEDS = ['PyYAML>=6']\nsetup(name='shop', install_requires=NEEDS, version=read())\n"},
        {"requirements.txt": "-e .\n-r more.in\n", "more.in": "PyYAML>=6  # for settings\n"},
        {"requirements/tests-min.txt": "PyYAML==3.1\n", "requirements/tests.txt": "PyYAML>=6\nruff\n"},
        {"pyproject.toml": "[tool.poetry.dependencies]\npython = '^3.9'\nPyYAML = '>=6'\nx = {path = '../x'}\n"},
        {"pyproject.toml": "[dependency-groups]\ntest = [{include-group = 'a'}]\na = ['PyYAML>=6']\nb = ['x']\n"},
        {"pyproject.toml": f"{PYPROJECT}optional-dependencies = {{test = ['shop[a]'], a = ['PyYAML>=6'], b = ['x']}}"},
        {"pyproject.toml": "[tool.uv]\ndev-dependencies = ['PyYAML>=6']\n"},
        {"pyproject.toml": "[tool.pdm.dev-dependencies]\ntest = ['PyYAML>=6']\n"},
        {"pyproject.toml": "[tool.hatch.envs.default]\ndependencies = ['PyYAML>=6']\n"},
    ],
)
def test_a_dockerfile_installs_what_is_declared_and_never_the_project(repo, cut, declared):
    repo.fixed(declared)
    assert installed(cut()[1]) == ["PyYAML>=6"]


def test_a_sibling_in_the_workspace_is_imported_and_never_fetched_by_name(repo, cut):
    repo.fixed(
        {
            "pyproject.toml": f"{PYPROJECT}dependencies = ['core']\n[tool.uv.sources]\ncore = {{workspace = true}}\n",
            "libs/core/pyproject.toml": "[project]\nname = 'core'\ndependencies = ['PyYAML']\n",
            "libs/core/src/core/__init__.py": "",
            "uv.lock": "[[package]]\nname = 'core'\nversion = '1'\n[[package]]\nname = 'PyYAML'\nversion = '6.0.1'\n",
        }
    )
    case = cut()[1]
    assert installed(case) == ["PyYAML", "pyyaml==6.0.1"]
    assert "$PWD/libs/core/src" in case.verifier.text


def test_poetrys_extras_and_markers_are_kept(repo, cut):
    needs = "[tool.poetry.dependencies]\na = {version = '^1.2', extras = ['b'], python = '<3.9'}\n"
    repo.fixed({"pyproject.toml": needs})
    assert installed(cut()[1]) == ['a[b]<2,>=1.2; python_version < "3.9"']


def test_a_project_that_needs_a_newer_python_gets_it(repo, cut):
    repo.fixed({"pyproject.toml": f"{PYPROJECT}requires-python = '>=3.13'\n"})
    assert "FROM python:3.13-slim" in dockerfile(cut()[1])


def test_commits_with_the_same_dependencies_are_pinned_by_the_same_day(repo):
    repo.commit("Start", {**PROJECT, "requirements.txt": "a\n"}, date="2024-01-01")
    repo.commit("Need more", {"requirements.txt": "a\nb\n"}, date="2024-02-01")
    repo.commit("Comment", {"requirements.txt": "a\nb\n# Why.\n"}, date="2024-03-01")
    dates = ("2024-04-01", "2024-12-01", "2025-06-01")
    fixes = [repo.commit("Fix", {**THE_FIX, "src/shop/a.py": f"DAY = '{date}'"}, date=date) for date in dates]
    with Repository.open(repo.root) as repository:
        days = [
            _day_of(read_fix(repository, fix), ["requirements.txt"], lambda tree: "b" in tree.text("requirements.txt"))
            for fix in fixes
        ]
    assert list(map(str, days)) == ["2024-02-01", "2024-02-01", "2025-01-31"]


@pytest.mark.parametrize(
    ("files", "source", "test", "command", "base"),
    [
        ({"go.mod": "module m\nrequire x v1\n"}, "a/a.go", "a/a_test.go", "go test -v -vet=off ./a", "golang:"),
        ({"Cargo.toml": ""}, "src/lib.rs", "tests/a.rs", "cargo test --offline --no-fail-fast --test=a", "rust:"),
        ({"package.json": '{"devDependencies": {"mocha": "10"}}'}, "a.ts", "test/a.ts", "mocha test/a.ts", "node:"),
        ({"composer.json": "{}"}, "src/A.php", "tests/ATest.php", "/tmp/junit-1.xml tests/ATest.php", "scar-default"),
        ({"pom.xml": ""}, "src/main/java/A.java", "src/test/java/ATest.java", "-Dtest=ATest", "maven:"),
        ({"build.gradle": ""}, "src/main/java/A.java", "src/test/java/ATest.java", "test --tests ATest", "gradle:"),
    ],
    ids=["go", "rust", "node", "php", "maven", "gradle"],
)
def test_other_languages_get_their_usual_command_and_image(repo, cut, files, source, test, command, base):
    repo.commit("Start", {**files, source: "old\n", "README.md": ""})
    repo.commit("Fix", {source: "new\n", test: "@Test\n"})
    _, case = cut()
    assert set(case.starter) == {*files, source, "README.md"}
    assert case.verifier.text.endswith(f"{command}\n")
    assert f"FROM {base}" in dockerfile(case)
    assert not any(path.startswith("starter/") for path in case.build_context)


def test_go_code_from_before_modules_gets_one(repo, cut):
    repo.commit("Start", {"a.go": "old\n"})
    repo.commit("Fix", {"a.go": "new\n", "a_test.go": "test\n"})
    assert set(cut()[1].hidden) == {"a_test.go", "go.mod"}


def test_the_projects_own_dockerfile_copies_from_the_starter_and_only_that_is_its_context(space, repo):
    repo.fixed({"Dockerfile": "FROM scar-default\nCOPY --chown=1 requirements.txt /r\n", "requirements.txt": ""})
    flags = ("--repo", repo.root, "--dockerfile", repo.root / "Dockerfile", "--no-check")
    space.scar("new", "pages", "--from-commit", "HEAD", *flags)
    case = space.load("2026-03_pages")
    assert "COPY --chown=1 starter/requirements.txt /r" in dockerfile(case)
    assert set(case.build_context) == {"Dockerfile", "starter/requirements.txt"}


def test_a_recipe_is_remembered_for_the_project_until_a_flag_clears_it(space, repo):
    def cut_with(name, *flags):
        space.scar("new", name, "--task", "--from-commit", "HEAD", "--repo", repo.root, "--no-check", *flags)
        case = space.load(name)
        return case.verifier.text.splitlines()[-1], case.image

    repo.fixed()
    settings = space.write("scar.toml", "# Mine.\n[run]\njobs = 3\n")
    assert cut_with("one", "--test", "make check", "--image", "shop:ci") == ("make check", "shop:ci")
    assert settings.read_text().startswith("# Mine.\n[run]\njobs = 3\n")
    assert cut_with("two") == ("make check", "shop:ci")
    assert cut_with("three", "--test", "pytest tests/test_pager.py", "--image", "")[1] is None
    assert cut_with("four") == ("make check", None)
