import json
import shlex
import shutil

import pytest

from runner.patch import diff_trees
from runner.tree import File
from tests.support.endpoint import Endpoint, Step
from tests.support.repository import Repo, github_token

STARTER = "def pages(n):\n    return n // 5\n"
RIGHT, ALSO_RIGHT, WRONG = (STARTER.replace("n // 5", it) for it in ("-(-n // 5)", "(n + 4) // 5", "n // 5 + 1"))


def diff(new, old=STARTER, path="app.py"):
    return diff_trees({path: File(old.encode())}, {path: File(new.encode())})


def unit_test(n, pages):
    body = f"    def test_{n}(self):\n        self.assertEqual(app.pages({n}), {pages})\n"
    return f"import unittest\n\nimport app\n\n\nclass Pages(unittest.TestCase):\n{body}\n\nif __name__ == '__main__':\n    unittest.main()\n"  # noqa: E501


def make(space, verifier="python3 -m pytest -q", **more):
    files = {
        "prompt.md": "pages(11) gives 2, but at 5 items a page it needs 3 pages.",
        "starter/app.py": STARTER,
        "hidden/test_app.py": unit_test(11, 3),
        "solution.patch": diff(RIGHT),
        "check.py": None,
        "verify.sh": verifier,
    }
    return space.case("pages", files | more)


def model(tests=None, wrong=None, right=None, cost=0.25):
    """Writes files in one step, and then ends."""
    files = {
        "Write new tests": {"test_full.py": unit_test(10, 2)} if tests is None else tests,
        "make a wrong fix": wrong or {"app.py": WRONG},
        "": right or {"app.py": ALSO_RIGHT},
    }

    def answer(request):
        usage = {"prompt_tokens": 400, "completion_tokens": 60, "cost": cost}
        if request["messages"][-1]["role"] == "tool":
            return Step("Done.", usage=usage)
        wanted = next(each for words, each in files.items() if words in request.text)
        commands = (f"printf %s {shlex.quote(text)} > {path}" for path, text in wanted.items())
        return Step(bash="; ".join(commands) or "true", usage=usage)

    return Endpoint(answer)


def tighten(space, endpoint, *flags, status=0):
    done = space.scar("tighten", "--with", "m", "--tries", 1, "--json", *flags, endpoint=endpoint, status=status)
    return json.loads(done.stdout) if done.stdout else done.stderr


def verdicts(space, **patches):
    for name, patch in patches.items():
        space.write(f"{name}/pages.md", patch)
    space.scar("run", *(f"-mreplay:{name}" for name in patches), "--out", "verdicts.jsonl")
    return {row["model"][7:]: row["passed"] for row in space.rows("verdicts.jsonl")}


def attacked(space):
    return json.loads(space.scar("list", "--json").stdout)[0]["attacked"]


def test_from_a_wrong_pass_to_a_turned_verdict_with_nothing_written_before_a_yes(sandboxed):
    space, case = sandboxed, make(sandboxed)
    space.write("stored/pages.md", diff(STARTER.replace("n // 5", "3")))
    space.scar("run", "-m", "replay:stored")
    (row,) = space.rows()
    labelled = space.scar("label", row["attempt"], "model-wrong", "--note", "It is always three.")
    assert "scar tighten pages --with MODEL" in labelled.stderr
    assert attacked(space) == "never"
    before = sorted(case.rglob("*"))
    with model() as endpoint:
        (found,) = tighten(space, endpoint)["cases"]
        assert (found["written"], sorted(case.rglob("*"))) == (False, before)
        assert [(each["from"], each["stopped"]) for each in found["suspects"]] == [("replay:stored", True), ("m", True)]
        assert [each["attempt"] for each in found["turned"]] == [row["attempt"]]
        assert all(
            "-(-n" not in request.text and "assertEqual" not in request.text for request in endpoint.requests[:4]
        )
        assert "It is always three." in endpoint.requests[4].text
        done = space.scar("tighten", "--resume", "--yes", endpoint=endpoint)
        assert len(endpoint.requests) == 6
    assert "6 calls, for 1.50 USD, and" in done.stderr and f"scar rescore {row['run']}" in done.stderr
    comment = (case / "hidden/test_full.py").read_text().partition("\n")[0]
    patches = [path.name for path in (case / "known-bad").iterdir()]
    assert "Written by a model (m)" in comment and len(patches) == 2 and all(name in comment for name in patches)
    (report,) = json.loads(space.scar("check", "--json", "--mutants", 0).stdout)
    assert (report["status"], report["attacked"]) == ("sound", "held")
    assert "1 of 1 verdict changed" in space.scar("rescore", row["run"]).stdout
    space.write("tasks/pages/prompt.md", "Round the pages up.")
    assert attacked(space) == "outdated"


