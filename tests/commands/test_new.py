import datetime
import json

from tests.support.repository import OLD_TEST, Repo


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
