import pytest

from runner import limits
from runner.cases.prompt import check_size, messages_for
from runner.errors import InputError


def sent(space, files):
    space.case(files=files)
    (message,) = messages_for(space.load())
    return message["content"]


def test_the_model_gets_the_prompt_and_the_starter_and_nothing_else(space):
    private = ("origin.md", "solution.patch", "check.py", "hidden/t.py", "data.txt", "known-bad/a.patch")
    text = sent(space, dict.fromkeys(private, "# PRIVATE\n"))
    assert "Make answer() return 42." in text
    assert "## app.py\n```\ndef answer():\n    return 41\n```" in text
    assert "unified diff" in text
    assert "PRIVATE" not in text


def test_binary_and_unshown_files_are_only_named(space):
    text = sent(
        space, {"starter/a.bin": b"\0BYTES", "starter/big.txt": "TEXT", "case.toml": "show = ['*.py', '*.bin']"}
    )
    assert "## a.bin (binary, 6 bytes)" in text
    assert "## big.txt (not shown, 4 bytes)" in text
    assert "BYTES" not in text and "TEXT" not in text


def test_a_file_cannot_close_its_own_fence(space):
    assert "## README.md\n````\n```sh\nrun\n```\n````" in sent(space, {"starter/README.md": "```sh\nrun\n```\n"})


def test_what_the_text_cannot_show_is_said(space):
    text = sent(space, {"starter/old.ini": b"caf\xe9\r\nx"})
    assert "## old.ini (not UTF-8, shown as Latin-1, CRLF line ends, no newline at the end)\n```\ncafé\nx\n" in text


def test_the_prompt_says_which_files_are_protected(space):
    assert "test_app.py" in sent(space, {"starter/test_app.py": "x = 1\n"}).partition("# Your reply")[2]


def test_a_prompt_over_the_limit_names_its_largest_file(space):
    space.case(files={"starter/dump.sql": "x" * limits.PROMPT_BYTES})
    with pytest.raises(InputError, match=r"starter/dump.sql: .* over the limit of 2 MiB"):
        check_size(space.load())
    space.write("tasks/answer/case.toml", "show = ['*.py']")
    check_size(space.load())
