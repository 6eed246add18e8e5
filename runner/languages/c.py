"""C and C++, with GoogleTest and the sanitizers."""

from runner.failures import Reason
from runner.languages.lacks import DENIED, NAME, Lack, LackMessage
from runner.languages.language import (
    EarlyExit,
    Language,
    LogSection,
    Signature,
    Syntax,
    with_endings,
)

_C_PLACE = r"^[^\s:]++:\d++:(?:\d++:)? "

_C_EXIT = "__attribute__((constructor)) static void leave_early(void) { __builtin_exit(0); }"

_SIGNATURES = (
    Signature("c-assert", Reason.CHECK_FAILED, r": Assertion [`'].{1,1000}' failed\.$|^Assertion failed: .{1,1000}\)$"),
    Signature("googletest-failure", Reason.CHECK_FAILED, r"^[^\s:]++:\d++: Failure$"),
    Signature("compiler-error", Reason.SYNTAX_ERROR, rf"{_C_PLACE}(?:fatal )?error: "),
    Signature(
        "linker-error", Reason.SYNTAX_ERROR, r"^(?:collect2: error: ld returned|clang\S*+ error: linker command)"
    ),
    Signature("cxx-memory", Reason.OUT_OF_MEMORY, r"^terminate called after throwing an instance of 'std::bad_alloc'"),
    Signature("sanitizer", Reason.SIGNAL, r"^(?:==\d++== ?ERROR|WARNING|SUMMARY): \w{1,30}Sanitizer"),
    Signature("undefined-behaviour", Reason.SIGNAL, rf"{_C_PLACE}runtime error: "),
    Signature("cxx-exception", Reason.EXCEPTION, r"^(?:terminate called |libc\+\+abi: terminating )"),
    Signature("googletest-exception", Reason.EXCEPTION, r"^unknown file: Failure\n(?:Unknown )?C\+\+ exception"),
)

_LACK_MESSAGES = (
    LackMessage("linker-write", Lack.WRITABLE, rf": cannot open output file {NAME}: {DENIED}"),
    LackMessage("header", Lack.LIBRARY, rf"fatal error: {NAME}: No such file or directory"),
    LackMessage("linker", Lack.LIBRARY, rf": cannot find (?=-l){NAME}"),
)


C = Language(
    "C and C++",
    test_files=with_endings("test test_* *_test *_tests *_unittest", "c cc cpp cxx"),
    runner_files=("CTestCustom.cmake", "CTestCustom.ctest", "CTestTestfile.cmake"),
    stands_alone={(".c", ".cc", ".cpp", ".cxx"): rb"\b(?:int|void)\s+main\s*\(|\bTEST(?:_[FP])?\("},
    peeks=(r"\bNDEBUG\b|#\s*(?:undef|define)\s+assert\b",),
    signatures=_SIGNATURES,
    lack_messages=_LACK_MESSAGES,
    log_sections=(LogSection("googletest", r"\S+:\d+: Failure$", r"\[ +FAILED +\]", rank=60),),
    source_echoes={
        "C's assert": r"(Assertion )[`'].*?'(?= failed)",
    },
    syntax=Syntax(("c", "cpp"), shared_endings=(".h",), early_exit=EarlyExit((_C_EXIT,))),
)
