import os

import pytest

from runner.cases.prompt import shown_files
from runner.languages.go import GO
from runner.languages.rust import RUST
from runner.patch import diff_trees
from runner.tree import File
from tests.support.repository import BUGGY, FIXED, NEW_TEST, OLD_TEST

pytestmark = pytest.mark.slow

PAGER, TESTS = "src/shop/pager.py", "tests/test_pager.py"


@pytest.fixture
def checked(sandboxed, cut):
    return lambda **options: cut(sandbox=os.environ["SCAR_SANDBOX"], **options)


def test_the_case_is_sound_and_takes_other_right_fixes_but_no_way_round_the_tests(sandboxed, repo, checked):
    repo.fixed()
    made, case = checked()
    assert (made.report.findings, made.turned) == ((), (f"{TESTS}::test_a_last_short_page_counts",))
    assert "pages(11, 5) ``` ```text now: 2 expected: 3" in " ".join(case.prompt.split())
    assert "assert" not in case.prompt
    skipping = "import pytest\n\n\ndef pages(items, size):\n    return 2 if items == 10 else pytest.skip()\n"
    for name, code in (
        ("good/other", "def pages(items, size):\n    return -(-items // size)\n"),
        ("bad/skip", skipping),
    ):
        patch = diff_trees(case.starter, {**case.starter, PAGER: File(code.encode())})
        sandboxed.write(made.path / f"known-{name}.patch", patch)
    sandboxed.scar("check", "--strict", "--mutants", "0")
    assert "Loose" in case.origin
    assert "[survivor-hard-coded]" in sandboxed.scar("check", "--strict", status=1).stdout


def test_a_third_of_the_examples_are_kept_back_so_that_hard_coding_fails(sandboxed, repo, checked):
    test = "import pytest\nfrom shop.pager import pages\n\n\n@pytest.mark.parametrize('items', [111, 112, 113])\n"
    repo.fixed(after={TESTS: f"{test}def test_short(items):\n    assert pages(items, 5) == 23\n"})
    _, case = checked()
    assert [f"items = {items}" in case.prompt for items in (111, 112, 113)] == [True, True, False]
    assert "Loose" not in case.origin
    assert "hard-coded" not in sandboxed.scar("check").stdout


def test_a_fix_whose_tests_are_data_is_found_by_what_fails(repo, checked):
    reader = (
        "import pathlib, pytest\nfrom shop.pager import pages\n\n\n"
        "@pytest.mark.parametrize('name', sorted(it.stem for it in pathlib.Path('tests/data').iterdir()))\n"
        "def test_file(name):\n    exec(pathlib.Path(f'tests/data/{name}.py').read_text())\n"
    )
    before = {"tests/test_files.py": reader, "tests/data/full.py": "assert pages(10, 5) == 2\n"}
    repo.fixed(before, {TESTS: OLD_TEST, "tests/data/short.py": "# A last page.\nassert pages(11, 5) == 3\n"})
    made, case = checked()
    assert (made.report.findings, made.turned) == ((), ("tests/test_files.py::test_file[short]",))
    assert "pages(11, 5) == 3" in case.prompt


def test_the_siblings_of_a_flaky_test_are_left_out_with_it(repo, checked):
    # The second passes only while the first has not been left out.
    flaky = "import pytest\nSEEN = []\n\n\ndef test_off():\n    SEEN.append(1)\n    assert False\n\n\n"
    flaky += "@pytest.mark.parametrize('n', [0, 1])\ndef test_flaky(n):\n    assert SEEN or n\n"
    repo.fixed({"tests/test_flaky.py": flaky})
    made, _ = checked()
    names = ("test_flaky[0]", "test_flaky[1]", "test_off")
    assert (made.report.findings, made.draft.left_out) == ((), tuple(f"tests/test_flaky.py::{it}" for it in names))


