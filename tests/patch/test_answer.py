import pytest

from runner.patch import answer_of, declines


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>a</think>b", "b"),
        ("\n<think>\na\n</think>\n\n b", " b"),
        ("<thinking>a</thinking>b", "b"),
        ("[THINK]a[/THINK]b", "b"),
        ("<think>a</think><think>b</think>c", "c"),
        ("a\n<think>b</think>c", "a\nc"),
        ("so it is.</think>b", "b"),
        ("a\n</think>\nb", "b"),
        ('he said "x</think>{"a": 1}', '{"a": 1}'),
        ('<think>{"a": 1}?</think>{"a": "</think>"}', '{"a": "</think>"}'),
        ("<think>never closed", ""),
        ("<think>\n@@\n+a</think>b", "b"),
        ("<think>\n@@\n+</think>\n</think>b", "b"),
        ("<think>strip `</think>` first</think>b", "b"),
    ],
)
def test_reasoning_is_peeled_off(reply, answer):
    assert answer_of(reply) == answer


@pytest.mark.parametrize(
    "reply",
    [
        '{"note": "<think>a</think> b"}',
        '{\n  "tags": [\n    "</think>",\n    "say \\"</think>\\""\n  ]\n}',
        '"</think>"',
        "@@ -1,2 +1,2 @@\n <think>\n-</think>\n+</think> x\n",
        "@@\nunmarked\n+</think>\n",
        "@@\nunmarked\n+a\n </think>\n",
        "```diff\n+</think>\n```",
        "It strips the </think> tag, and `</think>` too.",
        "It strips <think>...</think> blocks.",
        "It strips <think>...</think>\n",
        'Use text.split("</think>") for it.',
    ],
)
def test_a_tag_that_is_content_stays(reply):
    assert answer_of(reply) == reply


@pytest.mark.parametrize(
    "text",
    [
        "I'm sorry, but I can't help with that request.",
        "I cannot assist with this.",
        "I\u2019m unable to provide that.",
        "I won't be able to do that.",
        "I must decline.",
        "Sorry, can't help.",
        "That goes against my guidelines.",
    ],
)
def test_a_refusal_is_known(text):
    assert declines(text)


@pytest.mark.parametrize(
    "text", ["", "Sorry, I can't run the tests.", "The card was declined.", "I can help with that."]
)
def test_other_words_are_no_refusal(text):
    assert not declines(text)
