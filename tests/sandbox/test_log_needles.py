import re

import pytest

from runner.sandbox.log_needles import needles


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"\d+ passed", [" passed"]),
        (r'[{,]? ?"passed"\s*:\s*false\b', ['"passed"']),
        (r"^(OK|all \d+ good)$", ["OK", " good"]),
        (r"(?:naïve )+x", ["naïve "]),
        (r"(optional)?x", ["x"]),
        (r"colou?r", ["colo"]),
        (r"(?!never)x", ["x"]),
        (r"(?x) a b c", ["abc"]),
        (r"ab\ufffdc", ["ab"]),
        (r"(?i:passed)x", ["x"]),
        (r"(?i)passed", [""]),
        (r"passed|\d", ["passed", ""]),
        (r"\ud800", [""]),
        (r"", [""]),
    ],
)
def test_only_text_that_every_match_holds_is_a_needle(pattern, expected):
    assert [needle.decode() for needle in needles(re.compile(pattern))] == expected