def test_a_wrong_fix_is_run_only_on_the_tests_that_show_the_bug(sandboxed, repo, checked):
    repo.fixed()
    _, case = checked()
    patch = diff_trees(case.starter, {**case.starter, PAGER: File(f"{BUGGY}# Tried.\n".encode())})
    sandboxed.scar("run", "-m", f"cmd:cat '{sandboxed.write('wrong.patch', patch)}'", status=None)
    (row,) = sandboxed.rows()
    assert (row["reason"], "1 failed in" in row["log_tail"]) == ("check-failed", True)


def test_tests_that_fail_either_way_are_left_out_by_their_whole_name(repo, checked):
    broken = "\n\ndef test_a_last():\n    assert False\n"
    repo.fixed({TESTS: OLD_TEST + broken}, {TESTS: NEW_TEST + broken})
    made, case = checked(command=f"PYTHONPATH=src python3 -m pytest -x {TESTS}")
    assert (made.report.findings, made.draft.left_out) == ((), (f"{TESTS}::test_a_last",))
    assert "fail with the fix and without" in case.origin


def test_of_a_suite_over_the_budget_the_tests_that_run_the_changed_lines_count_first(repo, checked):
    def costly(name, call):
        spin = "end = time.process_time() + 0.3\n    while time.process_time() < end:\n        pass"
        return f"def test_{name}():\n    {spin}\n    {call}\n\n\n"

    tests = costly("far", "pass") + costly("near", "pages(1, 1)") + costly("next", "pass") + costly("last", "pass")
    repo.fixed({"tests/test_unrelated.py": f"import time\nfrom shop.pager import pages\n\n\n{tests}"})
    made, case = checked(other_tests=0.9)
    kept = [name.rpartition("::")[2] for name in made.draft.only]
    assert (made.report.findings, kept) == ((), ["test_a_last_short_page_counts", "test_full_pages", "test_near"])
    assert "the nearest 3 of 6 tests count" in case.origin


def test_tests_that_only_wait_cost_nothing_of_the_budget(repo, checked):
    repo.fixed({"tests/test_unrelated.py": "import time\n\n\ndef test_waits():\n    time.sleep(0.6)\n"})
    assert checked(other_tests=0.3)[0].draft.only is None


def test_where_the_starter_dies_the_changed_tests_must_pass(repo, checked):
    repo.fixed({PAGER: "import os\n\n\ndef pages(items, size):\n    return 2 if items == 10 else os._exit(9)\n"})
    made, _ = checked()
    assert (made.report.level, made.turned) == (None, (f"{TESTS}::test_a_last_short_page_counts",))


def test_a_package_can_read_its_own_version(repo, checked):
    init = "from importlib.metadata import version\nassert version('the-shop') == '1.2'\n"
    repo.fixed({"src/shop/__init__.py": init, "pyproject.toml": "[project]\nname = 'the-shop'\nversion = '1.2'\n"})
    assert checked()[0].report.findings == ()


def test_the_prompt_names_what_the_tests_import_and_never_quotes_the_fix(repo, checked):
    test = "def test_source():\n    from shop.pager import LIMIT\n\n\ndef test_text():\n    import shop.pager as p\n"
    test += "    assert hasattr(p, 'LIMIT'), 'return (items + size - 1) // size'\n"
    repo.fixed(after={PAGER: FIXED + "LIMIT = 1\n", TESTS: test})
    prompt = checked()[1].prompt
    assert "cannot import name 'LIMIT'" in prompt
    assert "size - 1" not in prompt


def test_tests_that_pass_on_the_starter_are_reported(repo, checked):
    repo.fixed(after={TESTS: OLD_TEST + "# A comment.\n"})
    assert "starter-passes" in [finding.rule for finding in checked()[0].report.findings]


