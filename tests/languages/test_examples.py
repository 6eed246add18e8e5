import pytest

from runner.languages.python.examples import Failure, example_of
from runner.languages.python.hard_coding import hard_coded

CONFTEST = (
    b"import pytest\n@pytest.fixture\ndef db():\n    db = Database()\n    db.add(1)\n    yield db\n    db.close()\n"
)


@pytest.mark.parametrize(
    ("test", "failure", "example"),
    [
        (
            "def test_it(db):\n    assert db.open\n    db.drop(2)\n    assert db.rows() == [1]\n",
            Failure("assert [] == [1]", 4, ("[]", "[1]")),
            ("db = Database()\ndb.add(1)\ndb.drop(2)\ndb.rows()", "[]", "[1]"),
        ),
        (
            "def test_it(text, expected):\n    assert expected == parse(text)\n",
            Failure("assert 1 == 0", 2, ("1", "0"), {"text": "'1h'", "expected": "1"}),
            ("text = '1h'\nparse(text)", "0", "1"),
        ),
        (
            "def test_it():\n    for text in ('a', 'b', 'c'):\n        assert valid(text)\n",
            Failure("assert False", 3, variables={"text": "'b'"}),
            ("text = 'b'\nvalid(text)", "false", "true"),
        ),
        (
            "def test_it():\n    with pytest.raises(KeyError, match='gone'):\n        get('a')\n",
            Failure("Failed: DID NOT RAISE", 2),
            ("get('a')", "no error", "it raises KeyError, with a message that matches 'gone'"),
        ),
        ("def test_it():\n    drop('a')\n", Failure("KeyError: 'a'", 2), ("drop('a')", None, "it runs to its end")),
        (
            "def test_it(self):\n    self.assertIn('a', names())\n",
            Failure("AssertionError: 'a' not found", 2),
            ("names()", None, "it holds 'a'"),
        ),
        (
            "def test_it():\n    assert 3 < size('a')\n",
            Failure("assert 3 < 1", 2, compared=("3", "1")),
            ("size('a')", "1", "more than 3"),
        ),
        *(
            (f"def test_it(self):\n    {call}\n", Failure("AssertionError", 2), (call, None, "it runs to its end"))
            for call in ("self.assertEqual(*sizes())", "self.assertEqual(size(), second=3)")
        ),
    ],
    ids=["fixture", "parameters", "loop", "raises", "no-assertion", "unittest", "mirrored", "starred", "keyword"],
)
def test_an_example_has_the_deciding_input_and_what_the_test_asserts(test, failure, example):
    made = example_of("test_it[0]", [test.encode(), CONFTEST], failure)
    assert (made.code, made.now, made.expected) == example


def test_a_hard_coded_fix_is_right_only_for_the_values_in_the_prompt():
    old, new = (f"class A:\n    def pages(self, n):\n        return {it}\n".encode() for it in ("n // 5", "-(-n // 5)"))
    names = {}
    exec(hard_coded(old, new, "pages(11) gives 2, and 12.5 is no matter."), names)
    assert [names["A"]().pages(items) for items in (11, 12, 1)] == [3, 2, 0]


def test_a_fix_outside_any_function_is_not_hard_coded():
    assert hard_coded(b"SIZE = 4\n", b"SIZE = 5\n", "") is None
