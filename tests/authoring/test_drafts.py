import pytest

from runner.cases.prompt import messages_for, shown_files
from runner.errors import InputError
from runner.patch import read_patch
from tests.support.repository import BUGGY, FIXED, NEW_TEST, OLD_TEST, PROJECT, THE_FIX, Link, github_token, noise

PAGER = "src/shop/pager.py"
THE_REST = {path: PROJECT[path] for path in ("src/shop/unrelated.py", "tests/test_unrelated.py", "CHANGES.md")}


def solved(case):
    return {path: file.data.decode() for path, file in read_patch(case.solution, case.starter).tree.items()}


def rules(made):
    """Of the findings. A draft whose tests were never run has only their names, and so no symptom."""
    return [finding.rule for finding in made.report.findings]


def with_head(head):
    return {PAGER: head + BUGGY}, {PAGER: head + FIXED}


def test_a_commit_is_taken_apart_into_starter_solution_and_hidden_tests(repo, cut):
    commit = repo.fixed()
    made, case = cut()
    assert set(case.starter) == set(PROJECT)
    assert case.starter["tests/test_pager.py"].data.decode() == OLD_TEST
    assert {path: file.data.decode() for path, file in case.hidden.items()} == {"tests/test_pager.py": NEW_TEST}
    assert solved(case)[PAGER] == FIXED
    assert (case.name, case.source, str(case.date)) == ("2026-03_pages", commit, "2026-03-04")
    assert "rounding up" in case.origin
    assert not any(word in messages_for(case)[0]["content"] for word in ("rounding", "Round up"))
    assert not case.expect_log and not case.helpers
    assert (case.build_context, rules(made)) == (None, ["no-symptom"])


def test_the_starter_is_the_project_as_its_developers_had_it(repo, cut):
    kept = ("README.md", "AGENTS.md", "CLAUDE.md", ".claude/skills/a/SKILL.md", "pyproject.toml", "docs/a.rst")
    left_out = {"docs/film.mp4": b"\0" * 600_000, "node_modules/a/index.js": "", ".env": "A=1\n"}
    repo.fixed({**dict.fromkeys(kept, ""), **left_out})
    made, case = cut()
    assert set(case.starter) == {*PROJECT, *kept}
    assert all(path in " ".join(made.draft.notes) for path in left_out)


def test_line_ends_encodings_and_odd_names_survive(repo, cut):
    path, old = "src/shop/pa ge[r]é.py", b"# \xe9\r\nVALUE = 1"
    repo.fixed({path: old, "src/shop/data.txt": "x" * 60_000}, {path: old + b"1\r\n"})
    made, case = cut()
    assert read_patch(case.solution, case.starter).tree[path].data == old + b"1\r\n"
    assert (path in shown_files(case), rules(made)) == (True, ["no-symptom"])


def test_include_adds_files_and_says_when_it_matches_none(repo, cut):
    repo.fixed({"fixtures/a.csv": "1," * 300_000})
    with pytest.raises(InputError, match="matches no file"):
        cut(include=("fixture/",))
    assert "fixtures/a.csv" in cut(include=("fixtures",))[1].starter


def test_the_model_is_shown_the_fixed_file_and_some_neighbours(repo, cut):
    before, after = with_head("from . import huge, unrelated\n")
    repo.fixed({**before, "src/shop/huge.py": "x = 1\n" * 20_000}, after)
    assert set(shown_files(cut()[1])) == {PAGER, "src/shop/unrelated.py", "src/shop/__init__.py"}


def test_a_merge_is_cut_against_its_first_parent(repo, cut):
    repo.commit("Start", PROJECT)
    repo.git("switch", "--create", "topic")
    repo.commit("Test the last page", {"tests/test_pager.py": NEW_TEST})
    repo.commit("Round up", {PAGER: FIXED})
    repo.git("switch", "main")
    repo.commit("Meanwhile", {"src/shop/__init__.py": "NAME = 1\n"})
    repo.git("merge", "topic", "--message", "Merge pull request #7 from a/topic\n\nCount the last page")
    _, case = cut()
    assert solved(case) == {
        PAGER: FIXED,
        "src/shop/__init__.py": "NAME = 1\n",
        "tests/test_pager.py": OLD_TEST,
        **THE_REST,
    }
    assert case.origin.startswith("# Count the last page")
    assert "Round up" in case.origin


def test_a_revert_starts_from_the_bad_change_and_names_it(repo, cut):
    repo.commit("Start", {**PROJECT, **THE_FIX})
    repo.commit("Simplify the pager", {PAGER: BUGGY, "tests/test_pager.py": OLD_TEST})
    repo.git("revert", "--no-edit", "HEAD")
    _, case = cut()
    assert solved(case)[PAGER] == FIXED
    assert "What it reverted" in case.origin
    assert "evert" not in case.prompt


def test_renamed_source_is_in_the_solution_and_a_renamed_test_runs_only_as_it_is_now(repo, cut):
    test = NEW_TEST.replace("shop.pager", "shop.paging")
    repo.fixed(after={PAGER: None, "src/shop/paging.py": FIXED, "tests/test_pager.py": None, "tests/test_p.py": test})
    _, case = cut()
    assert solved(case) == {"src/shop/__init__.py": "", "src/shop/paging.py": FIXED, **THE_REST}
    assert list(case.hidden) == ["tests/test_p.py"]


