import getpass
import json
import signal
import subprocess
import sys

import pytest

from tests.support.review import attempt, kept, record, saved
from tests.support.workspace import USUAL_CASE, Space, returning


@pytest.fixture(autouse=True)
def _no_git_settings(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


def git(space, *args):
    command = ["git", "-c", "user.email=test@example.com", *map(str, args)]
    done = subprocess.run(command, cwd=space.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def listed(space, *args):
    return json.loads(space.scar("review", "--list", "--json", *args).stdout)


def test_a_label_is_saved_by_the_start_of_an_id_and_changes_no_row(space):
    record(space, attempt(attempt="abc123"), attempt("other", attempt="abd456"))
    before = (space.root / "results/run1.jsonl").read_bytes()
    label = json.loads(space.scar("label", "abc", "case-unclear", "--note", "naïve", "--json").stdout)
    assert label["author"] == getpass.getuser()
    assert saved(space) == [("answer", "case-unclear", "naïve")]
    assert (space.root / "results/run1.jsonl").read_bytes() == before
    record(space, attempt(run=2, model="later"))
    assert [item["case"] for item in listed(space)] == ["other"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("ab", "model-wrong"), "2 attempts begin with that"),
        (("zz", "model-wrong"), "no such attempt"),
        (("abc", "fine"), "'model-wrong', 'verifier-too-strict', 'case-unclear'"),
        (("abc", "case-unclear", "--keep"), "cannot keep the patch"),
    ],
)
def test_bad_input_is_named_and_saves_nothing(space, args, message):
    record(space, attempt(attempt="abc123"), attempt("other", attempt="abd456"))
    assert message in space.scar("label", *args, status=2).stderr
    assert saved(space) == []


def test_a_row_outside_results_that_has_no_id_is_labelled_by_the_id_that_the_queue_gives_it(space):
    record(space, attempt(attempt=None), to="my rows.jsonl")
    (item,) = listed(space, "--run", "my rows.jsonl")
    done = space.scar("label", item["attempt"], "verifier-too-strict", "--keep", "--run", "my rows.jsonl")
    assert "scar rescore 'my rows.jsonl'" in done.stderr
    assert listed(space, "my rows.jsonl") == []


def test_two_clones_that_label_and_keep_the_same_items_merge_and_their_disagreement_shows(space, tmp_path):
    agreed, disputed = record(space, attempt("agreed"), attempt("disputed"))
    git(space, "init", "-b", "main")
    git(space, "config", "user.name", "first author")
    git(space, "add", ".")
    git(space, "commit", "-m", "Cases")
    clone = Space(tmp_path / "clone")
    git(space, "clone", "-c", "user.name=second author", ".", clone.root)
    for place, finding in ((space, "model-wrong"), (clone, "verifier-too-strict")):
        place.scar("label", agreed.attempt, "model-wrong", "--keep")
        place.scar("label", disputed.attempt, finding)
        git(place, "add", ".")
        git(place, "commit", "-m", "Labels")
    git(space, "pull", "--no-rebase", "--no-edit", clone.root, "main")

    first, second = listed(space, "--labelled")
    words = [(label["author"], label["label"]) for label in first["labels"]]
    assert words == [("first author", "model-wrong"), ("second author", "verifier-too-strict")]
    assert first["why"][0].startswith("labels disagree") and len(second["labels"]) == 2
    assert len(list(space.root.glob("tasks/agreed/known-bad/*"))) == 1
    assert "Labels disagree on 1 item" in space.scar("review").stderr
    assert "second author disagrees" in space.scar("label", disputed.attempt, "model-wrong").stderr


def test_the_whole_loop_mends_a_verifier_that_was_too_strict(sandboxed):
    space, fair = sandboxed, USUAL_CASE["check.py"]
    space.case(files={"check.py": fair + "assert '42' in open('starter/app.py').read(), 'no 42 in the source'\n"})
    space.write("replies/answer.patch", returning("6 * 7"))
    space.scar("run", "-m", "replay:replies")
    (row,) = space.rows()
    (item,) = listed(space)
    assert item["failure"].endswith("AssertionError: no 42 in the source")
    space.scar("check")

    space.scar("label", item["attempt"], "verifier-too-strict", "--note", "6 * 7 is 42", "--keep")
    assert kept(space) == {"answer/known-good": row["patch"].encode()}
    assert "known-good/reviewed-" in space.scar("check", status=1).stdout

    space.write("tasks/answer/check.py", fair)
    space.scar("check")
    assert listed(space, "--all")[0]["case_state"] == "changed"
    space.scar("rescore", row["run"])
    old, new = space.rows()
    assert old == row and new["passed"] is True
    assert listed(space, "--all") == []
    assert saved(space) == [("answer", "verifier-too-strict", "6 * 7 is 42")]


def test_a_kept_wrong_patch_catches_a_verifier_that_is_later_loosened(sandboxed):
    space = sandboxed
    space.case()
    space.write("replies/answer.patch", returning(1000))
    space.scar("run", "-m", "replay:replies")
    space.scar("label", space.rows()[0]["attempt"], "model-wrong", "--keep")
    space.scar("check")
    space.write("tasks/answer/check.py", USUAL_CASE["check.py"].replace("== 42", "in (42, 1000)"))
    assert "known-bad/reviewed-" in space.scar("check", status=1).stdout


KILLED_BEFORE_CHANGING_A_FILE = """
import os, signal, sys
from runner.commands import cli as scar
def hook(event, args):
    if event in ("os.rename", "os.link", "os.remove") and sys.argv[1] in str(args):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
scar(sys.argv[2:])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a hidden draft can be left")
@pytest.mark.parametrize(("folder", "left"), [("labels/", []), ("known-bad/", [".json"])])
def test_a_killed_keep_leaves_no_draft_and_no_patch_without_its_label(space, folder, left):
    record(space, attempt(attempt="abc123"))
    before = set(space.root.rglob("*"))
    args = ["label", "abc", "model-wrong", "--keep"]
    done = subprocess.run([sys.executable, "-B", "-c", KILLED_BEFORE_CHANGING_A_FILE, folder, *args], cwd=space.root)
    assert done.returncode == -signal.SIGKILL
    assert [path.suffix for path in set(space.root.rglob("*")) - before if path.is_file()] == left
    space.scar(*args)
    assert list(kept(space)) == ["answer/known-bad"]


@pytest.mark.parametrize("folder", ["known-bad/", "labels/", "known-good/"])
def test_a_killed_change_of_mind_is_finished_by_the_same_command(space, folder):
    record(space, attempt(attempt="abc123"))
    space.scar("label", "abc", "model-wrong", "--keep")
    args = ["label", "abc", "verifier-too-strict", "--keep"]
    done = subprocess.run([sys.executable, "-B", "-c", KILLED_BEFORE_CHANGING_A_FILE, folder, *args], cwd=space.root)
    assert done.returncode == -signal.SIGKILL
    space.scar(*args)
    assert list(kept(space)) == ["answer/known-good"]
