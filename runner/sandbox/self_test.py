"""Tries a sandbox's promises from the inside, through the same seam as a verifier: settings can be dropped unsaid.

The only address that is tried is a listener that this module opens on the loopback.
"""

import json
import os
import secrets
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from runner import inside
from runner.errors import SandboxFault
from runner.limits import MIB, size
from runner.sandbox import layout
from runner.sandbox.sandbox import Job, Outcome, Sandbox, Spec
from runner.text import one_line
from runner.tree import File

_SCRIPT = "self_test.py"
_MEMORY = 96 * MIB
_TIMEOUT = 0.5

TOOLS = {
    "bash": "command -v bash",
    "python3": "command -v python3",
    "pytest": "python3 -c 'import pytest'",
    "git": "command -v git",
    "patch": "command -v patch",
    "tzdata": "test -e /usr/share/zoneinfo/Europe/Berlin",
}
"""What a case with no image of its own may count on, and the shell command that finds it."""

_IDLE_DEVICES = {"lo", "tunl0", "sit0", "gre0", "gretap0", "erspan0", "ip6tnl0", "ip6gre0", "ip_vti0", "ip6_vti0"}
"""A kernel with tunnel modules loaded puts these in every network namespace. With no route they lead nowhere."""


@dataclass(frozen=True)
class Promise:
    name: str
    kept: bool
    seen: str
    """What was found, either way."""


Seen = dict[str, Any]


def _listed(words: str, items: list[str]) -> str:
    return words.format(", ".join(sorted(set(items)))) if items else ""


# The promise, what to say when it is kept, and the ways it can be broken. Each gives words only when it is.
_RULES: tuple[tuple[str, str, tuple[Callable[[Seen], object], ...]], ...] = (
    (
        "user",
        "uid {uid}, not root",
        (
            lambda seen: seen["uid"] == 0 and "code runs as root",
            lambda seen: seen["root_outside"] and "code has the rights of the machine's root",
        ),
    ),
    ("capabilities", "none", (lambda seen: seen["capabilities"] and f"code holds {seen['capabilities']:#x}",)),
    (
        "privileges",
        "none can be gained",
        (lambda seen: not seen["no_new_privileges"] and "a set-uid program would gain privileges",),
    ),
    ("root", "read-only", (lambda seen: _listed("mounted writable: {}", seen["writable_system"]),)),
    (
        "verifier",
        "cannot be changed",
        (
            lambda seen: seen["writable_verifier"] and "code can change the verifier",
            lambda seen: seen["writable_case"] and "code can add files beside the verifier",
        ),
    ),
    (
        "scratch",
        "starter/, HOME and /tmp are writable",
        (lambda seen: _listed("not writable: {}", seen["unwritable_scratch"]),),
    ),
    (
        "network",
        "no interface or route but the loopback, which is not the host's",
        (
            lambda seen: seen["reached_host"] and "code reached a port on the host",
            lambda seen: _listed("interfaces: {}", [name for name in seen["interfaces"] if name not in _IDLE_DEVICES]),
            lambda seen: _listed("routes through: {}", [name for name in seen["routes"] if name != "lo"]),
        ),
    ),
    (
        "localhost",
        "a case can serve and call it",
        (lambda seen: not seen["localhost"] and "a case cannot call its own server",),
    ),
    (
        "environment",
        "none of the host's",
        (lambda seen: seen["host_environment"] and "code can read the host's environment",),
    ),
    ("files", "none of the user's", (lambda seen: _listed("code can see {}", seen["host_files"]),)),
)


def missing_tools(sandbox: Sandbox) -> list[str]:
    script = "\n".join(f"{test} >/dev/null 2>&1 || echo missing {tool}" for tool, test in TOOLS.items())
    outcome = sandbox.run(Job(("sh", "-c", script)))
    if outcome.exit_code != 0:
        raise _did_not_run(outcome)
    return [tool for tool in TOOLS if f"missing {tool}" in outcome.log.splitlines()]


def try_promises(sandbox: Sandbox) -> Iterator[Promise]:
    """Runs the self-test, which needs python3 in the sandbox. Raises SandboxFault if it cannot run."""
    yield from judge(look(sandbox))
    yield _memory(sandbox)
    yield _processes(sandbox)
    yield _timeout(sandbox)


def look(sandbox: Sandbox) -> Seen:
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        tempfile.NamedTemporaryFile(prefix="scar-doctor-") as file,
        _marked_environment() as name,
    ):
        # The system's own folder is what bubblewrap shows, so a scar installed there is no sign of a leak.
        files = [file.name, *([] if __file__.startswith("/usr/") else [__file__])]
        return _answer(_run(sandbox, "look", listener.getsockname()[1], name, *files))


def judge(seen: Seen) -> Iterator[Promise]:
    for name, words, breaches in _RULES:
        broken = [str(found) for breach in breaches if (found := breach(seen))]
        yield Promise(name, not broken, "; ".join(broken) or words.format(**seen))


def _memory(sandbox: Sandbox) -> Promise:
    wanted = 2 * _MEMORY
    outcome = _run(sandbox, "memory", wanted, spec=Spec(memory=_MEMORY))
    stopped = outcome.out_of_memory or outcome.exit_code == 137 or not _answer(outcome)["got"]
    result = "was stopped" if stopped else "got it"
    return Promise("memory", stopped, f"asking for {size(wanted)} under a limit of {size(_MEMORY)} {result}")


def _processes(sandbox: Sandbox) -> Promise:
    wanted = layout.MOST_TASKS + 64
    started = _answer(_run(sandbox, "threads", wanted))["started"]
    if started < wanted:
        return Promise("processes", True, f"starting {wanted} threads was stopped at {started}")
    return Promise("processes", False, f"{wanted} threads started under a limit of {layout.MOST_TASKS}")


def _timeout(sandbox: Sandbox) -> Promise:
    outcome = sandbox.run(Job(("sh", "-c", "trap '' TERM; sleep 5"), timeout=_TIMEOUT))
    result = "was ended" if outcome.timed_out else "ran to its end"
    return Promise("timeout", outcome.timed_out, f"a 5 s command under a limit of {_TIMEOUT} s {result}")


def _run(sandbox: Sandbox, *arguments: object, spec: Spec | None = None) -> Outcome:
    script = inside.script(_SCRIPT)
    command = ("python3", _SCRIPT, *map(str, arguments))
    return sandbox.run(Job(command, spec or Spec(), fixed={_SCRIPT: script}, starter={"main.py": File(b"")}))


def _answer(outcome: Outcome) -> Seen:
    try:
        seen: Seen = json.loads(outcome.log.splitlines()[-1])
    except (ValueError, IndexError):
        raise _did_not_run(outcome) from None
    return seen


def _did_not_run(outcome: Outcome) -> SandboxFault:
    ending = "timed out" if outcome.timed_out else f"exited with {outcome.exit_code}"
    return SandboxFault(f"the self-test {ending}: {one_line(outcome.log[-200:]) or 'no output'}")


@contextmanager
def _marked_environment() -> Iterator[str]:
    name = f"SCAR_DOCTOR_{secrets.token_hex(8)}"
    os.environ[name] = "1"
    try:
        yield name
    finally:
        del os.environ[name]
