import random

import pytest

from runner.limits import LOG_END_BYTES, LOG_HEAD_BYTES, MIB
from runner.sandbox.log import LogKeeper

KEPT = LOG_HEAD_BYTES + LOG_END_BYTES
VERDICT = '{"task": "é", "passed": false, "stderr_tail": "expected 43"}'
WATCH = [r'"passed": false']


def kept(data, watch=(), piece=65_536):
    keeper = LogKeeper(watch)
    for at in range(0, len(data), piece):
        keeper.add(data[at : at + piece])
    return keeper.text()


def filler(count):
    return (("ü" * 40 + "\n").encode() * (count // 81 + 1))[:count]


def test_a_log_within_the_limit_is_kept_whole_wherever_its_characters_are_split():
    text = "x" + "✓" * (KEPT // 3 - 1)
    assert kept(text.encode(), piece=1000) == text


def test_bytes_that_are_not_text_are_replaced():
    assert kept(b"a\xffb") == "a\ufffdb"


def test_a_longer_log_keeps_its_start_and_end_and_says_how_much_is_missing():
    log = kept(b"h" * LOG_HEAD_BYTES + b"m" * 5_000_000 + b"e" * LOG_END_BYTES)
    assert log == f"{'h' * LOG_HEAD_BYTES}\n[… 5,000,000 bytes left out …]\n{'e' * LOG_END_BYTES}"


@pytest.mark.parametrize("border", [LOG_HEAD_BYTES, LOG_HEAD_BYTES + MIB, 3 * MIB - LOG_END_BYTES + 1000])
def test_a_watched_line_is_kept_whole_even_across_a_border(border):
    line = f"\n{VERDICT}\n".encode()
    for at in range(border - len(line) - 2, border + 3, 3):
        data = filler(at) + line + filler(3 * MIB + 1000 - at - len(line))
        assert VERDICT in kept(data, WATCH).splitlines(), at


def test_the_size_of_the_pieces_does_not_matter():
    data = filler(2 * MIB) + f"\n{VERDICT}\n".encode() + filler(2 * MIB)
    sizes = random.Random(1).sample(range(500, 5 * MIB), 5)
    assert len({kept(data, WATCH, piece) for piece in (777, *sizes)}) == 1


def test_a_match_is_kept_from_the_middle_of_an_endless_line():
    log = kept(b"\xff" * 3 * MIB + VERDICT.encode() + b"\xff" * 3 * MIB, WATCH)
    assert VERDICT in log
    assert len(log) < KEPT + 100_000


def test_a_flood_of_matches_is_bounded_and_hides_no_other_pattern():
    flood = b"".join(b"%d passed\n" % number for number in range(300_000))
    log = kept(flood + VERDICT.encode() + b"\n" + flood, [r"\d+ passed", *WATCH])
    assert VERDICT in log
    assert len(log) < KEPT + 10_000


@pytest.mark.parametrize(("pattern", "text"), [(r"^Ran \d+\n\nOK$", "Ran 3\n\nOK"), (r"(?i)^all good$", "ALL GOOD")])
def test_patterns_may_be_anchored_span_lines_or_ignore_case(pattern, text):
    assert f"\n{text}\n" in kept(filler(2 * MIB) + f"\n{text}\n".encode() + filler(2 * MIB), [pattern])


def test_a_pattern_that_matches_nothing_at_all_ends():
    assert len(kept(b"\n" * 4 * MIB, ["", "x*"])) < KEPT + 1000
