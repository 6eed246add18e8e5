"""What a log says was not there: a tool, a module, a file to run. This is only a suspicion: anyone can print it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from runner.verdict.printed import read_json
from runner.verdict.shell import commands_only
from runner.verdict.sources import Sources

_MOST = 20


class Lack(StrEnum):
    TOOL = "tool"
    PYTHON_MODULE = "Python module"
    NODE_MODULE = "Node module"
    SYNTAX = "syntax"
    """Named by the file that does not parse."""
    INLINE_SYNTAX = "inline syntax"
    """Named by the line that does not parse, in code given to `python3 -c` or on its stdin."""
    WRITABLE = "writable"
    """Named by the file beside the starter that could not be written."""
    OTHER = "other"
    """Named by the tool's own words."""


@dataclass(frozen=True)
class Need:
    lack: Lack
    name: str


@dataclass(frozen=True)
class Call:
    place: str
    """`FILE:LINE` in /case."""
    certain: bool
    """False where the code only holds the tool's name, and may or may not run it."""


_NAME = r"([\w./+@-]{1,200}+)"
_QUOTED = rf"['\"\u2018]{_NAME}['\"\u2019]"
_DENIED = "(?:Permission denied|Read-only file system)"

LACKS = {
    "bash": (Lack.TOOL, rf": (?:line \d++: )?{_NAME}: command not found"),
    "sh": (Lack.TOOL, rf": (?:line )?\d++: (?:exec: )?{_NAME}: not found"),
    "path": (Lack.TOOL, rf"(?:: line \d++|\bbash|\bmake|\bxargs|\benv): {_NAME}: No such file or directory"),
    "wrapper": (Lack.TOOL, rf"(?:\benv:|failed to run command) {_QUOTED}: No such file or directory"),
    "subprocess": (Lack.TOOL, rf"\[Errno 2\] No such file or directory: {_QUOTED}"),
    "spawn": (Lack.TOOL, rf"Error: spawn(?:Sync)? {_NAME} ENOENT"),
    "import": (Lack.PYTHON_MODULE, r"No module named \\?'?([\w.]{1,200}+)"),
    "require": (Lack.NODE_MODULE, rf"Cannot find (?:module|package) {_QUOTED}"),
    "python-syntax": (
        Lack.SYNTAX,
        r'File "([^"<\n]{1,300}+)", line \d++\n(?:.*+\n){0,3}?[E ]*+(?:Syntax|Indentation|Tab)Error',
    ),
    "bash-syntax": (Lack.SYNTAX, r"^([^\s:]{1,300}+): line \d++: syntax error(?: near|: unexpected| in conditional)"),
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


def tools_named_in(script: str) -> list[str]:
    """The words that stand where a shell script names a command."""
    command = re.compile(_SHELL_COMMAND.replace("NAME", r"([A-Za-z][\w.+-]*+)"))
    lines = (line for line in commands_only(script).split("\n") if not _NOT_COMMANDS.search(line[:1000]))
    return list(dict.fromkeys(name for line in lines for name in command.findall(line[:1000])))


def written_in(need: Need, sources: Sources) -> str | None:
    """`FILE:LINE` where the verifier's own code holds the line that does not parse, or the unwritable file's name."""
    text = (need.name.rpartition("/")[2] if need.lack is Lack.WRITABLE else need.name).encode(errors="replace")
    # A verifier may take a right away on purpose, to see how the code copes.
    if need.lack is Lack.WRITABLE and any(b"chmod" in sources.files[path].data for path in sources.own):
        return None
    for path in sorted(sources.own):
        data = sources.files[path].data
        if path.endswith(_SHELL + _CODE) and (at := data.find(text)) >= 0:
            line = data.count(b"\n", 0, at) + 1
            return f"{path}:{line}"
    return None


def called_for(need: Need, sources: Sources, prompt: str) -> Call | None:
    """Where the verifier's own code needs it. None if the model may be meant to supply it."""
    name = need.name.partition(".")[0] if need.lack is Lack.PYTHON_MODULE else need.name
    if need.lack not in _PROBES or _belongs_to_starter(name, need.lack, sources, prompt):
        return None
    calls = [
        call
        for path in sorted(sources.own)
        if path.endswith(_SHELL + _CODE) and name.encode() in sources.files[path].data
        for call in _calls(name, need.lack, path, sources.files[path].data.decode(errors="replace"))
    ]
    if any(_defines(name, file.data) for path, file in sources.files.items() if path.endswith(_SHELL)):
        return None
    return max(calls, key=lambda call: call.certain, default=None)


_SHELL = (".sh", ".bash", ".bats")
_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", "Makefile")
_ENDINGS = {
    Lack.TOOL: ("",),
    Lack.PYTHON_MODULE: ("", ".py", ".pyx", ".c"),
    Lack.NODE_MODULE: ("", ".js", ".mjs", ".cjs", ".ts"),
}
_OPTIONAL = r"(?:command -v|which|type|hash) {0}\b|which\(['\"]{0}['\"]|try:\s+(?:import|from) {0}\b"
_IDLE_LINE = re.compile(r"^\s*+(?:#|//)|\|\|\s*+(?:true|:|echo [^;&]*+)\s*+$")
"""A comment, or a command that is allowed to fail."""

_NOT_COMMANDS = re.compile(r"^[^()]++\)|\(\(|\[\[")
"""A `case` pattern, arithmetic or a condition, whose words only look like commands."""
_SHELL_COMMAND = (
    r"(?:^|[;&|`!]|\{ |(?<![=(])\(|\b(?:if|then|else|do|while|until)\s)\s*+"
    r"(?:(?:\w+=\S*+|exec|env|time|xargs|nice|timeout|(?<=\s)[-\d]\S*+)\s++)*+NAME(?![^\s;&|)<>])"
)
_USES = {
    Lack.TOOL: r"\b(?:subprocess\.\w+|os\.system|Popen|check_(?:call|output)|\w+Sync)\(\s*[\[(]?f?['\"]NAME['\" ]",
    Lack.PYTHON_MODULE: r"(?:(?:^|[;'\"])\s*(?:import (?:[\w.]+, *)*|from )|-m['\", ]+|import_module\(['\"])NAME\b",
    Lack.NODE_MODULE: r"(?:require\(|import\(?|from)\s*['\"]NAME['\"]",
}


def _calls(name: str, lack: Lack, path: str, text: str) -> Iterator[Call]:
    word = re.escape(name)
    if re.search(_OPTIONAL.format(word), text):
        return
    shell = lack is Lack.TOOL and path.endswith(_SHELL)
    use = (_SHELL_COMMAND if shell else _USES[lack]).replace("NAME", word)
    code = (commands_only(text) if shell else text).split("\n")
    for at, line in enumerate(text.split("\n")):
        if name not in line or _IDLE_LINE.search(line[:1000]):
            continue
        continued = shell and at > 0 and code[at - 1].endswith("\\")
        if re.search(use, code[at][:1000]) and not continued:
            yield Call(f"{path}:{at + 1}", certain=True)
        elif lack is Lack.TOOL and re.search(rf"(?<!\w){word}(?![\w.-])", line) and not _is_data(name, line):
            yield Call(f"{path}:{at + 1}", certain=False)


def _is_data(name: str, line: str) -> bool:
    """Whether it is a file to read, which is missed in the same words as a program, or a message's own words."""
    opened = rf"(?:\b(?:open|Path|stat|getsize|listdir|chdir|source)[( ]|< ?)[\\'\"]{{0,2}}{re.escape(name)}"
    return bool(re.search(r"\.[A-Za-z]\w*$", name) or re.search(rf"{opened}|not found|No such file", line[:1000]))


def _defines(name: str, script: bytes) -> bool:
    word = re.escape(name.encode())
    return re.search(rb"(?m)^[ \t]*+(?:function %b\b|%b ?\(\))" % (word, word), script) is not None


def _belongs_to_starter(name: str, lack: Lack, sources: Sources, prompt: str) -> bool:
    """Whether it is, was or is asked to be among the case's files, rather than something that an image would hold."""
    if name.startswith((".", "/case/", "/tmp/")) or (lack is Lack.TOOL and "/" in name.lstrip("/") and name[0] != "/"):
        return True
    # Not by any file's stem: go.mod is no `go`, and mypy.ini no `mypy`.
    names = {name + ending for ending in _ENDINGS[lack]}
    if any(not names.isdisjoint(path.split("/")[-1 if lack is Lack.TOOL else 0 :]) for path in sources.files):
        return True
    if lack is Lack.TOOL and not any(b"PATH" in sources.files[path].data for path in sources.own):
        return False
    word = re.escape(name)
    kind = r"(?:module|package|file)"
    return (
        re.search(rf"\b{word}(?:\.py\b|/)|\b{kind}(?: named| called)? \W?{word}\b|\b{word}\W? {kind}\b", prompt)
        is not None
    )
