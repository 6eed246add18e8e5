"""Lays a case out as its verifier would find it, and joins a shell there to this process's stdin and stdout."""

import contextlib
import os
import re
import secrets
import select
import sys
import termios
import tty
from collections.abc import Iterator
from dataclasses import replace

from runner import inside
from runner.cases.case import CodingCase
from runner.cases.setup import setup_files
from runner.environment import Variable
from runner.patch import Patch
from runner.sandbox.layout import CASE
from runner.sandbox.sandbox import Connection, Job, Sandbox
from runner.tree import overlay
from runner.verify.job import is_launched, job_for
from runner.verify.setup import after_setup
from runner.verify.solutions_tests import with_chosen_tests

_SCRIPT = ".scar/terminal.sh"
_LIFETIME_SECONDS = 12 * 3600
_TICK = 0.02
_COMMANDS_THE_TERMINAL = re.compile(rb"\x1b(?=[\]P^_X])|\xc2[\x90\x98\x9d-\x9f]")
"""The starts of the sequences that can set a clipboard or a title, or make a terminal type."""


def open_shell(case: CodingCase, patch: Patch, reply: str, sandbox: Sandbox) -> int:
    """Opens a shell in the sandbox and returns its exit status. With no terminal, it runs what stdin holds."""
    mark = f"\x1e{secrets.token_hex(16)}"  # It starts with what nobody types, so that no echo is held back.
    interactive = sys.stdin.isatty() and sys.stdout.isatty()
    job = _shell_job(*with_chosen_tests(case, patch), reply, mark, os.get_terminal_size() if interactive else None)
    with contextlib.closing(sandbox.connect(job)) as connection, _raw_terminal(interactive):
        return _converse(connection, mark.encode())


def _shell_job(case: CodingCase, patch: Patch, reply: str, mark: str, size: os.terminal_size | None) -> Job:
    script = ("bash", f"{CASE}/{_SCRIPT}", mark[:16], mark[16:])
    job = replace(job_for(case, patch, reply, ""), command=(*script, "inner"))
    if setup_files(case):
        job = after_setup(job, case, "")
    verify = f"cd {CASE} && python3 check.py" if is_launched(case) else f"cd {CASE}/starter && bash {CASE}/verify.sh"
    variables = {"SCAR_VERIFY": verify}
    if size:
        variables |= {"SCAR_SIZE": f"{size.lines} {size.columns}", "TERM": "xterm-256color"}
    return replace(
        job,
        command=(*script, *job.command),
        fixed=overlay(job.fixed, {_SCRIPT: inside.script("terminal.sh")}),
        environment=tuple(Variable(name, value) for name, value in variables.items()),
        timeout=_LIFETIME_SECONDS,
    )


@contextlib.contextmanager
def _raw_terminal(wanted: bool) -> Iterator[None]:
    if not wanted:
        yield
        return
    before = termios.tcgetattr(sys.stdin)
    tty.setraw(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)


def _converse(connection: Connection, mark: bytes) -> int:
    unread, input_is_open = b"", True
    while True:
        if input_is_open and select.select([sys.stdin], [], [], 0)[0]:
            typed = os.read(sys.stdin.fileno(), 4096)
            input_is_open = bool(typed)
            connection.send(typed or b"\nexit\n")
        output, marked, ending = (unread + connection.receive(_TICK)).partition(mark)
        certain = len(output) if marked else len(output) - _unfinished(output, mark)
        sys.stdout.buffer.write(_COMMANDS_THE_TERMINAL.sub(b"^[", output[:certain]))
        sys.stdout.buffer.flush()
        unread = output[certain:] + marked + ending
        if status := re.match(rb" (\d+)\n", ending):
            return int(status[1])


def _unfinished(output: bytes, mark: bytes) -> int:
    """How many bytes at the end may begin the mark, or a sequence that has to be seen whole."""
    starts = (b"\x1b", b"\xc2", *(mark[:length] for length in range(1, len(mark))))
    return max((len(start) for start in starts if output.endswith(start)), default=0)
