import re

import pytest

from runner.text import printable, words_in


@pytest.mark.parametrize("code", [0x061C, 0x200E, 0x200F, *range(0x2028, 0x202F), *range(0x2066, 0x206A)])
def test_what_reorders_or_breaks_a_line_is_spelled_out(code):
    assert printable(f"a{chr(code)}b") == f"a\\u{code:04x}b"


@pytest.mark.parametrize(("name", "text"), [("failures.jsonl", ""), ("corpus/a.json", "{\n"), ("scar.toml", "[run]\n")])
def test_a_conflict_marker_is_called_one(space, name, text):
    space.write(name, f"{text}<<<<<<< HEAD\n=======\n>>>>>>> theirs\n")
    assert "conflict marker from git" in space.scar("run", "-m", "reference", status=2).stderr


def test_words_are_those_that_the_regex_finds():
    texts = [b"def f(a_b, c2):\r\n\treturn a_b.x\x1cy\x00z", "naïve—café «mot»".encode(), b"caf\xe9;\xc3(x", b"end"]
    assert words_in(texts) == {word for text in texts for word in re.findall(r"\w+", text.decode(errors="replace"))}
