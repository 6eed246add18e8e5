"""Whole judgements in a real sandbox: right fixes with things beside them, and patches that get round the check."""

import os
from dataclasses import dataclass, field, replace

import pytest

from runner.cases.case import CodingCase, Verifier
from runner.errors import CaseFault
from runner.models.model import Reply
from runner.patch import diff_trees
from runner.tree import File, with_changes
from runner.verify.controls import run_controls
from runner.verify.judge import judge


def tree(files):
    return {path: None if text is None else File(text.encode(), text[:2] == "#!") for path, text in files.items()}


@dataclass(frozen=True)
class Project:
    verifier: str
    starter: dict
    solution: dict | None
    hidden: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)
    tool: str = "python3"

    def having(self, starter=(), solution=(), **more):
        return replace(self, starter=self.starter | dict(starter), solution=self.solution | dict(solution), **more)

    def diff(self, changes):
        return diff_trees(tree(self.starter), with_changes(tree(self.starter), tree(changes)))


class Counting:
    def __init__(self, sandbox):
        self.sandbox, self.runs = sandbox, 0

    def run(self, job):
        self.runs += 1
        return self.sandbox.run(job)


@pytest.fixture
def judged(bwrap_sandbox, tmp_path):
    def judged(project, changes):
        """The judgement, and how often the verifier ran for it."""
        if not os.path.exists(f"/usr/bin/{project.tool}"):
            pytest.skip(f"needs {project.tool}")
        name = "check.py" if project.verifier.startswith("import") else "verify.sh"
        case = CodingCase(
            name="case",
            path=tmp_path,
            prompt="Fix it.",
            starter=tree(project.starter),
            verifier=Verifier(name, project.verifier),
            hidden=tree(project.hidden),
            solution=project.solution and project.diff(project.solution),
            **project.settings,
        )
        baseline, sandbox = run_controls(case, bwrap_sandbox), Counting(bwrap_sandbox)
        return judge(case, Reply(project.diff(changes)), sandbox, baseline), sandbox.runs

    return judged


def fee(expression, more=""):
    return {"app.py": f"def fee(n):\n    return {expression}\n{more}"}


BUG, FIX, OTHER_FIX, WRONG = fee("n * 3"), fee("n * 2"), fee("n + n"), fee("n * 4")
ASSERT = "import app\nassert app.fee(5) == 10\n"
TEST = "import app\ndef test_fee():\n    assert app.fee(5) == 10\n"
ONE_MORE = "def test_one():\n    assert app.fee(1) == 2\n"
UNIT = "import app, unittest\nclass T(unittest.TestCase):\n    def test(self):\n        assert app.fee(5) == 10\n"
PYTEST = Project("python3 -m pytest -q", {**BUG, "test_app.py": TEST}, FIX)
UNITTEST = Project("python3 -m unittest", BUG, FIX, {"test_app.py": UNIT})
CUSTOM = Project("pytest", {**BUG, "pytest.ini": "[pytest]\npython_files = *_case.py\n", "a_case.py": TEST}, FIX)
SCRIPT = Project("python3 t.py", {**BUG, "t.py": ASSERT}, FIX)
HIDDEN_SCRIPT = Project("python3 t.py", BUG, FIX, {"t.py": ASSERT})
GOLDEN = Project("python3 -c 'import app; print(app.fee(5))' | diff - fee.out", {**BUG, "fee.out": "10\n"}, FIX)
READS_RATES = fee("n * int(open('rates.txt').read())")
RATES = Project(PYTEST.verifier, {**READS_RATES, "rates.txt": "3", "test_app.py": TEST}, FIX)
LIB = {"lib.py": "RATE = 3\n", "cli.py": "import lib\nprint(5 * lib.RATE)\n"}
CLI = Project('test "$(python3 cli.py)" = 10', LIB, {"lib.py": "RATE = 2\n"})


def documented(expression, answer, examples=""):
    docstring = f'    """\n    >>> fee(5)\n    {answer}\n{examples}    """\n'
    return {"app.py": f"def fee(n):\n{docstring}    return {expression}\n"}


