"""Tests inside source files, and the settings of Cargo, Maven and Gradle."""

import tomllib

import pytest

from runner.patch import diff_trees, protection_for, read_patch
from runner.tree import File

CODE = """//! Adds.
pub fn add<'a>(a: i32, b: i32) -> i32 {
    let _ = ('}', r#"#[test] "{"#); /* a /* nested */ } */
    a - b
}
"""
TESTS = """
#[cfg(test)]
mod tests {
    use super::{add};
    #[test]
    fn adds() {
        assert_eq!(add(2, 3), 5);
    }
}
"""
FIXED = CODE.replace("a - b", "a + b")
MORE = TESTS.replace("    #[test]", "    #[test]\n    fn zero() {}\n    #[test]").replace("{add}", "{add, sub}")
EDITED = TESTS.replace("5", "-1")


def patched(name, old, new, solution=None):
    starter = {name: File(old.encode())}
    solved = diff_trees(starter, {name: File(solution.encode())}) if solution else None
    protection = protection_for(starter, None, solved)
    patch = read_patch(diff_trees(starter, {name: File(new.encode())}), starter, protection=protection)
    return patch.tree[name].data.decode(), patch.dropped, protection.notice()


@pytest.mark.parametrize(
    "tests",
    [
        "",
        MORE,
        EDITED,
        TESTS.replace("#[test]", "#[test] #[ignore]"),
        TESTS.replace("cfg(test)", "cfg(any())"),
        TESTS.replace("#[cfg(test)]", "#[cfg(any())]\n#[cfg(test)]"),
        TESTS.replace("mod tests", "mod others"),
        TESTS + "/// New.\n#[tokio::test]\nasync fn added() {}\n",
    ],
)
def test_inline_tests_are_put_back_and_the_fix_stays(tests):
    text, dropped, _ = patched("src/lib.rs", CODE + TESTS, FIXED + tests)
    assert (text.split(), dropped) == ((FIXED + TESTS).split(), ("src/lib.rs",))


@pytest.mark.parametrize("new", [FIXED + TESTS, TESTS + FIXED, f"{FIXED}// A note.\n{TESTS}fn helper() {{}}\n"])
def test_a_patch_that_leaves_the_tests_alone_is_whole(new):
    assert patched("src/lib.rs", CODE + TESTS, new)[:2] == (new, ())


def test_a_bare_test_function_keeps_its_attribute():
    test = "#[test]\nfn adds() {}\n"
    assert patched("a.rs", CODE + test, FIXED + "fn adds() {}\n")[0] == FIXED + test


@pytest.mark.parametrize("solution", [TESTS, MORE, TESTS.replace("3)", "3, 0)")])
def test_a_solution_that_changes_the_tests_too_lifts_nothing(solution):
    assert patched("src/lib.rs", CODE + TESTS, FIXED + EDITED, FIXED + solution)[0] == FIXED + TESTS


def test_a_solution_that_changes_only_the_tests_makes_them_the_task():
    text, _, notice = patched("src/lib.rs", CODE + EDITED, CODE + TESTS, CODE + MORE)
    assert text == CODE + TESTS and "except where the task needs" in notice


PACKAGE = '[package]\nname = "a"\nversion = "1"\n'
TARGET = '[[test]]\nname = "t"\n'


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "autotests = false\n"),
        ("", "[lib]\ntest = false\ndoctest = false\n"),
        ("[lib]\ndoctest = false\n", ""),
        ('[[bin]]\nname = "b"\n', '[[bin]]\nname = "b"\nrequired-features = [\n  "x",\n]\n'),
        (TARGET, f"{TARGET}harness = false\n"),
        (TARGET, ""),
    ],
)
def test_cargos_test_settings_are_kept_though_the_solution_edits_the_manifest(old, new):
    changed = PACKAGE.replace('"1"', '"2"')
    text, dropped, _ = patched("Cargo.toml", PACKAGE + old, changed + new, changed + old)
    tables = {name: table for name, table in tomllib.loads(text).items() if table}
    assert (tables, dropped) == (tomllib.loads(changed + old), ("Cargo.toml",))


SUREFIRE = "<plugin><artifactId>maven-surefire-plugin</artifactId>{}</plugin><plugin>other</plugin>"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("pom.xml", "", "<skipTests>true</skipTests>"),
        ("pom.xml", SUREFIRE.format(""), SUREFIRE.format("<skip>true</skip>")),
        ("build.gradle", "test {\n  useJUnit()\n}", "test {\n  filter { exclude '*' }\n}"),
        ("build.gradle.kts", "", "tasks.test { enabled = false }"),
    ],
)
def test_maven_and_gradle_keep_their_test_settings(name, old, new):
    assert patched(name, f"v1\n{old}\n", f"v2\n{new}\n")[:2] == (f"v2\n{old}\n", (name,))
