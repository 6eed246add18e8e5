"""Rust, with `cargo test`."""

import re

from runner.failures import Reason
from runner.languages.lacks import Lack, LackMessage
from runner.languages.language import (
    REST_OF_LINE,
    EarlyExit,
    Language,
    LogSection,
    Signature,
    Syntax,
)
from runner.languages.rust.doc_tests import DOC_TESTS
from runner.languages.rust.failures import failed_checks
from runner.languages.rust.inline_tests import INLINE_TESTS, lines_of_tests
from runner.languages.rust.manifest import MANIFEST
from runner.languages.rust.recorder import RECORDERS
from runner.languages.rust.source import masked, tests_of
from runner.languages.rust.toolchain import TOOLCHAIN

_FUNCTION = re.compile(r"(\bconst\s+(?:unsafe\s+)?)?\bfn\s+\w+(?:[^{};\[]|\[[^]{}]*\])*+\{")

_SIGNATURES = (
    Signature(
        "rust-assert",
        Reason.CHECK_FAILED,
        r"^thread '.{1,300}?' (?:\(\d+\) )?panicked at (?:.*+\n|')assertion (?:failed|`)",
    ),
    Signature(
        "rust-should-panic",
        Reason.CHECK_FAILED,
        r"^note: (?:test did not panic as expected|panic did not contain expected)",
    ),
    Signature("rustc-error", Reason.SYNTAX_ERROR, r"^error(?:\[E\d++\]: |: could not compile |: aborting due to )"),
    Signature("rust-memory", Reason.OUT_OF_MEMORY, r"^memory allocation of \d++ bytes failed"),
    Signature("cargo-signal", Reason.SIGNAL, r"\(signal: \d++, SIG[A-Z]++: "),
    Signature("rust-panic", Reason.EXCEPTION, r"^thread '.{1,300}?' (?:\(\d+\) )?(?:panicked at |has overflowed its)"),
)


def _function_bodies(text: str, _: str) -> list[int]:
    """Where each function's body starts, but for tests and `const fn`. Rust runs nothing as it loads, so each exits."""
    try:
        tests = tests_of(text)
    except ValueError:
        return []
    starts = [function.end() for function in _FUNCTION.finditer(masked(text)) if not function[1]]
    return [start for start in starts if not any(test.start <= start < test.end for test in tests)]


RUST = Language(
    "Rust",
    test_files=("*_test.rs", "*_tests.rs", "tests.rs", "test_*.rs"),
    runner_files=("**/.cargo/config", "**/.cargo/config.toml", "**/.config/nextest.toml"),
    runner_settings={"*.rs": INLINE_TESTS, "Cargo.toml": MANIFEST},
    doc_tests=DOC_TESTS,
    stands_alone={(".rs",): rb"\bfn main\("},
    peeks=(r"cfg!?\((?:not\()?test\)",),
    signatures=_SIGNATURES,
    lack_messages=(
        LackMessage("crate", Lack.LIBRARY, r"(?:no matching package named|can't find crate for) `([\w-]{1,200}+)`"),
    ),
    read_failures=failed_checks,
    test_recorders=RECORDERS,
    log_sections=(
        LogSection(
            "rust",
            r"thread '.*' (?:\(\d+\) )?panicked at ",
            r"note: run with|failures:|stack backtrace:|---- ",
            rank=50,
        ),
    ),
    headlines=(r"panicked at .*:\n(.*)",),
    source_echoes={
        "Rust's assert!, C's on musl": rf"([Aa]ssertion failed: ){REST_OF_LINE}",
    },
    syntax=Syntax(
        ("rust",),
        shared_endings=(".rs",),
        # Behind a condition, or the rest would be unreachable, which a crate may deny.
        early_exit=EarlyExit(("if true { ::std::process::exit(0); }",), places=_function_bodies),
        lines_of_tests=lines_of_tests,
    ),
    toolchain=TOOLCHAIN,
)
