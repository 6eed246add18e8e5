"""Tells the verifier's code from the starter's, among the frames that end a process. launcher.py loads it.

It runs on Python 3.6 or later.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FrameType
    from typing import Any

CASE = "/case/"


def starters_place(program: "Any", frames: "list[tuple[FrameType, int]]") -> "str | None":
    """Where starter code cuts the program short. It is "" if it does not, and None if only libraries are there.

    `frames` begin with the innermost.
    """
    callers = [(frame, line) for frame, line in frames if not frame.f_code.co_filename.startswith(program.libraries)]
    if not callers:
        return None if checks(program) else ""
    frame, line = callers[0]
    if is_verifiers(frame.f_code, program):
        return ""
    is_loading = any(is_an_import(each) for each, _ in callers)
    if not (is_loading or checks(program) or any(is_own_file(each.f_code) for each, _ in callers)):
        return ""
    name = frame.f_code.co_filename
    return f"{name[len(CASE) :] if name.startswith(CASE) else name}:{line}"


def checks(program: "Any") -> bool:
    """Whether the program judges, and is not just a way to start the code under test."""
    if program.code is None:
        return program.name == "doctest" or getattr(sys.modules["__main__"], "__file__", "") in OWN_FILES
    if program.source:
        return b"assert" in program.source or is_own_file(program.code)
    import dis

    return any("JUMP" in each.opname or "COMPARE" in each.opname for each in dis.get_instructions(program.code))


def is_an_import(frame: "FrameType") -> bool:
    return frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__"


def is_verifiers(code: "CodeType", program: "Any") -> bool:
    in_program = program.code is not None and code in codes_in(program.code)
    return in_program or is_own_file(code) or is_written_in_own_files(code)


def is_own_file(code: "CodeType") -> bool:
    return not OWN_FILES.isdisjoint(os.path.abspath(os.path.join(folder, code.co_filename)) for folder in (CASE, ""))


def is_written_in_own_files(code: "CodeType") -> bool:
    """Whether the code is one of the verifier's files, or a string in one. For code with no telling file name."""
    sources: list[str | bytes] = [read(path) for path in OWN_FILES if path.endswith(".py")]
    for source in sources:
        for mode in ("exec", "eval"):
            try:
                compiled = compile(source, "", mode, dont_inherit=True)
            except (SyntaxError, ValueError):
                continue
            if code in codes_in(compiled):
                return True
            if isinstance(source, bytes):
                sources.extend(dedent(part) for part in parts(compiled) if isinstance(part, str))
    return False


def parts(code: "CodeType") -> "Iterator[object]":
    yield code
    for constant in code.co_consts:
        yield from parts(constant) if isinstance(constant, type(code)) else [constant]


def codes_in(code: "CodeType") -> "list[object]":
    return [part for part in parts(code) if isinstance(part, type(code))]


def dedent(text: str) -> str:
    lines = text.split("\n")
    margin = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
    return "\n".join(line[margin:] for line in lines)


def read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


OWN_FILES = {CASE + os.fsdecode(path) for path in read(CASE + ".scar/own").split(b"\0") if path}
"""The verifier, its helpers, and the tests."""
