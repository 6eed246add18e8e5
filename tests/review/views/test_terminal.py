"""In tmux, for what a reader sees; on a bare pty, for the very bytes that reach a terminal."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import tempfile
import termios
from contextlib import suppress

import pytest

from tests.support.review import attempt, kept, normalised, program, record, saved
from tests.support.steps import agents_attempt
from tests.support.workspace import SCAR, wait_until

pytestmark = pytest.mark.slow


class Tmux:
    def __init__(self, socket):
        self._command = [program("tmux"), "-u", "-S", socket, "-f", "/dev/null"]

    def __call__(self, *args):
        return subprocess.run([*self._command, *args], capture_output=True, encoding="utf-8", check=True).stdout

    def review(self, *args):
        self("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", '"$@"; echo "exit $?"; read _', "-", *SCAR, *args)

    def press(self, *keys, until):
        """Gives the screen once it shows `until` and has come to rest."""
        if keys:
            self("send-keys", *keys)
        screens = [""]

        def shows():
            screens.append(self("capture-pane", "-p"))
            return until in screens[-1] and screens[-1] == screens[-2]

        try:
            wait_until(shows, 60)
        except AssertionError:
            pytest.fail(f"no {until!r} in:\n{screens[-1]}")
        return screens[-1]


@pytest.fixture
def tmux(space, monkeypatch):
    monkeypatch.setenv("PYTHONUTF8", "1")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # A socket's path must be short.
        tmux = Tmux(f"{folder}/socket")
        yield tmux
        with suppress(subprocess.CalledProcessError):
            tmux("kill-server")


def test_one_key_labels_one_more_keeps_and_undo_takes_each_back(space, tmux):
    record(space, attempt("first"), attempt("second"), attempt("third"))
    tmux.review("review")
    screen = tmux.press(until="q quit")
    assert all(part in screen for part in ("1/3  first", "AssertionError: not 42", "+    return 43", "0 labelled"))

    screen = tmux.press("1", until="K keeps it in known-bad/")
    assert "2/3  second" in screen and "1 labelled" in screen
    assert saved(space) == [("first", "model-wrong", "")]
    tmux.press("K", until="Kept as first/known-bad/")
    assert kept(space) == {"first/known-bad": normalised(43).encode()}
    assert "1/3  first" in tmux.press("u", until="no longer kept")
    assert (kept(space), len(saved(space))) == ({}, 1)
    tmux.press("u", until="unlabelled")
    assert saved(space) == []

    tmux.press("s", "s", "b", until="2/3  second")
    tmux.press("n", "quite 1 fair", "Enter", "2", "K", "3", until="End of the queue")
    assert saved(space) == [("second", "verifier-too-strict", "quite 1 fair"), ("third", "case-unclear", "")]
    assert list(kept(space)) == ["second/known-good"]
    tmux.press("K", until="Cannot keep the patch")
    tmux.press("s", until="1/3  first")
    screen = tmux.press("q", until="exit 0")
    assert "1 left" in screen and "scar rescore run1" in screen and "Failure" not in screen


def test_an_agents_pass_shows_its_steps_and_is_labelled_right_with_2(space, tmux):
    record(space, agents_attempt(space.root / "results", value="0x2A", passed=True))
    tmux.review("review", "--passes")
    assert "% alike" in tmux.press(until="2 model-right")
    tmux.press("r", until="$ cat app.py")
    tmux.press("2", until="K keeps it in known-good/")
    assert saved(space) == [("answer", "model-right", "")]


def test_everything_about_an_item_can_be_reached_at_any_size(space, tmux):
    space.case(files={"origin.md": "".join(f"- lesson {number}\n" for number in range(60))})
    record(space, attempt(), attempt(model="other"))
    tmux.review("review")
    screen = tmux.press(until="more below")
    assert "from m, other" in screen and "2 models agree" in screen and "setting up" not in screen
    tmux.press("l", until="setting up")
    tmux.press("l", "r", until="Here you are.")
    tmux.press("r", "Space", until="+    return 42")
    tmux.press("p", until="Make answer() return 42")
    assert "more below" not in tmux.press("End", until="lesson 59")
    tmux.press("?", until="the prompt does not say enough")
    tmux.press("1", until="2 models agree")  # Closes the help, and labels nothing that cannot be seen.

    tmux("resize-window", "-x", "160", "-y", "40")
    tmux.press(until="r reply ──   ── Reference patch")
    for width, height in ((30, 8), (5, 2), (80, 24)):
        tmux("resize-window", "-x", str(width), "-y", str(height))
        tmux.press("j", until="")
    tmux.press("Home", until="2 models agree")
    assert saved(space) == []


def test_a_note_can_be_cancelled_or_added_later_and_a_paste_labels_nothing(space, tmux):
    record(space, attempt("first"), attempt("second"))
    tmux.review("review", "--author", "someone")
    tmux.press(until="q quit")
    tmux("set-buffer", "123\n321")
    tmux("paste-buffer", "-p")
    tmux.press("n", "never mind", until="Note: never mind")
    tmux.press("Escape", until="q quit")
    tmux.press("3", "b", "n", until="Note:")
    tmux("paste-buffer", "-p")
    assert "case-unclear by someone" in tmux.press("Enter", until="Saved the note")
    assert saved(space) == [("first", "case-unclear", "123 321")]
    assert "second: left over" in tmux.press("s", "n", "left over", "Enter", "q", until="exit 0")


class Pty:
    def __init__(self, space, **env):
        self.master, self.slave = pty.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", 60, 100, 0, 0))
        self.modes, self.output = termios.tcgetattr(self.slave), b""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.process = space.start("review", env={"TERM": "xterm", **env}, start_new_session=True, **streams)

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 65536)
        return self.output

    def press(self, keys, until):
        before = len(self.output)
        os.write(self.master, keys)
        wait_until(lambda: until in self.read()[before:])

    def end(self):
        wait_until(lambda: self.read() is not None and self.process.poll() is not None)
        assert b"Traceback (most recent call last):\r\n" not in self.read()
        return self.process.returncode


@pytest.fixture
def terminal(space):
    opened = []
    yield lambda **env: opened.append(Pty(space, **env)) or opened[-1]
    for one in opened:
        for descriptor in filter(None, (one.master, one.slave)):
            os.close(descriptor)


@pytest.mark.parametrize(
    ("way", "status"), [(b"q", 0), (b"\x03", 130), (b"nhalf\x03", 130), (signal.SIGTERM, 130), (signal.SIGHUP, 130)]
)
def test_every_way_out_restores_the_terminal_and_keeps_the_labels(space, terminal, way, status):
    record(space, attempt("first"), attempt("second"))
    screen = terminal()
    screen.press(b"", b"quit")
    screen.press(b"1", b"keeps")
    assert termios.tcgetattr(screen.slave) != screen.modes
    if isinstance(way, bytes):
        os.write(screen.master, way)
    else:
        screen.process.send_signal(way)
    assert screen.end() == status
    assert termios.tcgetattr(screen.slave) == screen.modes
    for mode, restored in ((b"1049", b"l"), (b"25", b"h"), (b"2004", b"l")):  # Screen, cursor and pasting.
        assert re.findall(rb"\x1b\[\?%b([hl])" % mode, screen.output)[-1] == restored
    assert b"Labelled 1 (1 model-wrong)" in screen.output and len(saved(space)) == 1


SIGNAL_AS_EACH_TASK_WAKES = """
import asyncio, os, signal

