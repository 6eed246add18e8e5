"""The tests inside a Rust source file, which are put back while the rest of the file may change."""

from collections.abc import Iterator, Sequence

from runner.languages.rust.source import Item, items_of, masked, tests_of
from runner.languages.settings import SettingsFormat, spliced


def _parts(text: str) -> tuple[object, object]:
    tests = tests_of(text)
    own_text = sorted((test.path, _without_lead(text, test)) for test in tests)
    rest = spliced(text, [(test.start, test.end, "") for test in tests])
    return own_text, rest.strip()


def _without_lead(text: str, item: Item) -> str:
    """An item's text from its first attribute on. A comment above that may as well belong to the item before."""
    whole = text[item.start : item.end]
    return whole[len(whole) - len(masked(whole).lstrip()) :]


def _put_back(old: str, new: str) -> str:
    missing: dict[tuple[str, ...], list[str]] = {}
    for test in tests_of(old):
        missing.setdefault(test.path, []).append(old[test.start : test.end])
    items = items_of(new)
    changes = list(_replacements(items, missing))
    module_ends = {each.path: each.end - 1 for item in items for each in item.walk() if each.kind == "mod"}
    module_ends[()] = len(new)
    for path, texts in missing.items():
        for text in texts:
            if path[:-1] not in module_ends:
                raise ValueError("the test's module is gone")
            end = module_ends[path[:-1]]
            changes.append((end, end, f"{text}\n"))
    return spliced(new, changes)


def _replacements(items: Sequence[Item], missing: dict[tuple[str, ...], list[str]]) -> Iterator[tuple[int, int, str]]:
    """The changes that put old tests back and take new ones out.

    An item with an old test's name is that test, whatever its attributes now say. It is taken from `missing`.
    """
    for item in items:
        if missing.get(item.path):
            yield item.start, item.end, missing[item.path].pop(0)
        elif item.is_test:
            yield item.start, item.end, ""
        else:
            yield from _replacements(item.children, missing)


def lines_of_tests(text: str) -> set[int]:
    """The numbers of the tests' lines, counted from 1. Empty for a file whose brackets do not balance."""
    try:
        tests = tests_of(text)
    except ValueError:
        return set()
    lines: set[int] = set()
    last, counted = 1, 0
    for test in tests:
        last += text.count("\n", counted, test.end)
        counted = test.end
        lines.update(range(last - _without_lead(text, test).count("\n"), last + 1))
    return lines


INLINE_TESTS = SettingsFormat(_parts, _put_back, ("#[test]", "cfg(test)"), may_reclaim=True)
