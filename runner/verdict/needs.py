"""What a log says was not there: a tool, a module, a right to write. Only a control's log is believed."""

import re
from dataclasses import dataclass
from enum import StrEnum

from runner.verdict.printed import read_json

_MOST = 20


class Lack(StrEnum):
    TOOL = "tool"
    SOUGHT_TOOL = "sought tool"
    """One that the verifier looks for, and that the log mentions."""
    PYTHON_MODULE = "Python module"
    NODE_MODULE = "Node module"
    LIBRARY = "library for"
    """Named by a header, a package, an option or the like."""
    SYNTAX = "syntax"
    """Named by the file that does not parse."""
    INLINE_SYNTAX = "inline syntax"
    """Named by the line that does not parse, in code given to `python3 -c` or on its stdin."""
    WRITABLE = "writable"
    """Named by the file beside the starter that could not be written."""


@dataclass(frozen=True)
class Need:
    lack: Lack
    name: str


_NAME = r"([\w./+@-]{1,200}+)"
_QUOTED = rf"['\"\u2018]{_NAME}['\"\u2019]"
_DENIED = "(?:Permission denied|Read-only file system)"

LACKS = {
    "bash": (Lack.TOOL, rf": (?:line \d++: )?{_NAME}: command not found"),
    "sh": (Lack.TOOL, rf": (?:line )?\d++: (?:exec: )?{_NAME}: not found"),
    "path": (Lack.TOOL, rf"(?:(?:\bmake|\bxargs|\benv): |: line \d++: (?=/(?!case/|tmp/))){_NAME}: No such file or d"),
    "wrapper": (Lack.TOOL, rf"(?:\benv:|failed to run command) {_QUOTED}: No such file or directory"),
    "subprocess": (Lack.TOOL, rf"child_exception_type.*+\n.*\[Errno 2\] No such file or directory: {_QUOTED}"),
    "spawn": (Lack.TOOL, rf"Error: spawn(?:Sync)? {_NAME} ENOENT"),
    "import": (Lack.PYTHON_MODULE, r"No module named \\?'?([\w.]{1,200}+)"),
    "require": (Lack.NODE_MODULE, rf"Cannot find (?:module|package) (?!.[./]){_QUOTED}"),
    "python-syntax": (
        Lack.SYNTAX,
        r'File "([^"<\n]{1,300}+)", line \d++\n(?:.*+\n){0,3}?[E ]*+(?:Syntax|Indentation|Tab)Error',
    ),
    "bash-syntax": (Lack.SYNTAX, r"^([^\s:]{1,300}+): line \d++: syntax error(?: near|: unexpected| in conditional)"),
    "node-syntax": (
        Lack.SYNTAX,
        r"^(?:# )?(?:file://)?(/[^\s:]{1,300}+):\d++\n(?:.*+\n){1,3}?"
        r"(?:# )?SyntaxError: (?:Unexpected|Invalid|missing)",
    ),
    # With frames above it, it would be code that some running code compiles.
    "inline-syntax": (
        Lack.INLINE_SYNTAX,
        r'(?:\A|^(?! |Traceback).*+\n)  File "<(?:string|stdin)>", line \d++\n ++(.{1,300}+)\n(?: .*+\n)?'
        r"(?:Syntax|Indentation|Tab)Error",
    ),
    "python-write": (Lack.WRITABLE, rf"\[Errno (?:13|30)\] {_DENIED}: (?!'/(?!case/)){_QUOTED}"),
    "shell-write": (
        Lack.WRITABLE,
        rf": (?:line \d++: |cannot [a-z ]{{1,30}}+['\u2018])(?=\.\./|/case/){_NAME}['\u2019]?: {_DENIED}",
    ),
    "linker-write": (Lack.WRITABLE, rf": cannot open output file {_NAME}: {_DENIED}"),
    "header": (Lack.LIBRARY, rf"fatal error: {_NAME}: No such file or directory"),
    "linker": (Lack.LIBRARY, rf": cannot find (?=-l){_NAME}"),
    "java-package": (Lack.LIBRARY, r"error: package ([\w.]{1,200}+) does not exist"),
    "go-module": (Lack.LIBRARY, rf"no required module provides package {_NAME}"),
    "crate": (Lack.LIBRARY, r"(?:no matching package named|can't find crate for) `([\w-]{1,200}+)`"),
    "python-name": (
        Lack.LIBRARY,
        r"cannot import name '(\w{1,200}+)' from '[\w.]{1,200}+' \((?:unknown location|/(?!case/|tmp/))",
    ),
    "pytest-plugin": (Lack.LIBRARY, r"error: unrecognized arguments: (--[\w-]{1,200}+)(?=.{0,500}+\n ++inifile: )"),
    "pytest-fixture": (Lack.LIBRARY, r"^E ++fixture '(\w{1,200}+)' not found$"),
}


def needs_in(log: str) -> list[Need]:
    relayed = [value for _, value in read_json(log).members() if isinstance(value, str)]
    text = "\n".join([log, *relayed])
    found = (Need(lack, match[1]) for lack, pattern in LACKS.values() for match in re.finditer(pattern, text, re.M))
    return list(dict.fromkeys(found))[:_MOST]
