import datetime
import json

import pytest

from tests.support.repository import NEW_TEST, OLD_TEST, Repo, github_token


def test_a_skeleton_loads_but_is_neither_sound_nor_sent(space):
    made = json.loads(space.scar("new", "drift", "--json").stdout)
    case = space.load(made["case"])
    assert made["path"] == f"scars/{case.date:%Y-%m}_drift"
    assert abs((case.date - datetime.date.today()).days) <= 1
    assert "[placeholder]" in space.scar("check", "--static", status=1).stdout
    refusal = space.scar("run", "-m", f"cmd:touch '{space.root}/asked'", "--allow-secrets", status=2)
    assert "prompt.md:1" in refusal.stderr
    assert not (space.root / "asked").exists()


def test_deleting_the_marked_lines_leaves_no_note_for_the_model(space):
    space.scar("new", "drift", "--task")
    for name in ("prompt.md", "verify.sh"):
        path = space.root / "tasks/drift" / name
        kept = [line for line in path.read_text().splitlines(True) if "TODO(scar)" not in line]
        path.write_text("".join(kept) + ("It drifts.\n" if name == "prompt.md" else ""))
    assert space.load("drift").prompt == "It drifts.\n"
    space.scar("run", "--dry-run")


def test_a_dated_name_gives_the_date_and_is_not_made_twice(space):
    space.scar("new", "2024-02_drift")
    assert space.load("2024-02_drift").date == datetime.date(2024, 2, 1)
    assert "is taken" in space.scar("new", "2024-02_drift", status=2).stderr


def test_flags_for_a_commit_need_one(space):
    assert "--from-commit" in space.scar("new", "drift", "--test", "make", status=2).stderr


def test_a_case_from_a_commit_is_checked_and_its_solution_passes_a_run(sandboxed, tmp_path):
    repo = Repo(tmp_path / "project")
    commit = repo.fixed()
    done = sandboxed.scar("new", "pages", "--from-commit", commit, "--repo", repo.root, "--test", "python3 -m pytest")
    assert "Sound: the starter fails" in done.stdout
    assert "Rewrite prompt.md" in done.stdout
    sandboxed.scar("run", "-m", "reference")
    assert [row["passed"] for row in sandboxed.rows()] == [True]


def test_with_no_sandbox_the_case_is_written_and_said_to_be_unchecked(space, tmp_path):
    repo = Repo(tmp_path / "project")
    repo.fixed()
    arguments = ("new", "pages", "--from-commit", "HEAD", "--repo", repo.root, "--sandbox", "docker")
    done = space.scar(*arguments, env={"DOCKER_HOST": f"unix://{tmp_path}/none"})
    assert "Not checked" in done.stdout
    assert "test_a_last_short_page_counts" in space.load("2026-03_pages").prompt


def test_a_fix_with_no_test_says_to_write_one(sandboxed, tmp_path):
    repo = Repo(tmp_path / "project")
    repo.fixed(after={"tests/test_pager.py": OLD_TEST})
    assert "came with no test" in sandboxed.scar("new", "pages", "--from-commit", "HEAD", "--repo", repo.root).stdout


def cut_unchecked(space, repo, *flags, **options):
    return space.scar("new", "pages", "--from-commit", "HEAD", "--repo", repo.root, "--no-check", *flags, **options)


@pytest.mark.parametrize("killed", [False, True])
def test_force_cuts_again_and_keeps_what_the_user_wrote(space, tmp_path, killed):
    repo = Repo(tmp_path / "project")
    repo.fixed({"fixtures/a.csv": "1," * 300_000, ".env": ""})
    cut_unchecked(space, repo)
    case = space.load("2026-03_pages")
    assert abs((case.added - datetime.date.today()).days) <= 1
    mine = {"prompt.md": "Eleven items need three pages.\n", "known-bad/x.patch": "x", "NOTES.md": "Mine.\n"}
    for name, text in {**mine, "case.toml": 'family = "sums"\nadded = 2026-04-01\n', "hidden/extra.py": ""}.items():
        space.write(case.path / name, text)
    space.write(case.path / "origin.md", f"{case.origin}\n- My own note.\n")
    if killed:  # Between the two renames.
        case.path.rename(case.path.with_name(".2026-03_pages.until-20260101~"))
    else:
        assert "is taken" in cut_unchecked(space, repo, status=2).stderr
    made = json.loads(cut_unchecked(space, repo, "--force", "--include", "fixtures", "--json").stdout)
    again = space.load("2026-03_pages")
    assert {name: (case.path / name).read_text() for name in mine} == mine
    assert (again.family, str(again.added), "fixtures/a.csv" in again.starter) == ("sums", "2026-04-01", True)
    assert (again.origin.count("My own note"), again.origin.count("Left out")) == (1, 1)
    assert (space.root / made["set_aside"] / "hidden/extra.py").exists()


@pytest.mark.parametrize(
    ("reply", "objection"),
    [
        ("Eleven items at five a page give 2 pages, and should give 3.", None),
        ("Fix the bug.", "no-symptom"),
        ("Pages are lost: write return (items + size - 1) // size", "prompt-gives-the-fix"),
        ("Pages are lost: assert pages(11, 5) == 3", "quotes a hidden test"),
    ],
)
def test_a_models_prompt_is_used_if_it_passes_the_checks_and_kept_either_way(space, tmp_path, reply, objection):
    repo = Repo(tmp_path / "project")
    repo.fixed()
    model = f"cmd:cat > '{tmp_path}/asked'; cat '{space.write('reply.txt', reply)}'"
    printed = cut_unchecked(space, repo, "--draft-with", model).stdout
    assert (objection or "wrote the prompt") in printed
    assert (space.load("2026-03_pages").prompt.strip() == reply) is (objection is None)
    assert [path.read_text().strip() for path in (space.root / "results/drafts").iterdir()] == [reply]
    asked = (tmp_path / "asked").read_text()
    assert ("pages(11, 5)" in asked, "size - 1" in asked, "rounding" in asked) == (True, False, False)


def test_no_secret_in_a_test_reaches_the_model_that_drafts(space, tmp_path):
    repo = Repo(tmp_path / "project")
    repo.fixed(after={"tests/test_pager.py": f"{NEW_TEST}KEY = '{github_token()}'\n"})
    cut_unchecked(space, repo, "--draft-with", f"cmd:tee '{tmp_path}/asked'")
    assert github_token() not in (tmp_path / "asked").read_text()
