"""`go test`, `cargo test` and JUnit's launchers, really run."""

import shutil
from pathlib import Path

import pytest

from tests.support.sandboxes import why_missing

pytestmark = pytest.mark.slow

JARS = Path("/usr/share/java")
NO_TIMES = r"2>&1 | sed -E 's/[0-9.]+ ?m?s\b//; s/^Time: .*//'"


def needs(tool, jar=""):
    present = shutil.which(tool, path="/usr/bin:/usr/local/bin") and (not jar or (JARS / jar).exists())
    return pytest.mark.skipif(bool(why_missing("bwrap")) or not present, reason=f"needs bwrap and {jar or tool}")


def statuses(result):
    return {each.name: each.status for each in result.tests.results}


GO = {
    "go.mod": "module app\n",
    "a_test.go": """package app
import ("fmt"; "testing")
func TestSame(t *testing.T) { t.Log("unseen\\nby all"); fmt.Println("printed") }
func TestSkips(t *testing.T) { t.Skip("later") }
func TestTable(t *testing.T) {
    t.Run("one", func(t *testing.T) {})
    t.Run("two", func(t *testing.T) { t.Error("wrong\\ntwice") })
}
""",
    "sub/a_test.go": 'package sub\nimport "testing"\nfunc TestSame(t *testing.T) {}\n',
}


@needs("go")
@pytest.mark.parametrize(
    "command",
    [
        f"go test ./... {NO_TIMES}",
        f"go test -v ./... {NO_TIMES}",
        "export GOFLAGS=-mod=mod; go test -json ./... >/tmp/out; grep -c Action /tmp/out",
    ],
)
def test_go_records_each_package_and_prints_the_same(run_tests, command):
    assert statuses(run_tests(command, GO, compare=True)) == {
        "TestSame": "passed",
        "TestSkips": "skipped",
        "TestTable": "failed",
        "TestTable/one": "passed",
        "TestTable/two": "failed",
        "sub.TestSame": "passed",
    }


@needs("go")
@pytest.mark.parametrize(("code", "found_none"), [("syscall.Exit(0)", False), ("syscall.Getpid()", True)])
def test_go_tells_an_early_exit_from_a_package_with_no_test(run_tests, code, found_none):
    files = {"go.mod": "module app\n", "a_test.go": f'package app\nimport "syscall"\nfunc init() {{ {code} }}\n'}
    tests = run_tests(f"go test {NO_TIMES}", files, compare=True).tests
    assert (tests.results, tests.found_none) == ((), found_none)


@needs("go")
def test_go_still_names_the_signal_that_ended_a_test(run_tests):
    code = 'package app\nimport "syscall"\nfunc init() { syscall.Kill(syscall.Getpid(), 9) }\n'
    result = run_tests(f"go test {NO_TIMES}", {"go.mod": "module app\n", "a_test.go": code}, compare=True)
    assert "signal: killed" in result.outcome.log


@needs("go")
def test_a_verifier_that_locates_the_tool_finds_the_real_one(run_tests):
    assert "/.scar/" not in run_tests('echo "$(command -v go)"', GO).outcome.log


RUST = {
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\n',
    "src/lib.rs": """/// ```
/// app::f();
/// ```
pub fn f() {}
#[test] fn same() { print!("no newline") }
#[test] #[ignore] fn later() {}
#[test] #[should_panic] fn panics() { panic!() }
""",
    "tests/more.rs": '#[test] fn same() { println!("first"); panic!() }\n',
}


@needs("cargo")
@pytest.mark.parametrize("options", ["", "-- --nocapture --test-threads=1"])
def test_cargo_records_each_binary_whatever_the_verifier_keeps(run_tests, options):
    assert statuses(run_tests(f"cargo test --offline --no-fail-fast {options} 2>&1 | tail -n 1", RUST)) == {
        "same (app, src/lib.rs)": "passed",
        "later (app, src/lib.rs)": "skipped",
        "panics (app, src/lib.rs)": "passed",
        "same (more, tests/more.rs)": "failed",
        "unnamed test 1 of doc-tests": "passed",
    }


@needs("cargo")
def test_quiet_cargo_is_counted_and_prints_the_same(run_tests):
    command = f"set -o pipefail; cargo test --offline -q -- --test-threads=1 {NO_TIMES}"
    assert statuses(run_tests(command, RUST, compare=True)) == {
        "unnamed test 1 of cargo test -q": "passed",
        "unnamed test 2 of cargo test -q": "passed",
        "same": "failed",
    }


@needs("cargo")
def test_a_process_that_a_test_leaves_behind_holds_nothing_up(run_tests):
    code = '#[test] fn t() { std::process::Command::new("sleep").arg("600").spawn().unwrap(); }'
    assert run_tests("cargo test --offline --lib", {**RUST, "src/lib.rs": code}).verdict.passed


@pytest.mark.parametrize(
    ("annotation", "jars", "launcher"),
    [
        pytest.param(
            "org.junit.Test",
            f"{JARS}/junit4.jar",
            "org.junit.runner.JUnitCore",
            marks=needs("javac", "junit4.jar"),
        ),
        pytest.param(
            "org.junit.jupiter.api.Test",
            f"$(ls {JARS}/{{junit-[jp],open,picocli,apiguardian}}*.jar | tr '\\n' :)",
            "org.junit.platform.console.ConsoleLauncher -c",
            marks=needs("javac", "junit-platform-console.jar"),
        ),
    ],
    ids=["junit4", "junit5"],
)
def test_junit_names_failures_and_counts_passes(run_tests, annotation, jars, launcher):
    code = f"""public class ATest {{
        @{annotation} public void passes() {{}}
        @{annotation} public void fails() {{ throw new AssertionError(); }}
    }}"""
    command = f"export CLASSPATH=.:{jars}; javac ATest.java && java -Xmx64m {launcher} ATest >/tmp/out"
    result = run_tests(command, {"ATest.java": code})
    assert statuses(result) == {"unnamed test 1 of JUnit": "passed", "fails(ATest)": "failed"}
    assert (result.outcome.exit_code, result.outcome.log) == (1, "")


@needs("bash")
def test_a_missing_tool_is_as_loud_as_ever(run_tests):
    result = run_tests("PATH=${PATH%%:*}; cargo test", RUST)
    assert (result.outcome.exit_code, result.verdict.reason) == (127, "exception")