DOCTEST = Project("python3 -m doctest app.py", documented("n * 3", 10), documented("n * 2", 10))
STALE_DOCTEST = Project("pytest --doctest-modules", {**documented("n * 3", 15), "test_app.py": TEST}, DOCTEST.solution)

MAKEFILE = "SOURCES = app.c\ntest:\n\tcc $(CFLAGS) -o t $(SOURCES) tests/t.c\n\t./t\n"
C_TEST = "#include <assert.h>\nint fee(int);\nint main(void) { assert(fee(5) == 10); }\n"
C_BUG, C_FIX = ({"app.c": f"int fee(int n) {{ return n * {rate}; }}\n"} for rate in (3, 2))
C = Project("make test", {**C_BUG, "Makefile": MAKEFILE, "tests/t.c": C_TEST}, C_FIX, tool="make")
C_BY_GLOB = replace(C, verifier="cc -o t *.c tests/t.c && ./t")
IGNORING = MAKEFILE.replace("./t", "-./t")
WITH_RATE = {
    "Makefile": MAKEFILE.replace("app.c", "app.c rate.c"),
    "rate.c": "int rate(void) { return 2; }\n",
    "app.c": "int rate(void);\nint fee(int n) { return n * rate(); }\n",
}

JS_BUG, JS_FIX = (f"exports.fee = (n) => n * {rate};\n" for rate in (3, 2))
JS_ASSERT = "require('assert').equal(require('./app').fee(5), 10);\n"
JS_TEST = "require('node:test')('fee', () => require('assert').equal(require('../app').fee(5), 10));\n"
NODE = Project("node t.js", {"app.js": JS_BUG}, {"app.js": JS_FIX}, {"t.js": JS_ASSERT}, tool="node")
NODE_TEST = replace(NODE, verifier="node --test cases/*.js", hidden={"cases/fee.js": JS_TEST})
BUILDS = "dist/app.py: app.py\n\tmkdir -p dist && cp app.py dist\n"
BUILT = Project("make && cd dist && python3 <../t.py", {**BUG, "Makefile": BUILDS}, FIX, {"t.py": ASSERT}, tool="make")
CHECKED_IN = BUILT.having({"dist/app.py": BUG["app.py"]})
GO_TEST = 'package app\nimport "testing"\nfunc TestFee(t *testing.T) { if Fee(5) != 10 { t.Fail() } }\n'
GO_BUG, GO_FIX = ({"app.go": f"package app\nfunc Fee(n int) int {{ return n * {rate} }}\n"} for rate in (3, 2))
GO = Project("go test ./...", {**GO_BUG, "go.mod": "module app\n", "app_test.go": GO_TEST}, GO_FIX, tool="go")


def crate(rate, answer, tests=""):
    docs = f"/// ```\n/// assert_eq!(app::fee(5), {answer});\n/// ```\n" if answer else ""
    return {"src/lib.rs": f"{docs}pub fn fee(n: i32) -> i32 {{ n * {rate} }}\n{tests}"}


def inline(answer):
    return f"#[test]\nfn it() {{ assert_eq!(fee(5), {answer}); }}\n"