def run(handle, real=asyncio.Handle._run):
    is_in_use = signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    if is_in_use and repr(handle).startswith("<Handle Task.task_wakeup") and os.path.exists("now"):
        signal.raise_signal({})
    real(handle)

asyncio.Handle._run = run
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signals_end_it_even_in_the_midst_of_the_event_loop(space, terminal, tmp_path, number):
    record(space, attempt())
    (tmp_path / "sitecustomize.py").write_text(SIGNAL_AS_EACH_TASK_WAKES.format(int(number)))
    screen = terminal(PYTHONPATH=str(tmp_path))
    screen.press(b"", b"quit")
    (space.root / "now").touch()
    assert screen.end() == 130
    assert termios.tcgetattr(screen.slave) == screen.modes
    assert b"Exception" not in screen.output


def test_it_ends_when_the_line_drops(space, terminal):
    record(space, attempt())
    screen = terminal()
    screen.press(b"", b"quit")
    os.close(screen.master)
    screen.master = None
    assert screen.process.wait(60) == 130


def test_no_escape_code_or_markup_from_a_reply_a_log_a_name_or_a_label_has_any_effect(space, terminal):
    odd = "\x1b]0;title\x07 \x1b[41m \x1bc \x9b5m \x01\x1b(0\x02 \x07 [bold]x[/nothing] \udcff 漢字"
    space.case(files={"prompt.md": odd.replace("\udcff", ""), "origin.md": odd, "solution.patch": f"+{odd}"})
    patch = normalised(43).replace("43", odd)
    (row,) = record(space, attempt(model=odd, log_tail=odd, reply=f"raw {odd}", patch=patch, dropped=[odd]))
    screen = terminal(PYTHONUTF8="1")
    screen.press(b"", b"quit")
    space.scar("label", row.attempt, "case-unclear", "--author", odd, "--note", odd)
    screen.press(b"rl", b"raw")
    os.write(screen.master, b"q")
    assert screen.end() == 0
    assert b"[bold]x[/nothing]" in screen.output
    assert not re.search(rb"\x1b[\]c(]|\x1b\[(0;)?41m|\xc2\x9b|[\x01\x02\x07]", screen.output)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_the_diff_is_coloured_unless_no_color_is_set(space, terminal, no_color, coloured):
    record(space, attempt())
    screen = terminal(NO_COLOR=no_color)
    screen.press(b"", b"quit")
    codes = {int(code) for found in re.findall(rb"\x1b\[([\d;]+)m", screen.output) for code in found.split(b";")}
    assert codes >= {31, 32} if coloured else max(codes) < 30


def test_a_dumb_terminal_gets_the_list(space, terminal):
    (row,) = record(space, attempt())
    screen = terminal(TERM="dumb")
    assert screen.end() == 0 and row.attempt.encode() in screen.output


def test_an_item_names_its_tests(space, tmux):
    record(space, attempt(skipped_tests=["[red]test_a"]))
    tmux.review("review")
    assert "Did not run: [red]test_a" in tmux.press(until="q quit")
