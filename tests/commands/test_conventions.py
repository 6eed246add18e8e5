"""What holds for every command alike."""

import json
import os
import subprocess
import sys

import pytest

from runner.commands import cli as scar
from tests.support.endpoint import Endpoint
from tests.support.review import attempt, record, saved
from tests.support.rows import run_of, save


def test_a_flag_has_the_same_short_form_everywhere():
    spellings = {}
    for name in scar.list_commands(None):
        for option in scar.get_command(None, name).params:
            for flag in (flag for flag in option.opts if flag.startswith("--") and flag != "--sandboxes"):
                spellings.setdefault(flag, set()).add(tuple(short for short in option.opts if len(short) == 2))
    assert {flag for flag, shorts in spellings.items() if len(shorts) > 1} == set()


@pytest.mark.parametrize("name", ["run", "rescore", "check"])
def test_commands_that_verify_take_the_same_flags_for_it(name):
    flags = {flag for option in scar.get_command(None, name).params for flag in option.opts}
    assert {"--sandbox", "--sandboxes", "--cluster", "--allow-network", "--json"} <= flags


def test_a_run_ends_with_the_keys_and_figures_of_its_report(space):
    space.write("failures.jsonl", '{"id": "c", "prompt": "p", "requires": ["a"]}')
    with Endpoint("{}") as endpoint:
        ending = json.loads(space.scar("run", "-m", "m", "--feedback", 1, "--json", endpoint=endpoint).stdout)
    (reported,) = json.loads(space.scar("report", "--json").stdout)["models"]
    assert ending["models"][0].items() <= reported.items() and reported["with_feedback"]
    assert (ending["run"], ending["file"]) == (reported["run"], reported["file"])


def test_a_scar_answers_to_the_name_that_it_was_made_with(space):
    space.scar("new", "pager")
    (folder,) = (space.root / "scars").iterdir()
    assert (folder / "starter").is_dir() and (folder / "hidden").is_dir()
    space.case(folder.name, {"verify.sh": "true"}, folder="scars")
    for command in (["list"], ["show"], ["retire", "--why", "x"], ["list"], ["restore"]):
        assert folder.name in space.scar(*command, "pager").stdout
    space.case("2020-01_pager", folder="scars")
    assert f"2020-01_pager and {folder.name}" in space.scar("retire", "pager", "--why", "x", status=2).stderr
    space.case("pager")
    assert "to retired/pager" in space.scar("retire", "pager", "--why", "x").stdout


@pytest.mark.parametrize(("candidate", "status"), [("PPP", 0), ("www", 1)])
def test_a_reader_that_leaves_does_not_change_the_gate(space, candidate, status):
    save(space, run_of({"a": "PPP"}, "r1", "old"), run_of({"a": candidate}, "r2", "new"))
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        process = space.start("compare", "old", "new", stdout=pipe)
    assert (process.communicate()[1], process.returncode) == ("", status)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_to_a_full_disk_is_one_line(space):
    space.case()
    with open("/dev/full", "w") as full:
        process = space.start("list", stdout=full)
    assert process.communicate()[1] == "error: stdout: cannot write it: No space left on device; send it elsewhere\n"
    assert process.returncode == 3


def test_a_current_folder_that_is_gone_is_one_line(space, monkeypatch):
    monkeypatch.chdir(space.root / "tasks")
    (space.root / "tasks").rmdir()
    process = space.start("list", cwd=None)
    monkeypatch.chdir(space.root)
    assert process.communicate()[1] == "error: the current folder has been removed; cd to your workspace\n"


def test_a_patch_that_cannot_be_kept_says_that_the_label_is_not_saved_either(space):
    (row,) = record(space, attempt(patch=None))
    assert "nothing was saved" in space.scar("label", row.attempt, "model-wrong", "--keep", status=2).stderr
    assert saved(space) == []


@pytest.mark.parametrize(
    ("error", "words"),
    [
        ("MemoryError()", "ran out of memory"),
        ("OSError(12, 'Cannot allocate memory')", "ran out of memory"),
        ("KeyError(1)", "unexpected"),
    ],
)
def test_an_unexpected_failure_is_one_line_and_never_exit_1(space, monkeypatch, error, words):
    monkeypatch.delenv("SCAR_TRACEBACK")
    program = f"""
import runner.cases.find, runner.commands
def fail(*_): raise {error}
runner.cases.find.survey = fail
runner.commands.cli(["list"])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (3, 1) and words in done.stderr


def test_an_attempt_that_runs_out_of_memory_says_so_and_keeps_its_reply(sandboxed):
    sandboxed.case()
    program = """
import runner.runs.attempt, runner.commands
runner.runs.attempt.judge = lambda *_, **__: bytes(1 << 60)
runner.commands.cli(["run", "-m", "reference"])
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 3
    (row,) = sandboxed.rows()
    assert row["error"].startswith("scar ran out of memory") and row["reply"]
