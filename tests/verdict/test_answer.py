import random

import pytest

from runner.patch import Rejection
from runner.verdict.answer import Answer, read_answer

A = '{"a": 1}'


@pytest.mark.parametrize(
    ("reply", "value", "repairs"),
    [
        (f"\ufeff {A}\r\n", {"a": 1}, ()),
        ("42", 42, ()),
        ('"I cannot help with that"', "I cannot help with that", ()),
        (f'<think>{{"a": 0}}</think>\n{A}', {"a": 1}, ()),
        ('{"a": "</think> ``` }"}', {"a": "</think> ``` }"}, ()),
        (f"```json\r\n{A}\r\n```", {"a": 1}, ("fence",)),
        (f"```\n{A}", {"a": 1}, ("fence",)),
        ("```json\n42\n```", 42, ("fence",)),
        (f"```json {A} ```", {"a": 1}, ("prose",)),
        (f"Sure: ```json\n{A}\n```\nDone.", {"a": 1}, ("prose",)),
        (f"Here, as {{requested}} [sic]: {A} (see [1]; use {{}} for none).", {"a": 1}, ("prose",)),
        (f"Sorry, I can't provide more than this: {A}", {"a": 1}, ("prose",)),
        (f'```json\n{A}\n```\nA wrong one would be {{"a": "1"}}.', {"a": 1}, ("prose", "fence")),
        (f'```json\n{{"a": 0,}}\n```\nCorrected:\n```json\n{A}\n```', {"a": 1}, ("prose", "fence")),
        (f'```python\nx = {{"a": 0}}\n```\n```json\n{A}\n```', {"a": 1}, ("prose", "fence")),
        (f"The list is [1, {A}].", [1, {"a": 1}], ("prose",)),
        ("The primes: [2, 3, 5]", [2, 3, 5], ("prose",)),
    ],
)
def test_json_is_found_and_each_liberty_is_named(reply, value, repairs):
    answer = read_answer(reply)
    assert (answer.value, answer.repairs) == (value, repairs)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ('{"a": 1,}', "invalid-json"),
        ("{'a': 1}", "invalid-json"),
        ('{"a": NaN}', "invalid-json"),
        ('{"a": True}', "invalid-json"),
        ('{"a": "two\nlines"}', "invalid-json"),
        (f"{{outer: {A}}}", "invalid-json"),
        (f'{{"outer": {A}, "more": [', "invalid-json"),
        (f'{{"outer": {A},}}', "invalid-json"),
        (f"[{A}, ", "invalid-json"),
        (f"[1, {A}", "invalid-json"),
        (f"{A}}}", "invalid-json"),
        (f'{A}, "b": 2}}', "invalid-json"),
        (f"```json\n{A} // why\n```", "invalid-json"),
        (f'```json\n{A}\n```\nOr rather:\n```json\n{{"a": 2\n```', "invalid-json"),
        ("[" * 100_000, "invalid-json"),
        ("The payee is Acme.", "invalid-json"),
        ("I can't help with that [1].", "declined"),
        ("<think>hm</think>", "no-answer"),
        ('"' + "x" * 5_000_000 + '"', "too-large"),
    ],
    ids=lambda value: value[:30],
)
def test_broken_json_is_not_mended(reply, reason):
    assert read_answer(reply).reason == reason


@pytest.mark.parametrize(
    ("reply", "whole"),
    [('{"a": [1', False), ("12", False), ("", False), ("As [1] has i", False), (f"{A}\nAs you s", True)],
)
def test_a_cut_reply_is_truncated_unless_its_json_is_whole(reply, whole):
    answer = read_answer(reply, cut_off=True)
    assert isinstance(answer, Answer) if whole else answer.reason == "truncated"


def test_no_reply_makes_it_raise():
    pieces = [*'{}[]",:\\\n 1', "```", "```json\n", "<think>", "</think>", "null", A, "\ud800"]
    chance = random.Random(1)
    for _ in range(3000):
        reply = "".join(chance.choices(pieces, k=chance.randrange(25)))
        assert isinstance(read_answer(reply, cut_off=chance.random() < 0.2), Answer | Rejection)


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ('{"tags": ["a"]}\nI set tags to ["a"].', {"tags": ["a"]}),
        (f"Here: [{A}]", [{"a": 1}]),
        ("[1]", [1]),
        ("The payee is Acme [1].\n- [ ] pay", None),
    ],
)
def test_where_an_object_is_wanted_a_list_in_prose_yields(reply, value):
    answer = read_answer(reply, wants_object=True)
    assert answer.value == value if value else answer.reason == "invalid-json"
