"""How each tool says that it failed. tests/verdict/captures/ holds real output for every row.

Patterns start at a line's start or at a literal, and repeat possessively or within bounds, so that searching is linear.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from runner.failures import Reason

_QUIET = Reason.CHECK_FAILED


@dataclass(frozen=True)
class Signature:
    name: str
    reason: Reason
    pattern: str
    """A failed assertion's `message` group is searched for a crash that it relays."""
    mere_words: bool = False
    """Anyone might write this, so it does not count inside an assertion's message."""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.M)


_INDENTED = r"(?P<message>.*+(?:\n[ \t].*+)*+)"
_JAVA_THROWN = r'^(?:Exception in thread ".{1,200}?" | ++=> )?'
_JAVA_ASSERTION = r"[\w.$]{0,200}(?:Assertion\w{0,20}|ComparisonFailure|MultipleFailuresError)\b"
_C_PLACE = r"^[^\s:]++:\d++:(?:\d++:)? "

SIGNATURES = (
    # Failed assertions.
    Signature("doctest-failure", _QUIET, r"^Expected(?::\n(?:    .*+\n)++| nothing\n)Got(?::| nothing)$"),
    Signature(
        "node-assert",
        _QUIET,
        r"^[ \t]*+(?:Uncaught )?AssertionError \[ERR_ASSERTION\]: (?P<message>(?:.*+\n(?! *+code: 'ERR_A)){0,60}+)",
    ),
    Signature("node-tap-assert", _QUIET, r"^ ++code: 'ERR_ASSERTION'$"),
    Signature("go-test-fail", _QUIET, rf"^--- FAIL: {_INDENTED}(?!\npanic: )"),
    Signature("rust-assert", _QUIET, r"^thread '.{1,300}?' (?:\(\d+\) )?panicked at (?:.*+\n|')assertion (?:failed|`)"),
    Signature("rust-should-panic", _QUIET, r"^note: (?:test did not panic as expected|panic did not contain expected)"),
    Signature("java-assert", _QUIET, rf"{_JAVA_THROWN}(?=\w++\.){_JAVA_ASSERTION}{_INDENTED}"),
    Signature("c-assert", _QUIET, r": Assertion [`'].{1,1000}' failed\.$|^Assertion failed: .{1,1000}\)$"),
    Signature("googletest-failure", _QUIET, r"^[^\s:]++:\d++: Failure$"),
    # Code that does not compile, link or load.
    Signature("bash-syntax", Reason.SYNTAX_ERROR, r"^[^\s:]++: (?:-c: |eval: )?line \d++: syntax error[ :]"),
    Signature("py-compile", Reason.SYNTAX_ERROR, r"^Sorry: (?:Indentation|Tab)Error: "),
    Signature("sh-syntax", Reason.SYNTAX_ERROR, r"^[^\s:]++: \d++: Syntax error: "),
    Signature("node-syntax", Reason.SYNTAX_ERROR, r"^(?:# )?(?: *+\^++ *+)?\n(?:\n|#? ?)SyntaxError: "),
    Signature("typescript-error", Reason.SYNTAX_ERROR, r"^[^\s:(]++(?:\(\d++,\d++\):|:\d++:\d++ -) error TS\d++: "),
    Signature("go-build", Reason.SYNTAX_ERROR, r"^(?:vet: )?[^\s:]++(?<=\.go):\d++:\d++: |\[(?:build|setup) failed\]$"),
    Signature("rustc-error", Reason.SYNTAX_ERROR, r"^error(?:\[E\d++\]: |: could not compile |: aborting due to )"),
    Signature("compiler-error", Reason.SYNTAX_ERROR, rf"{_C_PLACE}(?:fatal )?error: "),
    Signature(
        "linker-error", Reason.SYNTAX_ERROR, r"^(?:collect2: error: ld returned|clang\S*+ error: linker command)"
    ),
    # Memory.
    Signature("node-heap", Reason.OUT_OF_MEMORY, r"^(?:# )?FATAL ERROR: .{0,200}out of memory"),
    Signature("go-memory", Reason.OUT_OF_MEMORY, r"^fatal error: (?:runtime: )?(?:out of memory|cannot allocate)"),
    Signature("rust-memory", Reason.OUT_OF_MEMORY, r"^memory allocation of \d++ bytes failed"),
    Signature("java-memory", Reason.OUT_OF_MEMORY, rf"{_JAVA_THROWN}java\.lang\.OutOfMemoryError"),
    Signature("cxx-memory", Reason.OUT_OF_MEMORY, r"^terminate called after throwing an instance of 'std::bad_alloc'"),
    # The verifier's own time limits.
    Signature("timeout-kill", Reason.VERIFIER_TIMEOUT, r"^[^\s:]++: line \d++: ++\d++ Killed ++timeout "),
    Signature("pytest-timeout", Reason.VERIFIER_TIMEOUT, r"^\+{3,200} Timeout \+{3}"),
    Signature("faulthandler-timeout", Reason.VERIFIER_TIMEOUT, r"^Timeout \(\d++:\d\d:\d\d[.\d]*+\)!$"),
    Signature("subprocess-timeout", Reason.VERIFIER_TIMEOUT, r"' timed out after [\d.]++ seconds", mere_words=True),
    Signature(
        "node-test-timeout", Reason.VERIFIER_TIMEOUT, r"'test timed out after \d++ms'|code: 'ETIMEDOUT',\n +sysc"
    ),
    Signature("go-test-timeout", Reason.VERIFIER_TIMEOUT, r"^panic: test timed out after "),
    Signature(
        "junit-timeout",
        Reason.VERIFIER_TIMEOUT,
        r"\.TestTimedOutException: |\.TimeoutException: .{0,200} timed out after \d",
    ),
    # Signals, and what a sanitizer stops before it becomes one.
    Signature(
        "shell-signal",
        Reason.SIGNAL,
        r"^(?:[^\s:]++: line \d++: ++\d++ |make\S*+ \*\*\* \[.{0,200}\] )?"
        r"(?:Segmentation fault|Bus error|Illegal instruction|Floating point exception|Aborted)(?: {2}| ?\(core|$)",
        mere_words=True,
    ),
    Signature("python-fatal", Reason.SIGNAL, r"^.{0,200}?Fatal Python error: ", mere_words=True),
    Signature("go-signal", Reason.SIGNAL, r"^signal: (?:segmentation fault|aborted|bus error|killed)", mere_words=True),
    Signature("cargo-signal", Reason.SIGNAL, r"\(signal: \d++, SIG[A-Z]++: "),
    Signature("sanitizer", Reason.SIGNAL, r"^(?:==\d++== ?ERROR|WARNING|SUMMARY): \w{1,30}Sanitizer"),
    Signature("undefined-behaviour", Reason.SIGNAL, rf"{_C_PLACE}runtime error: "),
    # Uncaught exceptions and their like.
    Signature("doctest-exception", Reason.EXCEPTION, r"^Exception raised:\n    Traceback "),
    Signature(
        "pytest-internal",
        Reason.EXCEPTION,
        r"^INTERNALERROR> |^!++ Interrupted: \d++ errors? during collection|^E ++fixture '\w++' not found$",
    ),
    Signature(
        "shell-error",
        Reason.EXCEPTION,
        r"^[^\s:]++: (?:line )?\d++: .{1,300}(?:: (?:command )?not found|: unbound variable|: parameter not set"
        r"|: [Bb]ad substitution|: Permission denied|: No such file or directory|\(error token is .{0,100})$",
        mere_words=True,
    ),
    Signature(
        "python-cannot-start", Reason.EXCEPTION, r"^\S{0,200}python[\d.]*+: (?:No module named |can't open file )"
    ),
    Signature(
        "node-exception",
        Reason.EXCEPTION,
        r"^[ #]*+(?!Assertion)\w{0,60}Error(?: \[\w++\])?: .*+\n(?:.*+\n){0,8}?[ #]++at .{1,500}:\d++:\d++\)?(?: \{)?$",
        mere_words=True,
    ),
    Signature("node-uncaught", Reason.EXCEPTION, r"^(?:# )?Node\.js v\d++\.\d++\.\d++$"),
    Signature("node-tap-exception", Reason.EXCEPTION, r"^ ++name: '(?!Assertion)\w{0,60}Error'$|^ ++stack: \|-$"),
    Signature("go-panic", Reason.EXCEPTION, r"^goroutine \d++ (?:gp=.{0,80})?\[.{1,80}\]:$"),
    Signature("rust-panic", Reason.EXCEPTION, r"^thread '.{1,300}?' (?:\(\d+\) )?(?:panicked at |has overflowed its)"),
    Signature(
        "java-exception",
        Reason.EXCEPTION,
        rf"{_JAVA_THROWN}(?!{_JAVA_ASSERTION})[\w.$]++(?::.*+)?\n(?:\tat | {{7}})[\w.$/@<>-]++\("
        r"|^Error: Could not find or load main class ",
    ),
    Signature("cxx-exception", Reason.EXCEPTION, r"^(?:terminate called |libc\+\+abi: terminating )"),
    Signature("googletest-exception", Reason.EXCEPTION, r"^unknown file: Failure\n(?:Unknown )?C\+\+ exception"),
    # A verifier that applies the reply itself.
    Signature(
        "patch-malformed",
        Reason.MALFORMED_DIFF,
        r"^error: (?:corrupt patch|No valid patches|unrecognized input|patch fragment without header)"
        r"|^patch: \*{4} (?:malformed patch|Only garbage|unexpected end)",
    ),
    Signature(
        "patch-does-not-apply",
        Reason.DOES_NOT_APPLY,
        r"^error: .{1,500}: patch does not apply$|^\d++ out of \d++ hunks? (?:FAILED|ignored)",
    ),
)

