"""The ways in which a verifier can be made to run a new test. Which of them works is found by running it."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from runner.authoring.draft import CHOSEN_TESTS, MORE_TESTS
from runner.authoring.roles import FileRole, role_of
from runner.cases.case import CodingCase
from runner.languages import TOOLCHAINS
from runner.languages.python.code import changed_tests
from runner.languages.python.syntax import parse
from runner.text import bytes_of, lossy_text, text_of
from runner.tree import File, Tree, overlay

_WHY = "# Runs the tests that `scar tighten` added"
_IN_BASH = f"{_WHY}, once all else has passed.\ntrap '[ $? != 0 ] || . /case/{MORE_TESTS}' EXIT\n"
_IN_PYTHON = f"""{_WHY}.
import subprocess
assert subprocess.call(["bash", "/case/{MORE_TESTS}"]) == 0, "a test in {MORE_TESTS} fails"
"""
_EXEC_OF_A_COMMAND = re.compile(r"(?m)^([ \t]*)exec[ \t]+(?![\d<>&])")
"""It would take the place of the shell, and so of its trap."""
_TRAP_OR_SHEBANG = re.compile(r"(?m)\A#!.*\n|^trap .*\b(?:EXIT|0)\b.*\n")
_TO_THE_TOP = "cd /case/starter && "


@dataclass(frozen=True)
class NewTest:
    path: str
    files: Tree
    """The test, and any new data that it names."""
    command: str | None = None
    """None if the verifier finds it unaided."""
    stops: tuple[str, ...] = ()
    """The suspects that fail it, by their names in the case."""


def ways_to_run(test: NewTest, case: CodingCase) -> Iterator[NewTest]:
    """As it is; then as the verifier runs a test that it names; then by its language's usual command."""
    yield test
    commands = (_like_a_named_test(test.path, case), _usual_command(test, case))
    yield from (replace(test, command=command) for command in dict.fromkeys(commands) if command)


def with_test(case: CodingCase, test: NewTest) -> CodingCase:
    case = _among_the_chosen(replace(case, hidden=overlay(case.hidden, test.files)), test)
    return with_command(case, test.command) if test.command else case


def with_command(case: CodingCase, command: str) -> CodingCase:
    """The case with a verifier that also runs this, and fails if it does."""
    lines = case.helpers.get(MORE_TESTS, File(b"")).data + bytes_of(f"({command}) || exit 1\n")
    text = case.verifier.text
    if MORE_TESTS not in text:
        text = _calling_from_python(text) if case.verifier.name.endswith(".py") else _calling_from_bash(text)
    helpers = overlay(case.helpers, {MORE_TESTS: File(lines)})
    return replace(case, helpers=helpers, verifier=replace(case.verifier, text=text))


def _calling_from_bash(script: str) -> str:
    """A shell has one trap for its exit, so ours goes after any of the script's own."""
    script = _EXEC_OF_A_COMMAND.sub(r"\1", script)
    at = max((found.end() for found in _TRAP_OR_SHEBANG.finditer(script)), default=0)
    return script[:at] + _IN_BASH + script[at:]


def _calling_from_python(script: str) -> str:
    """The call goes ahead of the first statement, since any later one may end the process."""
    module, lines = parse(bytes_of(script)), re.findall(r".*\n", script + "\n" * (not script.endswith("\n")))
    statements = module.body if module else []
    preamble = takewhile(lambda node: re.match(r"""r?["']|import |from """, lines[node.lineno - 1]), statements)
    at = max((node.end_lineno or 0 for node in preamble), default=int(script.startswith("#!")))
    return "".join([*lines[:at], _IN_PYTHON, *lines[at:]])


def with_test_alone(case: CodingCase, test: NewTest) -> CodingCase:
    """Where the case can choose its tests, it runs only this one, which takes a fraction of the time."""
    case, names = with_test(case, test), _pytest_names(test)
    return _choosing(case, first=[], only=names) if names and chooses_tests(case) and not test.command else case


def chooses_tests(case: CodingCase) -> bool:
    """A case that was cut under pytest has a list of the tests to run."""
    return CHOSEN_TESTS in case.helpers and "left_out" in case.verifier.text


def _among_the_chosen(case: CodingCase, test: NewTest) -> CodingCase:
    only = json.loads(case.helpers[CHOSEN_TESTS].data).get("only") if chooses_tests(case) else None
    return _choosing(case, only=[*only, *_pytest_names(test)]) if only else case


def _choosing(case: CodingCase, **lists: list[str]) -> CodingCase:
    chosen = json.loads(case.helpers[CHOSEN_TESTS].data) | lists
    listing = File(f"{json.dumps(chosen, indent=2)}\n".encode())
    return replace(case, helpers=overlay(case.helpers, {CHOSEN_TESTS: listing}))


def _pytest_names(test: NewTest) -> list[str]:
    return [f"{test.path}::{name}" for name in changed_tests(b"", test.files[test.path].data)]


def _like_a_named_test(path: str, case: CodingCase) -> str | None:
    """The verifier's lines that name a test of the same language, with the new test's name in its place."""
    if case.verifier.name.endswith(".py"):
        return None
    lines = [line.strip() for line in case.verifier.text.replace("\\\n", " ").split("\n")]
    lines = [line for line in lines if not line.startswith("#")]
    ending = posixpath.splitext(path)[1]
    for known in sorted({*case.starter, *case.hidden}):
        if not known.endswith(ending) or role_of(known) is not FileRole.TEST:
            continue
        spellings = dict(zip(_spellings(known), _spellings(path), strict=True))
        named = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, spellings))})(?![\w-])")
        if naming := [line for line in lines if named.search(line)]:
            command = named.sub(lambda found: shlex.quote(spellings[found[0]]), "; ".join(naming))  # noqa: B023
            return f"{_TO_THE_TOP if re.search(r'(?:^|[ (])cd ', command) else ''}{command}"
    return None


def _spellings(path: str) -> tuple[str, ...]:
    """A test's file as commands name it, the longest first: by its path, as a module, and as a class."""
    stem = posixpath.splitext(path)[0]
    return path, stem.replace("/", "."), posixpath.basename(stem)


def _usual_command(test: NewTest, case: CodingCase) -> str | None:
    toolchain = next((each for each in TOOLCHAINS if test.path.endswith(each.endings)), None)
    files = _Project({**case.starter, **case.hidden, **test.files})
    command = toolchain.command(files, "", [test.path]) if toolchain else None
    return command and _TO_THE_TOP + command


class _Project(dict[str, File]):
    """A tree, as toolchains read one."""

    def text(self, path: str) -> str:
        return lossy_text(self[path].data) if path in self else ""

    def under(self, folder: str) -> list[str]:
        return [path for path in self if not folder or path.startswith(f"{folder}/")]


def signed(test: NewTest, model: str) -> NewTest:
    """The test with a comment that says who wrote it, and why. A first line that must stay first does."""
    file = test.files[test.path]
    mark = "#" if test.path.endswith((".py", ".rb", ".sh", ".bats", ".pl", ".t", ".exs")) else "//"
    words = f"Written by a model ({model}) for `scar tighten`. It stops {', '.join(test.stops)}."
    head, rest = re.split(r"\A((?:#!|<\?php).*\n|)", text_of(file.data), maxsplit=1)[1:]
    data = bytes_of(f"{head}{mark} {' '.join(words.split())}\n{rest}")
    return replace(test, files={**test.files, test.path: replace(file, data=data)})
