"""Runs a verifier's Python program as Python would, and says who ended its process.

    python3 launcher TOKEN check.py      marks the ending in the log, where runner/verdict/marks.py reads it
    at the start of any other Python     records an ending by starter code, for runner/verdict/early_exits.py

This file runs inside the sandbox, on Python 3.6 or later. It imports only what Python has loaded already, so that it
starts fast and the program's own modules shadow the same names as ever.
"""

import os
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType, TracebackType
    from typing import Any

FOLDER = "/case/.scar/"
EXITS = "/run/lock/.scar-exits"
NAME = "<frozen scar>"
"""Coverage tools take code of this name for Python's own."""


def read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def load(source: bytes) -> "dict[str, Any]":
    names = {"__name__": "scar"}
    exec(compile(source, NAME, "exec", dont_inherit=True), names)
    return names


class Program:
    """Runs the main program. A subclass passes on how it ends: `done`, `failed`, or `starter` and where."""

    def __init__(self, name: str, code: "CodeType | None", source: bytes) -> None:
        self.name, self.code, self.source = name, code, source
        self.pid = os.getpid()
        self.libraries = tuple(os.path.join(path, "") for path in sys.path[1:] if path and not path.startswith("/case"))
        self.ending = ""
        self.blame = read(FOLDER + "blame")  # Compiled only for an exit that is not plainly the program's own.

    def say(self, ending: str, status: object = 0) -> None:
        self.ending = ending

    def run(self, main: "Callable[..., object]", *args: object) -> None:
        for name in ("_exit", "execv", "execve"):
            hook = ExitHook(name, self)
            setattr(os, name, hook)
            setattr(posix, name, hook)
        try:
            main(*args)
        except SystemExit as ending:
            self.leave(ending)
            raise
        except BaseException:
            self.say("failed")
            self.hide_from_the_traceback()
            raise
        self.say("done")

    def leave(self, ending: SystemExit) -> None:
        frames, traceback = [], ending.__traceback__
        while traceback:
            frames.append((traceback.tb_frame, traceback.tb_lineno))
            traceback = traceback.tb_next
        status = ending.code % 256 if isinstance(ending.code, int) else ending.code is not None
        place = self.starters_place(frames[::-1])
        self.say("starter " + place if place else "failed" if status else "done", status)

    def starters_place(self, frames: "list[tuple[FrameType, int]]") -> "str | None":
        """Where starter code calls for the exit. It is "" if the verifier does, and None if only libraries do."""
        frames = [each for each in frames if not each[0].f_code.co_filename.startswith((FOLDER, "<frozen "))]
        if frames and frames[0][0].f_code is self.code:
            return ""
        place: str | None = load(self.blame)["starters_place"](self, frames)
        return place

    def hide_from_the_traceback(self) -> None:
        """Keeps this file's frames out of the traceback that Python prints for the uncaught exception."""
        real_hook = sys.excepthook

        def hook(kind: "Any", error: BaseException, traceback: "TracebackType | None") -> None:
            sys.excepthook = real_hook
            while traceback and traceback.tb_frame.f_code is not Program.run.__code__:
                traceback = traceback.tb_next
            sys.last_traceback = traceback = traceback.tb_next if traceback else None
            try:
                real_hook(kind, error.with_traceback(traceback), traceback)
            except SystemExit as ending:
                self.leave(ending)
                raise

        sys.excepthook = hook


class ExitHook:
    """Stands in for a function of `os` that ends the process without unwinding it."""

    def __init__(self, name: str, program: Program) -> None:
        self.real = self.__wrapped__ = getattr(posix, name)
        self.program = program
        self.__name__ = self.__qualname__ = name
        self.__module__ = "posix"

    def __reduce__(self) -> str:
        return self.__name__

    def __call__(self, *args: object, **named: object) -> None:
        program, before = self.program, self.program.ending
        if os.getpid() == program.pid and not self.has_passed():
            frames = []
            frame: FrameType | None = sys._getframe()
            while frame and frame.f_code is not Program.run.__code__:
                frames.append((frame, frame.f_lineno))
                frame = frame.f_back
            place = program.starters_place(frames)
            # With no caller, it was handed to a timer or to atexit.
            if place is None and (before == "failed" or self.__name__.encode() not in program.source):
                place = "a hook or a thread"
            program.say("starter " + place if place else "done", args[0] if self.__name__ == "_exit" and args else 0)
        try:
            self.real(*args, **named)
        finally:
            program.say(before)

    def has_passed(self) -> bool:
        """Whether the program has nothing left to do, so that it no longer matters who ends the process."""
        threading = sys.modules.get("threading")
        threads = threading.enumerate() if threading else []
        busy = any(not thread.daemon and thread.name != "MainThread" and thread.is_alive() for thread in threads)
        return self.program.ending == "done" and not busy and b"atexit" not in self.program.source


