import itertools
import json
import resource
import shutil
import signal
import subprocess
import sys
from functools import partial

import pytest

from runner import files
from tests.support.workspace import USUAL_CASE, finish

# Forks the real command once for each line of stdin, and kills it just before that many changes to the disk are made.
KILLER = """
import os, signal, sys
import runner.commands._stale, runner.retire.move
from runner.commands import cli as scar
for line in sys.stdin:
    if not (child := os.fork()):
        left = int(line)
        def hook(event, args):
            global left
            if event in ("os.rename", "os.link", "os.symlink") or (event == "os.remove" and os.path.lexists(args[0])):
                left -= 1
                if not left:
                    os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(hook)
        os.dup2(2, 1)
        scar(sys.argv[1:])
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""
RECORDS = [f'{{"id": "{name}", "prompt": "Go."}}' for name in ("first", "line", "last", "fixture")]


@pytest.fixture
def suite(space):
    space.write("tasks/shared.py", USUAL_CASE["check.py"])
    (space.case("folder", {"check.py": None}) / "check.py").symlink_to("../shared.py")
    space.write("failures.jsonl", "\r\n".join(RECORDS[:3]))
    space.write("corpus/fixture.json", RECORDS[3])


def kills(space, *args):
    """Yields after the command has been killed at each step in turn, each time from the same start."""
    start = shutil.copytree(space.root, space.root.with_name("start"), symlinks=True)
    command = [sys.executable, "-B", "-c", KILLER, *args]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as killer:
        for step in itertools.count(1):
            print(step, file=killer.stdin, flush=True)
            if (status := int(killer.stdout.readline())) != -signal.SIGKILL:
                assert status == 0 and step > 2
                return
            yield step
            for path in space.root.iterdir():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            shutil.copytree(start, space.root, symlinks=True, dirs_exist_ok=True)


@pytest.mark.parametrize("verb", ["retire", "restore"])
def test_a_command_that_is_killed_at_any_step_is_finished_by_running_it_again(space, cli, suite, verb):
    live = cli.files()
    cli.retire("folder", "line", "fixture")
    end = live if verb == "restore" else cli.files()
    args = ["restore", "retired/folder", "line", "fixture"]
    if verb == "retire":
        cli.scar(*args)
        args = ["retire", "tasks/folder", "line", "corpus/fixture.json", "--why", "done"]
    for step in kills(space, *args):
        assert len(cli.scar(*args).stdout.splitlines()) == 3, step
        assert cli.files() == end, step


@pytest.mark.parametrize("name", ["line", "fixture"])
def test_tidying_away_the_second_copy_after_a_kill_loses_nothing(space, cli, suite, name):
    for step in kills(space, "retire", name, "--why", "done"):
        if (space.root / "corpus/fixture.json").exists() and '"line"' in (space.root / "failures.jsonl").read_text():
            (space.root / "retired/failures.jsonl").unlink(missing_ok=True)
            (space.root / "retired/corpus/fixture.json").unlink(missing_ok=True)
        cli.retire(name)
        assert cli.retired() == [name], step


def test_an_edit_to_a_retired_record_returns_with_it(space, cli, suite):
    cli.retire("line", "fixture")
    for file in (space.root / "retired/failures.jsonl", space.root / "retired/corpus/fixture.json"):
        file.write_text(file.read_text().replace("Go.", "Stop.", 1))
    cli.restore("line", "fixture")
    assert space.rows("failures.jsonl")[1] == {"id": "line", "prompt": "Stop."}
    assert json.loads((space.root / "corpus/fixture.json").read_text()) == {"id": "fixture", "prompt": "Stop."}


def test_commands_at_the_same_time_lose_no_record(space, cli):
    names = [f"r{number}" for number in range(12)]
    ledger = space.write("failures.jsonl", text := "".join(f'{{"id": "{name}", "prompt": "Go."}}\n' for name in names))
    for process in [space.start("retire", *names[at::3], "--why", "done") for at in range(3)]:
        finish(process)
    assert (cli.retired(), ledger.read_text()) == (sorted(names), "")
    cli.restore(*names)
    assert ledger.read_text() == text


def test_a_disk_with_no_room_leaves_the_ledger_as_it_was_and_the_move_can_be_repeated(space, cli):
    ledger = space.write(
        "failures.jsonl", "".join(f'{{"id": "r{number}", "prompt": "Go."}}\n' for number in range(500))
    )
    before = ledger.read_text()
    no_room = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (4096, 4096))
    retire = ("retire", "r7", "--why", "done")
    done = space.scar(*retire, status=3, preexec_fn=no_room, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert "File too large" in done.stderr and ledger.read_text() == before
    space.scar(*retire)
    assert '"r7"' not in ledger.read_text()
    assert len((space.root / "retired/failures.jsonl").read_text().splitlines()) == 1


def test_a_ledger_that_changed_since_it_was_read_is_not_rewritten(space):
    ledger = space.write("failures.jsonl", "old\nappended\n")
    assert not files.edit(ledger, b"old\n", b"")
    assert ledger.read_text() == "old\nappended\n"