def test_binary_files_submodules_and_links(repo, cut):
    links = {"src/shop/in.txt": Link("../../data/real.txt"), "src/shop/out.txt": Link("../../../outside")}
    repo.commit("Start", {**PROJECT, **links, "data/real.txt": "1", "src/shop/table.bin": b"\0old"})
    (repo.root / "vendored").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendored")
    repo.commit("Add a submodule")
    repo.commit("Fix", {**THE_FIX, "src/shop/table.bin": b"\0new"})
    made, case = cut()
    assert case.starter["src/shop/in.txt"].link
    assert "data/real.txt" in case.starter
    assert case.hidden["src/shop/table.bin"].data == b"\0new"
    assert "table.bin" not in case.solution
    assert all(word in " ".join(made.draft.notes) for word in ("out.txt", "vendored", "table.bin"))


@pytest.mark.parametrize(
    ("files", "said"),
    [({"tests/test_pager.py": NEW_TEST}, "only tests"), ({"CHANGES.md": "x"}, "docs"), ({}, "changes nothing")],
)
def test_a_commit_with_no_fix_makes_no_case(space, repo, cut, files, said):
    repo.commit("Start", PROJECT)
    with pytest.raises(InputError, match="is the first"):
        cut()
    repo.commit("Fix", files)
    with pytest.raises(InputError, match=said):
        cut()
    assert not (space.root / "scars").exists()


def test_a_fix_with_no_test_is_tried_on_the_tests_that_are_named_after_it(repo, cut):
    repo.fixed(after={"tests/test_pager.py": OLD_TEST})
    made, case = cut()
    assert (made.draft.command, case.hidden) == ("python3 -m pytest -q tests/test_pager.py", {})
    assert "tests/test_pager.py" in case.starter


def test_a_fix_with_no_test_at_all_makes_a_case_that_is_not_finished(repo, cut):
    repo.fixed({"tests/test_pager.py": None}, {"tests/test_pager.py": None})
    made, case = cut()
    assert solved(case)[PAGER] == FIXED
    assert rules(made) == ["placeholder", "no-symptom"]


def test_secrets_are_replaced_alike_everywhere_and_the_patch_still_applies(space, repo, cut):
    token, password = github_token(), noise(18)
    space.write("scar.toml", "[secrets]\ndeny = ['globex']\n")
    before, after = with_head(f"from . import globex\nKEYS = ['{token}', '{password}', '.env']\n")
    before |= {".env": f"DB_PASSWORD={password}\n", "src/shop/globex.py": ""}
    after |= {"deploy/signing.p12": b"\0"}
    repo.fixed(before, {**after, "tests/test_pager.py": f"{NEW_TEST}KEY = '{token}'\n"}, f"Fix Globex, with {token}")
    made, case = cut()
    written = "".join(f"{path} {path.read_text()}" for path in made.path.rglob("*") if path.is_file())
    assert not any(secret.lower() in written.lower() for secret in (token, password, "globex"))
    assert not {".env", "deploy/signing.p12"} & {*case.starter, *case.hidden}
    stand_in = case.hidden["tests/test_pager.py"].data.decode().split("'")[-2]
    assert stand_in in solved(case)[PAGER]
    assert rules(made) == ["no-symptom"]


def test_beside_the_files_to_fix_a_model_is_sent_under_60_kb(repo, cut):
    before, after = with_head("x = 1\n" * 30_000)
    others = {f"src/shop/other{number}.py": "y = 2\n" * 1500 for number in range(40)}
    data = {f"tests/data/a_rather_long_name_for_a_file_{number}.txt": "" for number in range(1500)}
    repo.fixed({**before, **others, **data}, after)
    case = cut()[1]
    sent = messages_for(case)[0]["content"]
    assert 30_000 < len(sent) - len(before[PAGER]) < 60_000
    assert "src/shop/other39.py" in sent and " in tests/" in sent
    assert not any(path.startswith("tests/") for path in shown_files(case))


def test_a_tests_own_sample_token_stays_in_hidden_and_nowhere_else(repo, cut):
    token = f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJzb21lb25lIiwiYWRtaW4iOnRydWV9.{noise(43)}"
    old, new = (f"{test}TOKEN = '{token}'\n" for test in (OLD_TEST, NEW_TEST))
    repo.fixed({"tests/test_pager.py": old}, {"tests/test_pager.py": new})
    case = cut()[1]
    assert token.encode() in case.hidden["tests/test_pager.py"].data
    assert token.encode() not in case.starter["tests/test_pager.py"].data


def test_files_have_the_line_ends_of_a_checkout(repo, cut):
    files = {f"src/shop/{name}": "a\nb\n" for name in ("dos.csv", "unix.csv", "raw.csv")}
    attributes = {
        ".gitattributes": "*.csv text eol=crlf\nraw.csv -text\n",
        "src/.gitattributes": "shop/unix.csv eol=lf",
    }
    repo.fixed({**files, **attributes})
    starter = cut()[1].starter
    assert [starter[path].data for path in files] == [b"a\r\nb\r\n", b"a\nb\n", b"a\nb\n"]


@pytest.mark.parametrize("setting", ["[tool.setuptools_scm]\nwrite_to", "[tool.hatch]\nbuild.hooks.vcs.version-file"])
def test_a_version_file_that_the_build_would_write_gets_a_stand_in(repo, cut, setting):
    repo.fixed({"pyproject.toml": f"{setting} = 'src/shop/_version.py'\n"})
    assert "src/shop/_version.py" in cut()[1].hidden
