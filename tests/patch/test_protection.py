import json
import subprocess
import sys

import pytest

from runner.errors import InputError
from runner.languages import RUNNER_FILES, TEST_FILES
from runner.languages.python.shadows import shadowable
from runner.patch import diff_trees, protection_for, read_patch
from runner.tree import File

STARTER = {
    "app.py": File(b"a\n"),
    "test_app.py": File(b"t\n"),
    "pkg/__init__.py": File(b""),
    "token.py": File(b"mine\n"),
}
DEFAULT = protection_for(STARTER, None, None)
FIXED = {**STARTER, "app.py": File(b"b\n")}
FIX = diff_trees(STARTER, FIXED)


@pytest.mark.parametrize("glob", [*TEST_FILES, *RUNNER_FILES])
def test_each_default_glob_holds_at_any_depth(glob):
    path = glob.replace("**/", "").replace("[A-Z]", "A").replace("*", "x") + ("file" if glob.endswith("/") else "")
    assert DEFAULT.covers(path)
    assert DEFAULT.covers(f"deep/new\nline/{path}")


@pytest.mark.parametrize(
    "path", ["pytest.py", "pytest/__main__.py", "src/unittest/mock.py", "argparse.py", "json/__init__.py"]
)
def test_a_new_module_that_shadows_a_runner_is_protected(path):
    assert DEFAULT.covers(path)


@pytest.mark.parametrize(
    "path",
    [
        *("app.py", "latest.py", "contest.py", "testing.py", "Latest.java", "Testament.java", "spec/api.yaml"),
        *("token.py", "pkg/json.py", "pkg/pytest.py", "json/data.py", "money.py", "pyproject.toml"),
    ],
)
def test_ordinary_files_are_not(path):
    assert not DEFAULT.covers(path)


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the list was drawn up on Python 3.11")
def test_a_case_that_uses_unittest_bars_every_module_that_it_loads(tmp_path):
    script = (
        "import sys; before = set(sys.modules); import unittest; unittest.main(exit=False)\n"
        "print(*{name.partition('.')[0] for name in sys.modules.keys() - before} - set(sys.builtin_module_names))"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split())
    assert "difflib" in loaded
    public = {name for name in loaded if not name.startswith("_")}
    assert public - shadowable([], [b"python3 -m unittest"], "") == {"unittest"}


@pytest.mark.parametrize("script", [b"import json", b"from json import loads", b"python3 -m json.tool out.json"])
def test_a_library_module_that_the_verifier_uses_is_barred(script):
    assert "json" in shadowable([script], [], "")


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the list was drawn up on Python 3.11")
def test_no_module_that_pytest_loads_from_the_current_folder_can_be_planted(tmp_path):
    script = (
        "import sys; before = set(sys.modules); import unittest.main, pytest\n"
        "pytest.main(['-q', '-p', 'no:cacheprovider'])\n"
        "print(*{name.partition('.')[0] for name in sys.modules.keys() - before} - set(sys.builtin_module_names))"
    )
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    loaded = done.stdout.splitlines()[-1].split()
    assert "pluggy" in loaded
    protection = protection_for({}, None, None)
    assert [name for name in loaded if not protection.covers(f"{name}.py")] == []


def test_a_test_that_the_solution_also_changes_stays_protected_but_a_module_that_it_adds_may_be_added():
    solution = diff_trees(STARTER, {**STARTER, "test_app.py": File(b"u\n"), "decimal.py": File(b"d\n")})
    protection = protection_for(STARTER, None, solution)
    assert [protection.covers(path) for path in ("test_app.py", "decimal.py", "conftest.py")] == [True, False, True]
    assert "test_app.py" not in protection.notice()


def test_a_solution_that_changes_only_tests_makes_them_the_task():
    protection = protection_for(STARTER, None, diff_trees(STARTER, {**STARTER, "test_app.py": File(b"u\n")}))
    assert [protection.covers(path) for path in ("test_app.py", "test_other.py")] == [False, True]


def test_globs_add_to_the_default_and_take_from_it():
    protection = protection_for(STARTER, ("pkg/", "*.lock", "!open.lock", "!tests/unit/", "!json.py"), None)
    covered = ("pkg/x.py", "a/b.lock", "test_app.py", "pytest.py", "tests/test_b.py")
    assert all(map(protection.covers, covered))
    assert not any(map(protection.covers, ("open.lock", "tests/unit/test_a.py", "json.py", "app.py")))
    assert "So are files that match pkg/, *.lock." in protection.notice()


@pytest.mark.parametrize("path", ["vite.config.ts", ".config/nextest.toml"])
def test_vitests_and_nextests_other_settings_are_protected(path):
    assert DEFAULT.covers(path)


def test_no_globs_lift_it():
    protection = protection_for(STARTER, (), None)
    assert not protection.covers("conftest.py")
    assert protection.notice() == ""


def test_a_bad_glob_is_bad_input():
    with pytest.raises(InputError, match="protect"):
        protection_for(STARTER, ("a\\",), None)


