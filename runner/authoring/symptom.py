"""What goes wrong on the starter under any test runner, read from its log: the call, and the failure's message."""

import re
from collections.abc import Iterator

from runner.authoring.draft import Draft
from runner.authoring.rehearsal import Rehearsal
from runner.authoring.written_calls import calls_at, calls_in_row

_MOST_EXAMPLES = 4
_MOST_LOG_LINES = 30
_FAILURE = r"(?i)assert|expected|\bwant\b|\bgot\b|\w*error\b|panic|_test\.go:\d+: |^\s*(?:left|right|actual|received):"
_NOISE = (
    r"RUST_BACKTRACE|^(?:=== |--- |test |ok |#|at |File \"|self\.assert|assert\w* ?[(!]|assert |raise |[\d ]*\||-->)"
    r"|^error: (?:test failed|\d+ target|could not compile|aborting)|^For more information"
    r"|^[✓✔] |^warning|^panic\(|\[recovered\]$"
)
_PLACE = re.compile(r"([\w./-]+\.\w+):(\d+)(?::\d+)?:? ?")
_TEST_STARTS = re.compile(r"thread '(.*?)' (?:\(\d+\) )?panicked at |=== (?:RUN|CONT|NAME) +(\S+)")
_STACK_FRAME = re.compile(r"/\S+\.go:\d+(?: \+0x\w+)?$")
_OLD_PANIC = re.compile(r"(panicked at )'((?s:.{0,5000}?))', (\S+:\d+:\d+)$", re.M)
"""Before Rust 1.73 the message came before the place."""
_ASSERTION = re.compile(r"^ +(?:self\.)?(assert.*[^(,\n])\n(?: +[~^]+\n)?(?=AssertionError\b)", re.M)
"""Outside pytest, only the source line in a traceback says what was called."""


def symptom_of(draft: Draft, rehearsal: Rehearsal) -> list[str]:
    """Gives the lines of a report from the starter's log, with an empty one between tests."""
    lines = list(_from_log(draft, rehearsal))
    if rehearsal.before.outcome.timed_out:
        lines.append("The run never ends.")
    return lines


def how_many_to_show(examples: int) -> int:
    """At least a third are kept back, so that a patch which only special-cases the prompt's examples fails."""
    return max(1, min(_MOST_EXAMPLES, 2 * examples // 3))


def title_of(test: str) -> str:
    """`Last short page` for `tests/test_pager.py::test_last_short_page[3]`. The file would point at the fault."""
    name = test.partition("[")[0].rpartition("::")[2]
    words = re.sub(r"^[Tt]est_?", "", name).replace("_", " ").strip() or "check"
    return words[0].upper() + words[1:]


def _from_log(draft: Draft, rehearsal: Rehearsal) -> Iterator[str]:
    before, after = rehearsal.before, rehearsal.after
    failed = [name for name in before.failed if name not in after.failed]
    passing_lines = set(map(str.strip, after.log.splitlines()))
    log = _OLD_PANIC.sub(r"\1\3:\n\2", before.log)
    log = _ASSERTION.sub(r"This fails: \1\n", log)
    # A log names a test without the package or the binary that its recorded name has.
    still_failing = {name.partition(" (")[0].rpartition(".")[2] for name in after.failed}
    failures = [
        (test, line) for test, line in _failure_lines(log) if line not in passing_lines and test not in still_failing
    ]
    if failed and not any(test for test, _ in failures):
        yield f"What goes wrong: {'; '.join(map(title_of, failed[:_MOST_EXAMPLES]))}."
    tests = list(dict.fromkeys(test for test, _ in failures if test))
    shown = {"", *tests[: how_many_to_show(len(tests))]}
    failures = [(test, line) for test, line in failures if test in shown]
    last_test, last_calls = "", list[str]()
    for test, line in failures[:_MOST_LOG_LINES]:
        if test != last_test:
            yield from ("", f"{title_of(test)}:")
            last_test, last_calls = test, []
        place = _PLACE.search(line)
        message = line.replace(place[0], "") if place else line
        calls = calls_in_row(draft, test, message)
        if place and not calls:
            calls = calls_at(draft, place[1], int(place[2]))
        if calls and calls != last_calls:
            yield from (f"    {call}" for call in calls)
            last_calls = calls
        if message and not _STACK_FRAME.match(line):
            yield f"        {message}"


def _failure_lines(log: str) -> Iterator[tuple[str, str]]:
    """Those that tell of a failure, and the rest of such a message. Each with its test, where the log names it."""
    test, in_message = "", False
    for line in log.splitlines():
        text = line.strip()
        if start := _TEST_STARTS.match(text):
            test, text = start[1] or start[2], text[start.end() :]
            in_message = bool(text)
        if _STACK_FRAME.match(text):
            in_message = False
            yield test, text
        elif not text or re.search(_NOISE, text) or re.match(r"FAIL\b|PASS$|note: |exit status", text):
            in_message = False
        elif in_message or re.search(_FAILURE, text):
            in_message = in_message or bool(_PLACE.search(text))
            yield test, text
