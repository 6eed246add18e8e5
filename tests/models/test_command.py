import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from runner.errors import Cancelled, InputError, ModelFault
from runner.limits import REPLY_BYTES
from tests.support.models import KEY, eventually, opened, request

PATH = {"PATH": os.environ["PATH"]}
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def ask(command, text="Fix it.", *, environ=None, **options):
    with opened(f"cmd:{command}", environ=PATH | (environ or {}), **options) as model:
        return model.ask(request(text, repeat=2))


def fault(command, **options):
    with pytest.raises(ModelFault) as caught:
        ask(command, **options)
    return caught.value


def lingering(note, child="sleep 120"):
    """Starts a child, then notes the child's id and its own folder."""
    return f'{child} & echo "$! $PWD" > {note}.new; mv {note}.new {note}'


def gone(note):
    pid, folder = note.read_text().split()
    try:
        dead = ") Z" in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        dead = True
    return dead and not Path(folder).exists()


def test_the_prompt_goes_to_stdin_and_the_reply_comes_from_stdout():
    prompt = "é" * 500_000 + "\r\n"
    assert ask("echo noise >&2; cat", prompt).text == prompt


def test_a_command_need_not_read_its_prompt():
    assert ask('echo "$SCAR_CASE $SCAR_REPEAT"', "x" * 500_000).text == "a-case 2\n"


def test_a_conversation_says_who_spoke():
    turns = [{"role": role, "content": role[0]} for role in ("system", "user", "assistant", "user")]
    assert ask("cat", turns[:2]).text == "s\n\nu"
    assert ask("cat", turns).text == "[system]\ns\n\n[user]\nu\n\n[assistant]\na\n\n[user]\nu"


def test_it_runs_in_an_empty_folder_that_is_then_removed():
    (folder,) = ask("ls -A; pwd; touch left").text.split()
    assert not Path(folder).exists()


@pytest.mark.parametrize("command", ["./ask.sh", "sh ask.sh", "A=1 sh 'ask.sh' | cat", "sh ask.sh > ask.sh.md; cat *"])
def test_files_are_named_from_where_the_user_is_but_never_written_there(tmp_path, monkeypatch, command):
    (here := tmp_path / "my files").mkdir()
    monkeypatch.chdir(here)
    (here / "ask.sh").write_text("#!/bin/sh\necho fix\n")
    (here / "ask.sh").chmod(0o755)
    (here / "ask.sh.md").write_text("mine")
    assert ask(command).text == "fix\n"
    assert (here / "ask.sh.md").read_text() == "mine"


def test_a_command_can_have_a_name_in_scar_toml():
    with opened(
        "mine", toml='[models.mine]\ncommand = "cat"\nsystem = "Be brief."\nconcurrency = 1', environ=PATH
    ) as model:
        assert (model.name, model.concurrency, model.ask(request()).text) == ("mine", 1, "Be brief.\n\nFix it.")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (" ", "is empty"),
        ("no-such-program -p", 'cannot run "no-such-program"'),
        ("./none", "cannot run"),
        ("echo 'a", "quotes"),
    ],
)
def test_a_command_that_cannot_run_is_found_before_any_call(command, message):
    with pytest.raises(InputError, match=message), opened(f"cmd:{command}", environ=PATH):
        pass


@pytest.mark.parametrize(
    ("command", "message", "fatal"),
    [
        ("echo half; echo log in >&2; exit 3", "status 3 (log in)", False),
        ("echo half; kill -9 $$", "signal 9", False),
        ("cat | no-such-program", "status 127", True),
    ],
)
def test_a_command_that_fails_is_not_the_models_failure(command, message, fatal):
    error = fault(command)
    assert message in str(error)
    assert error.fatal is fatal


def test_a_command_that_ends_well_and_prints_nothing_has_given_an_empty_reply():
    assert ask("true").text == ""


def test_keys_in_its_environment_are_masked():
    assert KEY not in str(fault("echo $MY_API_KEY >&2; false", environ={"MY_API_KEY": KEY}))
    assert ask("echo $MY_API_KEY", environ={"MY_API_KEY": KEY}).text == "[key]\n"


def test_endless_output_stops_being_read():
    reply = ask("yes")
    assert reply.cut_off
    assert REPLY_BYTES < len(reply.text) < REPLY_BYTES + 100_000


@linux
@pytest.mark.parametrize("child", ["sleep 120", "setsid sleep 120"])
def test_the_deadline_kills_its_children(tmp_path, child):
    note = tmp_path / "note"
    assert "within 2 s" in str(fault(f"{lingering(note, child)}; wait", request_timeout=2))
    eventually(lambda: gone(note))


@linux
def test_a_child_that_holds_the_pipe_neither_delays_the_reply_nor_outlives_it(tmp_path):
    assert ask(f"{lingering(tmp_path / 'note')}; echo fix", request_timeout=100).text == "fix\n"
    eventually(lambda: gone(tmp_path / "note"))


@linux
def test_closing_the_model_kills_a_command_under_way(tmp_path):
    note = tmp_path / "note"
    with ThreadPoolExecutor() as pool:
        with opened(f"cmd:{lingering(note)}; wait", environ=PATH) as model:
            asked = pool.submit(model.ask, request())
            eventually(note.exists)
        assert isinstance(asked.exception(60), Cancelled)
    eventually(lambda: gone(note))


@linux
def test_nothing_is_left_when_the_runner_is_killed(tmp_path):
    note = tmp_path / "note"
    code = (
        "import os, sys, threading; from runner.models.process import run_shell;"
        "run_shell(sys.argv[1], b'', os.environ, 100, threading.Event())"
    )
    with subprocess.Popen([sys.executable, "-c", code, f"{lingering(note)}; wait"]) as runner:
        eventually(note.exists)
        assert not gone(note)
        runner.kill()
    eventually(lambda: gone(note))