def test_the_notice_names_the_starters_protected_files():
    assert DEFAULT.notice().endswith("Protected here: test_app.py.")


@pytest.mark.parametrize(
    ("extra", "dropped", "size"),
    [
        ("--- a/test_app.py\n+++ b/test_app.py\n@@ -1 +1,2 @@\n-t\n+t\n+u\n", "test_app.py", 3),
        ("--- a/test_app.py\n+++ b/test_app.py\n@@ -1 +1 @@\n-invented\n+u\n", "test_app.py", 4),
        ("--- a/test_app.py\n+++ b/test_app.py\n@@ -1 +1 @@\n-t\nbroken\n+u\n", "test_app.py", 3),
        ("--- a/test_app.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-t\n", "test_app.py", 3),
        ("--- /dev/null\n+++ b/starter/pkg/../conftest.py\n@@ -0,0 +1 @@\n+x\n", "conftest.py", 3),
        ("diff --git a/test_app.py b/off\nrename from test_app.py\nrename to off\n", "test_app.py", 2),
        ("diff --git a/token.py b/conftest.py\nrename from token.py\nrename to conftest.py\n", "conftest.py", 2),
        (diff_trees({}, {"pytest": File(b"pkg", link=True)}), "pytest", 3),
    ],
)
def test_a_protected_change_is_dropped_named_and_counted(extra, dropped, size):
    patch = read_patch(FIX + extra, STARTER, protection=DEFAULT)
    assert (patch.tree, patch.diff, patch.dropped, patch.size) == (FIXED, FIX, (dropped,), size)


def test_a_patch_left_empty_is_still_a_patch():
    patch = read_patch(diff_trees({}, {"conftest.py": File(b"x\n")}), STARTER, protection=DEFAULT)
    assert (patch.tree, patch.diff, patch.dropped) == (STARTER, "", ("conftest.py",))


PYTEST = '[tool.pytest.ini_options]\naddopts = "-q"\n'
SKIP = PYTEST.replace("-q", "--co")
V1, V2 = '[project]\nversion = "1"\n', '[project]\nversion = "2"\n'


def package(version, test):
    return json.dumps({"version": version, "scripts": {"test": test}}, indent=2) + "\n"


@pytest.mark.parametrize(
    ("name", "old", "new", "kept"),
    [
        ("pyproject.toml", V1 + PYTEST, V2 + PYTEST, V2 + PYTEST),
        ("pyproject.toml", V1 + PYTEST, V2 + SKIP, V2 + PYTEST),
        ("pyproject.toml", PYTEST + V1, V2, V2 + PYTEST),
        ("pyproject.toml", V1, SKIP + V2, V2),
        ("pyproject.toml", V1, f'tool.pytest.addopts = ["--co"]\n{V2}', V1),
        ("pyproject.toml", "[broken\n" + PYTEST, V1 + PYTEST, V1 + PYTEST),
        ("sub/pyproject.toml", None, SKIP, None),
        ("pyproject.toml", None, V1, V1),
        ("pyproject.toml", V1 + PYTEST, None, V1 + PYTEST),
        (
            "setup.cfg",
            "[metadata]\nv = 1\n",
            "[metadata]\nv = 2\n[tool:pytest]\naddopts = --co\n",
            "[metadata]\nv = 2\n",
        ),
        ("tox.ini", "[pytest]\na = 1\n", "[pytest]\na = 1\n[not a section\naddopts = --co\n", "[pytest]\na = 1\n"),
        ("package.json", package("1", "jest"), package("2", "true"), package("2", "jest")),
        ("composer.json", package("1", "phpunit"), package("2", "true"), package("2", "phpunit")),
        ("package.json", *[f'{{"scripts": {{"test:unit": "{run}"}}}}\n' for run in ("jest", "true", "jest")]),
        ("package.json", *[f'{{"scripts": {{"build": "{run}"}}}}\n' for run in ("a", "b", "b")]),
        ("tox.ini", *[f"[testenv:unit]\ncommands = {run}\n" for run in ("pytest", "true", "pytest")]),
        ("pyproject.toml", "[project]\nv = 1\n", "[project]\nv = 2\n[tool.tox]\nenv_list = []\n", "[project]\nv = 2\n"),
    ],
)
def test_a_runners_settings_are_kept_while_the_rest_of_their_file_changes(name, old, new, kept):
    before, after, want = ({} if text is None else {name: File(text.encode())} for text in (old, new, kept))
    patch = read_patch(diff_trees(before, after), before, protection=protection_for(before, None, None))
    assert patch.tree == want
    assert patch.dropped == (() if kept == new else (name,))


def test_a_solution_that_bumps_the_version_leaves_the_test_script_protected():
    before, solved, after = ({"package.json": File(package(*each).encode())} for each in ("1j", "2j", "2t"))
    protection = protection_for(before, None, diff_trees(before, solved))
    assert read_patch(diff_trees(before, after), before, protection=protection).tree == solved
