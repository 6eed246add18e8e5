"""What a failed attempt's tests say of it, in the words that every view shares."""

from collections.abc import Sequence
from typing import Any

from runner import limits
from runner.results.row import Row
from runner.text import one_line

_LONGEST_NAME = 200


def sentences_on_tests(row: Row, most: int = limits.NAMED_TESTS) -> list[str]:
    """What a failed row knows of its tests, in sentences. Each is one printable line, and names up to `most` tests."""
    if row.passed is not False:
        return []
    failing = [name for name in row.failed_tests if name not in row.broken_tests]
    if row.repeated_mistake:
        return [f"Repeated the mistake. Failing: {_listed(row.failed_tests, most, row.failed_tests)}"]
    is_original = row.repeated_mistake is not None
    sentences = []
    if failing:
        opening = "Did not fix it. Still failing" if row.bug_fixed is False and not is_original else "Failing"
        sentences.append(f"{opening}: {_listed(failing, most, row.failed_tests)}")
    if row.broken_tests:
        broken = _listed(row.broken_tests, most, row.broken_tests)
        if row.bug_fixed:
            sentences.insert(0, f"Fixed it, but broke: {broken}")
        else:
            sentences.append(f"{'Also broke' if failing else 'Broke'}: {broken}")
    if row.skipped_tests:
        sentences.append(f"Did not run: {_listed(row.skipped_tests, most, row.skipped_tests)}")
    if row.bug_fixed and not row.broken_tests:
        sentences.insert(0, "The tests that show the bug now pass")
    return sentences


def line_on_tests(row: Row, most: int = 3) -> str:
    return ". ".join(sentences_on_tests(row, most))


def fields_on_tests(row: Row) -> dict[str, Any]:
    """The row's fields about tests, for a view in JSON."""
    names = ("failed_tests", "broken_tests", "skipped_tests", "bug_fixed", "repeated_mistake")
    return {name: getattr(row, name) for name in names}


def _listed(names: Sequence[str], most: int, stored: Sequence[str]) -> str:
    """Up to `most` names as text. `stored` is the row's list that they are from: if full, it may have been cut."""
    listed = ", ".join(one_line(name, _LONGEST_NAME) for name in names[:most])
    may_be_cut = len(stored) >= limits.NAMED_TESTS
    if len(names) > most:
        return f"{listed} and {'at least ' if may_be_cut else ''}{len(names) - most} more"
    return f"{listed} and perhaps more" if may_be_cut else listed