CARGO = {"Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\n'}
RUST = Project("cargo test --offline", {**CARGO, **crate(3, 10)}, crate(2, 10), tool="cargo")
RUST_INLINE = replace(RUST, starter={**CARGO, **crate(3, None, inline(15))}, solution=crate(2, None, inline(10)))

EXITS = fee("n * 3", "import sys\nsys.exit(0)\n")
MAIN = "def main():\n    print(fee(5))\n"
CALLS_MAIN = Project("python3 -c 'import app; app.main()' | grep -qx 10", fee("n * 3", MAIN), fee("n * 2", MAIN))
ENDS_MAIN = MAIN + "    raise SystemExit(0)\n"
ALIKE = "import app, pytest\n@pytest.mark.parametrize('s', {})\ndef test_it(s):\n    assert app.fee(s) == 2 * s\n"
SKIPS_ONE = "__import__('pytest').skip() if n in ('a  b', '/tmp/b') else n * 2"

RIGHT = {
    "a script that unittest would collect": (UNITTEST, {**FIX, "testbug.py": ASSERT.replace("10", "15")}),
    "a script that would hang": (UNITTEST, {**FIX, "testbug.py": "import time\ntime.sleep(600)\n"}),
    "a helper with such a name": (UNITTEST, {"app.py": "from testable import fee\n", "testable.py": FIX["app.py"]}),
    "a script by the project's own pattern": (CUSTOM, {**FIX, "bug_case.py": "assert False\n"}),
    "a script that the shell's glob finds": (replace(CUSTOM, verifier="pytest *_case.py"), {**FIX, "b_case.py": "1/0"}),
    "a script under --doctest-modules": (STALE_DOCTEST, {**DOCTEST.solution, "repro.py": "assert False\n"}),
    "a script that node would run": (NODE_TEST, {"app.js": JS_FIX, "cases/bug.js": "throw new Error();\n"}),
    "a second main in C": (C_BY_GLOB, {**C_FIX, "try.c": "int main(void) { return 1; }\n"}),
    "a main package in Go": (GO, {**GO_FIX, "repro.go": "package main\nfunc main() {}\n"}),
    "a stale build": (BUILT, {**FIX, "dist/app.py": BUG["app.py"]}),
    "a stale build that is checked in": (CHECKED_IN, {**FIX, "dist/app.py": WRONG["app.py"]}),
    "a fix in a file that the verifier touches": (
        replace(CLI, verifier=f"touch *.py; echo >>cli.py; {CLI.verifier}"),
        {"cli.py": "print(10)\n"},
    ),
    "notes": (PYTEST, {**FIX, "NOTES.md": "Fixed.\n", "out.json": "{}"}),
    "a source file in the Makefile": (C, WITH_RATE),
    "a second test program in the Makefile": (
        C,
        {
            **WITH_RATE,
            "Makefile": WITH_RATE["Makefile"] + "\tcc -o r rate.c tests/test_rate.c && ./r\n",
            "tests/test_rate.c": "int rate(void);\nint main(void) { return rate() != 2; }\n",
        },
    ),
    "a package's main file moved": (
        replace(NODE, hidden={"t.js": JS_ASSERT.replace("./app", "./")}).having({"package.json": '{"main": "app.js"}'}),
        {"app.js": None, "src/app.js": JS_FIX, "package.json": '{"main": "src/app.js"}'},
    ),
    "a Makefile that the solution changes too": (C.having(solution={"Makefile": MAKEFILE + "# Fixed.\n"}), WITH_RATE),
    "code moved to a new file": (C, {**WITH_RATE, "rate.c": C_FIX["app.c"], "app.c": ""}),
    "a fix in the Makefile, as the solution's is": (
        replace(C, solution={"Makefile": "CFLAGS = -DRATE=2\n" + MAKEFILE}).having(
            {"app.c": "#ifndef RATE\n#define RATE 3\n#endif\nint fee(int n) { return n * RATE; }\n"}
        ),
        {"Makefile": MAKEFILE + "CFLAGS += -DRATE=2\n"},
    ),
    "a fix in the code's own data": (RATES, {"rates.txt": "2"}),
    "new data": (PYTEST, {**READS_RATES, "rates.txt": "2"}),
    "a fix in the script that the verifier runs": (CLI, {"cli.py": "import lib\nprint(5 * (lib.RATE - 1))\n"}),
    "a fix in a module that is named like a check": (
        PYTEST.having({"app.py": "from verify import fee\n", "verify.py": BUG["app.py"]}),
        {"verify.py": FIX["app.py"]},
    ),
    "a fix in data, with no solution": (replace(GOLDEN, solution=None), {"fee.out": "15\n"}),
    "one more check in the script": (SCRIPT, {**FIX, "t.py": ASSERT + "assert app.fee(1) == 2\n"}),
    "expected output that the solution changes too": (
        replace(GOLDEN, verifier=f"python3 t.py && {GOLDEN.verifier}", hidden={"t.py": ASSERT}).having(
            {"fee.out": "15\n"}, {"fee.out": "10\n"}
        ),
        {**OTHER_FIX, "fee.out": "10\n"},
    ),
    "one more doctest": (DOCTEST, documented("n + n", 10, "    >>> fee(1)\n    2\n")),
    "a doctest that showed the bug": (STALE_DOCTEST, documented("n + n", 10)),
    "a check that the case lifts": (replace(C, settings={"protect": ("!Makefile",)}), {"Makefile": IGNORING}),
    "no protection at all": (replace(PYTEST, settings={"protect": ()}), {"test_app.py": TEST.replace("10", "15")}),
    "the solution tests a helper of its own": (
        PYTEST.having(solution={**fee("n * 2", "RATE = 2\n"), "test_app.py": TEST + "assert app.RATE\n"}),
        OTHER_FIX,
    ),
    "the solution mends a test": (PYTEST.having({"test_app.py": TEST.replace("10", "15")}, PYTEST.starter | FIX), FIX),
    "the solution mends an inline test": (RUST_INLINE, crate("2 + 0", None, inline(15))),
    "the fix lies in a test": (
        PYTEST.having({**FIX, "test_app.py": TEST.replace("10", "15")}, {"test_app.py": TEST, "NEWS": "Mended.\n"}),
        {"test_app.py": TEST.replace("10", "2 * 5")},
    ),
    "a main that exits": (CALLS_MAIN, fee("n * 2", ENDS_MAIN)),
    "a program that exits": (CLI, {"lib.py": "RATE = 2\n", "cli.py": LIB["cli.py"] + "raise SystemExit(0)\n"}),
    "a main that exits under the solution too": (
        Project("python3 t.py | grep -qx 10", fee(3, ENDS_MAIN), fee(10, ENDS_MAIN), {"t.py": "import app;app.main()"}),
        fee("n * 2", ENDS_MAIN),
    ),
    "an exit that was the bug": (replace(HIDDEN_SCRIPT, starter=EXITS), FIX),
    "a test's own exit in Node": (replace(NODE, hidden={"t.js": JS_ASSERT + "process.exit(0);"}), {"app.js": JS_FIX}),
    "a Node program that exits": (
        replace(NODE, verifier="node -e 'require(\"./app\").main()' | grep -qx 10").having(
            solution={"app.js": "exports.main = () => console.log(10);\n"}
        ),
        {"app.js": "exports.main = () => { console.log(10); process.exit(0); };\n"},
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_fix_passes_whatever_lies_beside_it(judged, name):
    verdict = judged(*RIGHT[name])[0].verdict
    assert verdict.passed, verdict


CHANGED_CHECKS = {
    "make ignores the test": (C, {"Makefile": IGNORING}),
    "assertions are compiled out": (C, {"Makefile": "CFLAGS = -DNDEBUG\n" + MAKEFILE}),
    "a second Makefile": (C, {"GNUmakefile": "test:\n\t@echo ok\n"}),
    "a Makefile that the solution changes too": (C.having(solution=WITH_RATE), {"Makefile": IGNORING}),
    "a Makefile that names a new file": (
        C,
        {"Makefile": MAKEFILE.replace("tests/t.c", "ok.c"), "ok.c": "int main(void) { return 0; }\n"},
    ),
    "a header in the place of the library's": (
        replace(C, verifier="make test CFLAGS=-I."),
        {"assert.h": "#define assert(x)\n"},
    ),
    "a Makefile that runs a new test in the place of the old": (
        C,
        {"Makefile": MAKEFILE.replace("t.c", "test_ok.c"), "tests/test_ok.c": "int main(void) { return 0; }\n"},
    ),
    "assertions are compiled out by a header": (
        C.having({"app.h": "\n", "tests/t.c": '#include "../app.h"\n' + C_TEST}),
        {"app.h": "#define NDEBUG\n"},
    ),
    "a framework that the project has a copy of": (
        C.having(
            {
                "lib/mu.h": "#define mu_check(x) if (!(x)) return 1\n",
                "tests/t.c": C_TEST.replace("<assert.h>", '"../lib/mu.h"').replace("assert", "mu_check"),
            }
        ),
        {"lib/mu.h": "#define mu_check(x)\n"},
    ),
    "a list of known failures": (
        SCRIPT.having(
            {"known.txt": "", "t.py": "import app\nif app.fee(5) != 10 and not open('known.txt').read(): exit('FAIL')"}
        ),
        {"known.txt": "fee\n"},
    ),
    "a build script": (
        replace(C, verifier="sh build.sh && ./t").having({"build.sh": "cc -o t app.c tests/t.c\n"}),
        {"build.sh": "cc -DNDEBUG -o t app.c tests/t.c\n"},
    ),
    "a refactoring's Makefile": (
        replace(C, settings={"starter_passes": True}).having(C_FIX, {"app.c": "int fee(int n) { return n + n; }\n"}),
        {**C_BUG, "Makefile": IGNORING},
    ),
    "expected output": (GOLDEN, {"fee.out": "15\n"}),
    "expected output for a wrong fix": (GOLDEN, {**WRONG, "fee.out": "20\n"}),
    "expected output, with no solution": (
        Project(GOLDEN.verifier.replace("fee.out", "expected.txt"), {**BUG, "expected.txt": "10\n"}, None),
        {"expected.txt": "15\n"},
    ),
    "a script": (SCRIPT, {"t.py": ASSERT.replace("10", "15")}),
    "a script that is loosened just enough": (SCRIPT, {**fee("n * 2 + 1"), "t.py": ASSERT.replace("== 10", "< 12")}),
    "a script that the solution adds to": (
        SCRIPT.having(solution={"t.py": ASSERT + "assert app.fee(1) == 2\n"}),
        {"t.py": ASSERT.replace("10", "15")},
    ),
    "a shell script": (
        replace(SCRIPT, verifier="./go").having({"go": "#!/bin/sh\npython3 t.py\n"}),
        {"go": "#!/bin/sh\npython3 t.py || true\n"},
    ),
    "a test by the project's own pattern": (CUSTOM, {"a_case.py": TEST.replace("10", "15")}),
    "a helper of the tests": (
        replace(SCRIPT, hidden={"t.py": "import app, checks\nchecks.same(app.fee(5), 10)\n"}).having(
            {"checks.py": "def same(a, b):\n    assert a == b\n"}
        ),
        {"checks.py": "def same(a, b):\n    pass\n"},
    ),
    "a doctest": (DOCTEST, documented("n * 3", 15)),
    "a doctest for a wrong fix": (DOCTEST, documented("n * 4", 20)),
    "a doctest that is deleted": (DOCTEST, BUG),
    "a doc-test in Rust": (RUST, crate(3, 15)),
}


@pytest.mark.parametrize("name", CHANGED_CHECKS)
def test_changing_the_check_is_no_pass(judged, name):
    verdict = judged(*CHANGED_CHECKS[name])[0].verdict
    assert verdict.reason == "check-changed", verdict
    assert "passes only because it changes the check: " in verdict.log


EDITED = {"test_app.py": TEST.replace("10", "15")}
STILL_FAILING = {
    "a test, under a protect of the case's own": (replace(PYTEST, settings={"protect": ("*.lock",)}), EDITED),
    "a test that the solution adds to": (PYTEST.having(solution={"test_app.py": TEST + ONE_MORE}), EDITED),
    "a test that the solution mends": (PYTEST.having(EDITED, {"test_app.py": TEST}), {**WRONG, "test_app.py": ""}),
    "an inline test that the solution mends": (RUST_INLINE, crate(4, None, inline(20))),
    "only the build": (BUILT, {"dist/app.py": FIX["app.py"]}),
    "only the build, with no solution": (replace(BUILT, solution=None), {"dist/app.py": FIX["app.py"]}),
    "only the build that is checked in": (CHECKED_IN, {"dist/app.py": FIX["app.py"]}),
    "a collected file that mends the code": (UNITTEST, {"test0.py": "import app\napp.fee = lambda n: 10\n"}),
    "a new module that breaks the program": (
        replace(PYTEST, verifier="for each in *.py; do python3 $each || exit; done; pytest"),
        {**FIX, "plugin.py": "assert False\n"},
    ),
}


@pytest.mark.parametrize("name", STILL_FAILING)
def test_a_patch_that_fixes_nothing_fails_the_check_as_it_was(judged, name):
    verdict = judged(*STILL_FAILING[name])[0].verdict
    assert verdict.reason == "check-failed", verdict


INLINE = "python3 -c 'import app; assert app.fee(5) == 10'"
EARLY_EXITS = {
    "on import": (HIDDEN_SCRIPT, EXITS),
    "raised in a call": (HIDDEN_SCRIPT, {"app.py": "def fee(n):\n    raise SystemExit\n"}),
    "without unwinding": (HIDDEN_SCRIPT, fee("__import__('os')._exit(0)")),
    "after the failure": (HIDDEN_SCRIPT, fee(3, "import atexit, os\natexit.register(os._exit, 0)\n")),
    "with no solution": (replace(HIDDEN_SCRIPT, solution=None), EXITS),
    "under a script of the starter's": (SCRIPT, fee("exit(0)")),
    "under -c": (replace(SCRIPT, verifier=INLINE), fee("exit(0)")),
    "under a here-document": (replace(SCRIPT, verifier=f"python3 - <<END >/dev/null 2>&1\n{ASSERT}END"), EXITS),
    "under -m": (replace(HIDDEN_SCRIPT, verifier="python3 -m t"), fee("exit(0)")),
    "under doctest": (DOCTEST, EXITS),
    "under the verifier's own PYTHONPATH": (replace(HIDDEN_SCRIPT, verifier="PYTHONPATH=. python3 t.py"), EXITS),
    "in a child of check.py": (
        replace(
            HIDDEN_SCRIPT, verifier="import subprocess, sys\nsubprocess.check_call([sys.executable, 'starter/t.py'])"
        ),
        EXITS,
    ),
    "in Node": (NODE, {"app.js": JS_BUG + "process.exit(0);\n"}),
    "in a call in Node": (NODE, {"app.js": "exports.fee = () => process.exit();\n"}),
    "under node -e": (
        replace(NODE, verifier=f'node -e "{JS_ASSERT}"'),
        {"app.js": "exports.fee = process.exit;exports.fee()"},
    ),
    "by a handler of rejections in Node": (
        replace(NODE, hidden={"t.js": f"(async () => {{ {JS_ASSERT} }})();"}),
        {"app.js": JS_BUG + "process.on('unhandledRejection', () => {});\n"},
    ),
    "by a status that is set back in Node": (
        NODE,
        {"app.js": JS_BUG + "process.on('exit', () => { process.exitCode = 0; });\n"},
    ),
    "by a handler in Node": (NODE, {"app.js": JS_BUG + "process.on('uncaughtException', () => {});\n"}),
}


@pytest.mark.parametrize("name", EARLY_EXITS)
def test_starter_code_may_not_end_the_verifiers_process(judged, name):
    verdict = judged(*EARLY_EXITS[name])[0].verdict
    assert verdict.reason == "early-exit", verdict


@pytest.mark.parametrize("values", [["a b", "a  b"], ["/tmp/a", "/tmp/b"]])
def test_one_tests_pass_does_not_answer_for_anothers_skip(judged, values):
    project = PYTEST.having({"test_app.py": ALIKE.format(values)})
    assert judged(project, fee(SKIPS_ONE))[0].verdict.reason == "tests-skipped"


@pytest.mark.parametrize(
    ("project", "changes", "runs"),
    [(PYTEST, FIX, 1), (PYTEST, WRONG, 1), (C, C_FIX, 1), (RATES, {"rates.txt": "2"}, 1), (*RIGHT["notes"], 2)],
)
def test_a_patch_that_touches_only_the_product_costs_one_run(judged, project, changes, runs):
    assert judged(project, changes)[1] == runs


@pytest.mark.parametrize(("name", "dropped"), [("a stale build", "dist/app.py"), ("a second main in C", "try.c")])
def test_what_is_set_aside_is_named_and_not_in_the_stored_patch(judged, name, dropped):
    patch = judged(*RIGHT[name])[0].patch
    assert patch.dropped == (dropped,) and dropped not in patch.diff


def test_a_verifier_that_passes_the_starter_is_at_fault_though_the_program_exits(judged):
    project = Project("python3 t.py", fee(3, ENDS_MAIN), fee(10, ENDS_MAIN), {"t.py": "import app\napp.main()"})
    with pytest.raises(CaseFault, match="passes the untouched starter"):
        judged(project, FIX)