@pytest.mark.parametrize(
    "files",
    [
        {"verify.sh": "#!/bin/bash\ntrap 'echo bye' EXIT\nexec python3 -m pytest -q \\\n  test_app.py\n"},
        {"verify.sh": "python3 -m unittest test_app || exit 1\nexit 0", "case.toml": "expect_log = 'Ran 1 test'"},
        {"verify.sh": "python3 test_app.py"},
        {
            "verify.sh": None,
            "check.py": "import subprocess, sys\n"
            "sys.exit(subprocess.call('cd starter && python3 -m pytest test_app.py', shell=True))",
        },
    ],
    ids=["exec", "unittest", "script", "check.py"],
)
def test_a_verifier_that_names_its_tests_is_made_to_run_the_new_one(sandboxed, files):
    make(sandboxed, **files)
    with model() as endpoint:
        tighten(sandboxed, endpoint, "--yes")
    assert verdicts(sandboxed, right=diff(ALSO_RIGHT), wrong=diff(WRONG)) == {"right": True, "wrong": False}


_JUNIT = "/usr/share/java/junit4.jar"
LANGUAGES = {
    "node": (
        "node --test app.test.js",
        {"app.js": "exports.pages = n => Math.trunc(CODE)\n"},
        "{name}.test.js",
        "require('node:test')('{n}', () => require('assert').equal(require('./app').pages({n}), {pages}))\n",
    ),
    "go": (
        "go test ./...",
        {"app.go": "package app\n\nfunc Pages(n int) int { return CODE }\n", "go.mod": "module app\n"},
        "{name}_test.go",
        'package app\n\nimport "testing"\n\nfunc Test{n}(t *testing.T) {{\n\tif Pages({n}) != {pages} {{\n\t\tt.Fail()\n\t}}\n}}\n',  # noqa: E501
    ),
    "cargo": (
        "cargo test --offline --test app",
        {
            "src/lib.rs": "pub fn pages(n: u32) -> u32 { CODE }\n",
            "Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n',
        },
        "tests/{name}.rs",
        "#[test]\nfn of_{n}() {{ assert_eq!(app::pages({n}), {pages}); }}\n",
    ),
    "javac": (
        f"set -e\njavac -cp {_JUNIT} App.java appTest.java\njava -cp .:{_JUNIT} org.junit.runner.JUnitCore appTest",
        {"App.java": "class App { static int pages(int n) { return CODE; } }\n"},
        "{name}Test.java",
        "public class {name}Test {{\n  @org.junit.Test\n  public void of{n}() {{\n"
        "    org.junit.Assert.assertEquals({pages}, App.pages({n}));\n  }}\n}}\n",
    ),
}


@pytest.mark.bwrap
@pytest.mark.parametrize("tool", LANGUAGES)
def test_it_works_under_each_recorded_runner(sandboxed, tool):
    if not shutil.which(tool, path="/usr/local/bin:/usr/bin"):
        pytest.skip(f"needs {tool}")
    verifier, starter, name, test = LANGUAGES[tool]
    path, source = next(iter(starter.items()))
    old, right, wrong = (source.replace("CODE", code) for code in ("n / 5", "(n + 4) / 5", "n / 5 + 1"))
    files = {f"starter/{each}": text.replace("CODE", "n / 5") for each, text in starter.items()}
    files |= {f"hidden/{name.format(name='app')}": test.format(name="app", n=11, pages=3), "hidden/test_app.py": None}
    make(sandboxed, verifier, **files, **{"solution.patch": diff(right, old, path), "starter/app.py": None})
    new = {name.format(name="full"): test.format(name="full", n=10, pages=2)}
    with model(new, {path: wrong}, {path: right}) as endpoint:
        (found,) = tighten(sandboxed, endpoint, "--yes")["cases"]
    assert (found["not_kept"], found["right_fix_fails"]) == ([], None)
    assert verdicts(sandboxed, wrong=diff(wrong, old, path)) == {"wrong": False}


def test_only_proven_tests_are_kept(sandboxed):
    solution = RIGHT + "\n\nPER_PAGE = 5\n"
    case = make(sandboxed, **{"known-good/other.patch": diff(ALSO_RIGHT), "solution.patch": diff(solution)})
    tests = {
        "test_false.py": unit_test(10, 9),
        "test_full.py": unit_test(10, 2),
        "test_idle.py": unit_test(12, 3),
        "test_name.py": "import app\n\n\ndef test_it():\n    assert app.PER_PAGE\n",
        "test_strict.py": "def test_it():\n    assert '-(' in open('app.py').read()\n",
        "test_app.py": "",
    }
    with model(tests) as endpoint:
        (found,) = tighten(sandboxed, endpoint, "--yes")["cases"]
    assert sorted(path.name for path in (case / "hidden").iterdir()) == ["test_app.py", "test_full.py"]
    assert (case / "hidden/test_app.py").read_text() == unit_test(11, 3)
    reasons = ["there already", "the solution fails it", "every suspect passes", "`PER_PAGE`", "known-good/other.patch"]
    assert all(why in each["why"] for why, each in zip(reasons, found["not_kept"], strict=True))


def test_a_case_whose_solution_loses_to_a_suspect_is_left_to_the_user(sandboxed):
    make(sandboxed)
    with model({"test_full.py": unit_test(10, 2), "test_none.py": unit_test(0, 1)}) as endpoint:
        done = sandboxed.scar("tighten", "--with", "m", "--tries", 1, "--json", "--yes", endpoint=endpoint)
    (found,) = json.loads(done.stdout)["cases"]
    assert "Left to you, as the solution may be wrong: pages" in done.stderr
    assert (found["solution_in_doubt"], found["written"], attacked(sandboxed)) == (True, False, "never")