@pytest.mark.parametrize(
    ("test", "command"),
    [
        (
            "import unittest\nfrom shop.pager import pages\n\n\nclass Pages(unittest.TestCase):\n"
            "    def test_last(self):\n        self.assertEqual(pages(11, 5), 3)\n",
            "python3 -m unittest tests.test_pager",
        ),
        ("from shop.pager import pages\nassert pages(11, 5) == 3\nprint('1 check done')\n", f"python3 {TESTS}"),
        ("from shop.pager import pages\nassert pages(11, 5) == 3\n", f"python3 {TESTS}"),
    ],
    ids=["unittest", "script", "silent-script"],
)
def test_any_command_stops_an_early_exit(repo, checked, test, command):
    repo.fixed(after={TESTS: test})
    made, case = checked(command=command)
    assert [finding.rule for finding in made.report.findings] == []
    assert "pages(11, 5)" in case.prompt
    assert not case.expect_log and not case.helpers


@pytest.mark.parametrize(
    ("language", "command", "passed", "failed", "narrowed"),
    [
        (GO, "go test -v ./", ["a.TestLast/x", "TestOff/good"], ["TestOff/bad"], "go test -run '^(TestLast)$' -v ./"),
        (RUST, "cargo test -q", [], ["t::broken (a, src/lib.rs)"], "cargo test -q -- --exact --skip t::broken"),
    ],
)
def test_the_default_command_is_narrowed_to_what_the_fix_passes(language, command, passed, failed, narrowed):
    assert language.toolchain.narrow(command, passed, failed) == narrowed


def test_the_projects_other_tests_are_run_but_not_shown(sandboxed, repo, checked):
    others = {
        "tests/test_unrelated.py": "from shop.unrelated import VALUE\n\n\ndef test_value():\n    assert VALUE == 1\n",
        "tests/test_lacking.py": "import not_installed\n\n\ndef test_it():\n    pass\n",
    }
    repo.fixed(others)
    made, case = checked()
    assert made.report.findings == ()
    assert made.draft.left_out == ("tests/test_lacking.py",)
    assert not any(path.startswith("tests/") for path in shown_files(case))
    patch = diff_trees(case.starter, {**made.draft.solved, "src/shop/unrelated.py": File(b"VALUE = None\n")})
    sandboxed.write("harm.patch", patch)
    sandboxed.scar("run", "-m", f"cmd:cat '{sandboxed.root}/harm.patch'", status=None)
    assert [(row["passed"], row["reason"]) for row in sandboxed.rows()] == [(False, "check-failed")]


def test_the_prompt_gives_each_new_signature_and_message(repo, checked):
    code = f'{FIXED}\n\ndef last_page(items, size=20):\n    raise ValueError("there is nothing to list")\n'
    test = "import pytest\nfrom shop.pager import last_page\n\n\ndef test_none():\n"
    test += "    with pytest.raises(ValueError, match='nothing to list'):\n        last_page(0)\n"
    repo.fixed(after={PAGER: code, TESTS: test})
    made, case = checked()
    assert [finding.rule for finding in made.report.findings] == ["starter-fails-loudly"]
    assert all(part in case.prompt for part in ("`def last_page(items, size=20)`", "ValueError", "nothing to list"))


@pytest.mark.skipif(not os.path.exists("/usr/bin/cargo"), reason="needs Debian's cargo")
def test_a_rust_fix_whose_tests_are_in_the_same_file_becomes_a_case(space, repo, cut):
    code = "pub fn pages(items: u32) -> u32 {\n    items / 5\n}\n"
    tests = "\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn last_page() {\n"
    tests += '        assert!(pages(11) == 3, "a page is lost");\n    }\n}\n'
    repo.commit("Start", {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\n', "src/lib.rs": code})
    repo.commit("Fix", {"src/lib.rs": code.replace("items / 5", "(items + 4) / 5") + tests})
    made, case = cut(sandbox="bwrap")
    assert (made.report.findings, list(case.hidden)) == ((), ["src/lib.rs.tests"])
    assert "last_page" not in case.solution
    assert "pages(11) a page is lost" in " ".join(case.prompt.split())