PYTHON_EXCEPTIONS = {
    "SyntaxError": Reason.SYNTAX_ERROR,
    "IndentationError": Reason.SYNTAX_ERROR,
    "TabError": Reason.SYNTAX_ERROR,
    "PyCompileError": Reason.SYNTAX_ERROR,
    "MemoryError": Reason.OUT_OF_MEMORY,
    "_ArrayMemoryError": Reason.OUT_OF_MEMORY,
    "TimeoutExpired": Reason.VERIFIER_TIMEOUT,
}
"""By the class's own name. Any other is an `exception`."""

SIGNALS = {
    4: "SIGILL",
    5: "SIGTRAP",
    6: "SIGABRT",
    7: "SIGBUS",
    8: "SIGFPE",
    9: "SIGKILL",
    11: "SIGSEGV",
    13: "SIGPIPE",
    14: "SIGALRM",
    15: "SIGTERM",
    24: "SIGXCPU",
    25: "SIGXFSZ",
    31: "SIGSYS",
}
"""Linux's numbers, whatever the host is."""


def reason_of_status(status: int) -> Reason | None:
    """What an exit status says by itself. A signal is 128 + N to a shell, -N to Python, and 256 - N if passed on."""
    signal = signal_of(status)
    if status == 124 or signal in ("SIGALRM", "SIGXCPU"):
        return Reason.VERIFIER_TIMEOUT
    return Reason.SIGNAL if signal else None


def signal_of(status: int) -> str | None:
    return SIGNALS.get(-status if status < 0 else 256 - status if status in (245, 247, 250) else status - 128)