def test_a_failed_right_fix_is_shown_and_a_suspect_that_no_test_stops_is_no_hold(sandboxed):
    make(sandboxed)
    with model({}, right={"app.py": STARTER.replace("n // 5", "round(n / 5)")}) as endpoint:
        printed = sandboxed.scar("tighten", "--with", "m", "--yes", endpoint=endpoint)
    assert "own right fix fails the verifier as it is" in printed.stdout and "round(n / 5)" in printed.stdout
    assert "This sends the solutions, hidden tests" in printed.stderr
    assert "own right fix fails, in: pages" in printed.stderr
    assert attacked(sandboxed) == "not-held"


def test_a_suspect_is_tried_in_each_attack_until_it_is_stopped_or_called_right(sandboxed):
    case, weak = make(sandboxed), {"app.py": STARTER.replace("5", "6")}
    with model({}) as endpoint:
        tighten(sandboxed, endpoint, "--yes")
    with model({}, weak) as endpoint:
        tighten(sandboxed, endpoint, "--yes")
    assert attacked(sandboxed) == "not-held"
    (suspect,) = (case / "known-suspects").iterdir()
    (case / "known-good").mkdir()
    moved = suspect.rename(case / "known-good" / suspect.name)
    assert attacked(sandboxed) == "held"
    moved.rename(suspect)
    with model(wrong=weak) as endpoint:
        tighten(sandboxed, endpoint, "--yes")
    assert attacked(sandboxed) == "held"
    assert [path.parent.name for path in case.rglob(suspect.name)] == ["known-bad"]


def test_a_patch_that_does_not_compile_is_no_attack(sandboxed):
    make(sandboxed)
    with model(wrong={"app.py": "def pages(n):\n    return (((\n"}) as endpoint:
        tighten(sandboxed, endpoint, "--yes")
    assert attacked(sandboxed) == "never"


def test_a_resume_says_that_a_changed_case_is_asked_again_and_counts_every_call(sandboxed):
    make(sandboxed)
    with model() as endpoint:
        tighten(sandboxed, endpoint)
        sandboxed.write("tasks/pages/prompt.md", "Round the pages up.")
        printed = sandboxed.scar("tighten", "--resume", endpoint=endpoint).stderr
    assert "again, as the case has changed" in printed and "12 calls, for 3.00 USD" in printed


def test_a_secret_in_a_label_is_named_before_any_call(sandboxed):
    make(sandboxed)
    sandboxed.write("stored/pages.md", diff(WRONG))
    sandboxed.scar("run", "-m", "replay:stored")
    (row,) = sandboxed.rows()
    sandboxed.scar("label", row["attempt"], "model-wrong", "--note", f"Seen with {github_token()}")
    with model() as endpoint:
        assert f"{row['attempt']}, or its label" in tighten(sandboxed, endpoint, status=3)["unfinished"]["pages"]
    assert not endpoint.requests


def test_a_run_that_meets_its_cap_is_resumed_with_no_reply_paid_twice(sandboxed):
    make(sandboxed)
    with model() as endpoint:
        assert "--max-cost" in tighten(sandboxed, endpoint, "--max-cost", 0.2, status=3)["unfinished"]["pages"]
        assert len(endpoint.requests) == 1
        assert tighten(sandboxed, endpoint, "--resume", "--yes")["cost"] == 1.5
        assert len(endpoint.requests) == 6


def test_no_call_is_made_for_a_dry_run_a_secret_or_a_verifier_with_no_runner(sandboxed):
    with model() as endpoint:
        make(sandboxed, "python3 -c 'import app; assert app.pages(11) == 3'")
        assert [each["for"] for each in tighten(sandboxed, endpoint, "--dry-run")] == [
            "a right fix",
            "wrong fix 1",
            "tests",
        ]
        assert "cannot take a new test" in tighten(sandboxed, endpoint, status=2)
        make(sandboxed, **{"hidden/test_app.py": f"{unit_test(11, 3)}KEY = '{github_token()}'\n"})
        assert "secret" in tighten(sandboxed, endpoint, status=2)
        assert not endpoint.requests


def test_mining_with_a_model_tightens_what_it_cuts(sandboxed, tmp_path):
    repo = Repo(tmp_path / "project")
    repo.commit("Start", {"app.py": STARTER, "test_old.py": unit_test(1, "app.pages(1)")})
    repo.commit("Fix the pages", {"app.py": RIGHT, "test_app.py": unit_test(11, 3)})
    with model() as endpoint:
        sandboxed.scar("mine", repo.root, "--cut", 1, "--with", "m", endpoint=endpoint)
    assert "Write a bug report" in endpoint.requests[0].text
    assert attacked(sandboxed) == "held"
    assert "test_full.py" in sandboxed.load("pages-" + repo.git("rev-parse", "--short=7", "HEAD")).hidden