class Check(Program):
    """check.py, which passes only with a last mark of `done`. So no way of ending its process goes unseen."""

    def __init__(self, token: str, script: str) -> None:
        super().__init__(script, None, read(script))
        self.token, self.marks = token, 0
        # A descriptor of its own, so that redirecting stdout and stderr hides no mark.
        self.log = os.fstat(2)[1:3]
        try:
            os.dup2(2, 200, inheritable=False)
            self.descriptors = [200, 2, 1]
        except OSError:
            self.descriptors = [os.dup(2), 2, 1]
        # A test may have mocked `os` by the time of a mark.
        self.getpid, self.fstat, self.write = os.getpid, os.fstat, os.write

    def say(self, ending: str, status: object = 0) -> None:
        if self.getpid() != self.pid:
            return
        self.ending = ending
        self.marks += 1
        line = f"<scar {self.token} {self.marks} {' '.join(ending.split())[:300]}>\n"
        for descriptor in self.descriptors:
            try:
                if self.fstat(descriptor)[1:3] == self.log:
                    self.write(descriptor, line.encode("utf-8", "replace"))
                    return
            except OSError:
                continue

    def launch(self) -> None:
        """Gives the interpreter the state that `python3 check.py` starts with."""
        path = os.path.abspath(self.name) if sys.version_info >= (3, 9) else self.name
        try:
            self.code = compile(self.source, path, "exec", dont_inherit=True)
        except (SyntaxError, ValueError) as error:
            self.say(f"unparsed {getattr(error, 'lineno', None) or 1}: {getattr(error, 'msg', error)}")
            sys.exit(1)
        module = type(sys)("__main__")
        vars(module).update(__file__=path, __cached__=None, __builtins__=sys.modules["builtins"])
        vars(module)["__loader__"] = type(globals()["__loader__"])("__main__", path)
        if sys.version_info < (3, 14):
            vars(module)["__annotations__"] = {}
        self.own_module = sys.modules["__main__"]  # Python clears the globals of a module that nothing refers to.
        sys.modules["__main__"] = module
        sys.argv[:] = [self.name]
        if hasattr(sys, "orig_argv"):
            sys.orig_argv[1:] = [self.name]
        if sys.path[0] == os.path.dirname(FOLDER):
            sys.path[0] = os.getcwd()
        self.say("started")
        self.run(exec, self.code, vars(module))


class OtherProgram(Program):
    """Any other program that the verifier starts. It may be the very code under test, which is free to exit."""

    def say(self, ending: str, status: object = 0) -> None:
        place = ending.partition("starter ")[2] if not status else ""
        if os.getpid() == self.pid and (place or self.ending.startswith("starter ")):
            line = "\t".join(" ".join(field.split()) for field in (str(self.pid), self.name, place)) + "\n"
            try:
                with open(EXITS, "ab") as file:
                    file.write(line.encode("utf-8", "replace"))
            except OSError:
                pass
        self.ending = ending


def take_over(frame: "FrameType", event: str, argument: object) -> None:
    """A profile function that waits for the main program's first frame, and runs the program in that frame's place.

    Nothing else shows where an uncaught SystemExit came from.
    """
    if frame.f_back is not None or event != "call":
        return
    code = frame.f_code
    if code.co_name == "_run_module_as_main":
        sys.setprofile(None)
        module, alter_argv = (frame.f_locals[name] for name in code.co_varnames[:2])
        top = module.partition(".")[0]
        if top == "doctest" or os.path.exists(top) or os.path.exists(top + ".py"):
            sys.call_tracing(OtherProgram(module, None, b"").run, (frame.f_globals[code.co_name], module, alter_argv))
            raise SystemExit
    elif frame.f_globals.get("__name__") == "__main__":
        sys.setprofile(None)
        is_inline = code.co_filename in ("<string>", "<stdin>")
        path = os.path.abspath(code.co_filename)
        if is_inline or (path.startswith(("/case/", "/tmp/")) and not path.startswith(FOLDER)):
            name = "inline Python" if is_inline else os.path.basename(path)
            program = OtherProgram(name, code, b"" if is_inline else read(path))
            sys.call_tracing(program.run, (exec, code, frame.f_globals))
            raise SystemExit


if __name__ == "__main__":
    Check(*sys.argv[1:3]).launch()
else:
    load(read(FOLDER + "record_python_tests"))
    # What a test runs is its data, and the test judges how that ends.
    is_under_a_test = "PYTEST_CURRENT_TEST" in os.environ
    if not (is_under_a_test or sys.flags.inspect):
        sys.setprofile(take_over)
