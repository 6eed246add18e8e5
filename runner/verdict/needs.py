"""What a log says was not there: a tool, a module, a file to run. This is only a suspicion: anyone can print it."""

import re
from dataclasses import dataclass
from enum import StrEnum

from runner.verdict.printed import read_json
from runner.verdict.sources import Sources

_MOST = 20


class Lack(StrEnum):
    TOOL = "tool"
    PYTHON_MODULE = "Python module"
    NODE_MODULE = "Node module"
    SYNTAX = "syntax"
    """Named by the file that does not parse."""
    OTHER = "other"
    """Named by the tool's own words."""


@dataclass(frozen=True)
class Need:
    lack: Lack
    name: str


_NAME = r"([\w./+@-]{1,200}+)"
_QUOTED = rf"['\"\u2018]{_NAME}['\"\u2019]"

LACKS = {
    "bash": (Lack.TOOL, rf": (?:line \d++: )?{_NAME}: command not found"),
    "sh": (Lack.TOOL, rf": (?:line )?\d++: (?:exec: )?{_NAME}: not found"),
    "path": (Lack.TOOL, rf"(?:: line \d++|\bbash|\bmake|\bxargs|\benv): {_NAME}: No such file or directory"),
    "wrapper": (Lack.TOOL, rf"(?:\benv:|failed to run command) {_QUOTED}: No such file or directory"),
    "subprocess": (Lack.TOOL, rf"FileNotFoundError: \[Errno 2\] No such file or directory: {_QUOTED}"),
    "spawn": (Lack.TOOL, rf"Error: spawn(?:Sync)? {_NAME} ENOENT"),
    "import": (Lack.PYTHON_MODULE, r"No module named \\?'?([\w.]{1,200}+)"),
    "require": (Lack.NODE_MODULE, rf"Cannot find (?:module|package) {_QUOTED}"),
    "python-syntax": (
        Lack.SYNTAX,
        r'File "([^"\n]{1,300}+)", line \d++\n(?:.*+\n){0,3}?[E ]*+(?:Syntax|Indentation|Tab)Error',
    ),
    "bash-syntax": (Lack.SYNTAX, r"^([^\s:]{1,300}+): line \d++: syntax error(?: near|: unexpected| in conditional)"),
    "script": (Lack.OTHER, r"(can't open file '[^'\n]{1,300}+')"),
    "permission": (Lack.OTHER, rf": line \d++: ({_NAME}: (?:Permission denied|cannot execute))"),
    "header": (Lack.OTHER, rf"fatal error: ({_NAME}: No such file or directory)"),
    "java-package": (Lack.OTHER, r"error: (package [\w.]{1,200}+ does not exist)"),
    "go-module": (Lack.OTHER, rf"(no required module provides package {_NAME})"),
    "crate": (Lack.OTHER, r"(no matching package named `[\w-]{1,200}+`|can't find crate for `\w{1,200}+`)"),
    "pytest-plugin": (Lack.OTHER, r"error: (unrecognized arguments: --[\w-]{1,200}+)"),
    "no-tests": (Lack.OTHER, r"^=* ?(no tests ran) in \d"),
}

_PROBES = {
    Lack.TOOL: ("bash", "-c", 'command -v -- "$0" || test -e "$0" || exit 3'),
    Lack.PYTHON_MODULE: (
        "python3",
        "-c",
        "import importlib.util, sys; sys.exit(0 if importlib.util.find_spec(sys.argv[1].split('.')[0]) else 3)",
    ),
    Lack.NODE_MODULE: ("node", "-e", "try { require.resolve(process.argv[1]) } catch (error) { process.exit(3) }"),
}
ABSENT = 3
"""A probe's exit status when the image does lack the thing."""


def needs_in(log: str) -> list[Need]:
    relayed = [value for _, value in read_json(log).members() if isinstance(value, str)]
    text = "\n".join([log, *relayed])
    found = (Need(lack, match[1]) for lack, pattern in LACKS.values() for match in re.finditer(pattern, text, re.M))
    return list(dict.fromkeys(found))[:_MOST]


def probe(need: Need) -> tuple[str, ...]:
    """A command that finds out whether the image has the tool or the module."""
    return (*_PROBES[need.lack], need.name)


def called_for(need: Need, sources: Sources, prompt: str) -> str | None:
    """Where the verifier's own code needs it, as `FILE:LINE`. None if the model may be meant to supply it."""
    name = need.name.partition(".")[0] if need.lack is Lack.PYTHON_MODULE else need.name
    if need.lack not in _PROBES or _belongs_to_starter(name, need.lack, sources, prompt):
        return None
    for path in sorted(sources.own):
        file = sources.files[path]
        text = "" if file.binary or name.encode() not in file.data else file.data.decode(errors="replace")
        use = _use(re.escape(name), need.lack, path)
        if not text or not use or re.search(_OPTIONAL.format(re.escape(name)), text):
            continue
        for number, line in enumerate(text.split("\n"), 1):
            if name in line and not line.lstrip().startswith(("#", "//")) and re.search(use, line[:1000]):
                return f"{path}:{number}"
    return None


_OPTIONAL = r"(?:command -v|which|type|hash) {0}\b|which\(['\"]{0}['\"]|try:\s+(?:import|from) {0}\b"
_COMMAND_START = (
    r"(?:^|[;&|(`{!]|\b(?:if|then|else|do|while|until)\s)\s*"
    r"(?:(?:\w+=\S*|exec|env|time|xargs|nice|timeout|-\S+|\d\S*)\s+)*+"
)


def _use(name: str, lack: Lack, path: str) -> str | None:
    """A pattern for a line that runs or imports the name."""
    code = path.endswith((".py", ".js", ".mjs", ".cjs", ".ts"))
    if not code and not path.endswith((".sh", ".bash", ".bats", "Makefile")):
        return None
    if lack is Lack.PYTHON_MODULE:
        return rf"(?:\bimport\s+(?:[\w.]+\s*,\s*)*|\bfrom\s+|-m['\", ]+|(?:import_module|__import__)\(['\"]){name}\b"
    if lack is Lack.NODE_MODULE:
        return rf"(?:require\(|import\(?|from)\s*['\"]{name}['\"]"
    if code:
        runs = r"\b(?:run|call|check_call|check_output|Popen|system|exec\w*|spawn\w*)\(\s*[\[(]?"
        return rf"(?:{runs}|(?i:cmd|command|argv|args) = [\[(]|^\s*\[)\s*f?['\"]{name}['\" ]"
    return rf"(?:{_COMMAND_START}|^\s*\w+=(?:\"?\$\{{\w+:-)?)['\"]?{name}(?![\w./=-])"


def _belongs_to_starter(name: str, lack: Lack, sources: Sources, prompt: str) -> bool:
    """Whether it is, was or is asked to be among the case's files, rather than something that an image would hold."""
    if name.startswith((".", "/case/", "/tmp/")) or (lack is Lack.TOOL and "/" in name.lstrip("/") and name[0] != "/"):
        return True
    if any(part == name or part.partition(".")[0] == name for path in sources.files for part in path.split("/")):
        return True
    word = re.escape(name)
    kind = r"(?:module|package|file)"
    return (
        re.search(rf"\b{word}(?:\.py\b|/)|\b{kind}(?: named| called)? \W?{word}\b|\b{word}\W? {kind}\b", prompt)
        is not None
    )
