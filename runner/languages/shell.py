"""Bash and sh, with Bats."""

import re
import shutil
import subprocess
from functools import lru_cache

from runner.failures import Reason
from runner.languages.lacks import DENIED, NAME, QUOTED_NAME, Lack, LackMessage
from runner.languages.language import (
    REST_OF_LINE,
    EarlyExit,
    Language,
    Signature,
    Syntax,
)
from runner.text import decode

LOOKS_FOR_A_TOOL = re.compile(r"""\b(?:command -v|which)[ ('"]+([\w+-]+)""")

_SIGNATURES = (
    Signature("bash-syntax", Reason.SYNTAX_ERROR, r"^[^\s:]++: (?:-c: |eval: )?line \d++: syntax error[ :]"),
    Signature("sh-syntax", Reason.SYNTAX_ERROR, r"^[^\s:]++: \d++: Syntax error: "),
    Signature("timeout-kill", Reason.VERIFIER_TIMEOUT, r"^[^\s:]++: line \d++: ++\d++ Killed ++timeout "),
    Signature(
        "shell-signal",
        Reason.SIGNAL,
        r"^(?:[^\s:]++: line \d++: ++\d++ |make\S*+ \*\*\* \[.{0,200}\] )?"
        r"(?:Segmentation fault|Bus error|Illegal instruction|Floating point exception|Aborted)(?: {2}| ?\(core|$)",
        mere_words=True,
    ),
    Signature(
        "shell-error",
        Reason.EXCEPTION,
        r"^[^\s:]++: (?:line )?\d++: .{1,300}(?:: (?:command )?not found|: unbound variable|: parameter not set"
        r"|: [Bb]ad substitution|: Permission denied|: No such file or directory|\(error token is .{0,100})$",
        mere_words=True,
    ),
)

_LACK_MESSAGES = (
    LackMessage("bash", Lack.TOOL, rf": (?:line \d++: )?{NAME}: command not found"),
    LackMessage("sh", Lack.TOOL, rf": (?:line )?\d++: (?:exec: )?{NAME}: not found"),
    LackMessage(
        "path", Lack.TOOL, rf"(?:(?:\bmake|\bxargs|\benv): |: line \d++: (?=/(?!case/|tmp/))){NAME}: No such file or d"
    ),
    LackMessage("wrapper", Lack.TOOL, rf"(?:\benv:|failed to run command) {QUOTED_NAME}: No such file or directory"),
    LackMessage(
        "bash-syntax", Lack.SYNTAX, r"^([^\s:]{1,300}+): line \d++: syntax error(?: near|: unexpected| in conditional)"
    ),
    LackMessage(
        "shell-write",
        Lack.WRITABLE,
        rf": (?:line \d++: |cannot [a-z ]{{1,30}}+['\u2018])(?=\.\./|/case/){NAME}['\u2019]?: {DENIED}",
    ),
)


def syntax_flags(source: bytes, *, extglob: bool = False) -> tuple[str, ...]:
    """The flags that have bash only parse this source.

    -n reads commands and runs none, not even the `shopt` that would change how the rest is parsed.
    """
    return ("-n", "-O", "extglob") if extglob or b"extglob" in source else ("-n",)


@lru_cache(maxsize=1024)
def syntax_error(source: bytes, *, extglob: bool = False) -> str | None:
    """`LINE: CAUSE`, by the host's bash. None too where there is no bash to ask."""
    bash = shutil.which("bash")
    if bash is None:
        return None
    command = [bash, *syntax_flags(source, extglob=extglob)]
    try:
        # An empty environment, so that no BASH_ENV is read and the messages are in English.
        done = subprocess.run(command, input=source, capture_output=True, env={}, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return first_syntax_error(decode(done.stderr, "replace")) if done.returncode else None


def first_syntax_error(output: str) -> str | None:
    """`LINE: CAUSE`, from output that says `line LINE: CAUSE`."""
    lines = (line.partition("line ")[2] for line in output.splitlines() if ": warning: " not in line)
    return next((line for line in lines if line[:1].isdigit()), None)


def _parses(source: bytes) -> bool:
    """Whether it parses with extglob on, as a script that sources this one may have turned that on."""
    return syntax_error(source, extglob=True) is None


SHELL = Language(
    "Shell",
    test_files=("*.bats", "test.sh", "test_*.sh", "*_test.sh", "run_test*.sh", "run-test*.sh", "runtest*.sh"),
    signatures=_SIGNATURES,
    lack_messages=_LACK_MESSAGES,
    source_echoes={
        "bash -x": r"^()\++ (?:[^'\n]|'[^']*'|')*",
        "bash on a signal": rf"(: line \d+: +\d+ [A-Z][a-z]+(?: [a-z]+)* +(?:\(core dumped\) )?){REST_OF_LINE}",
    },
    syntax=Syntax(("bash",), ("bash", "sh"), parses=_parses, empty_statement=":", early_exit=EarlyExit(("exit 0",))),
)
