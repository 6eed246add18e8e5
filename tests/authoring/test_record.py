import pytest

from runner.cases.find import find_cases

NEW = ("new", "pay", "--contract", "--prompt", "Naïve\nprompt")


def test_one_command_adds_one_line_that_loads(space):
    rules = ("--requires", "a, b", "--type", "a=int,float", "--type", "zip=str", "--must-not", "sorry")
    values = ("--value", 'b=EUR,1,true,null,"2"', "--value", "zip=10115", "--value", 'c="x, y"')
    assert "failures.jsonl:1" in space.scar(*NEW, *rules, *values, "--source", "T-1").stdout
    case = space.load("pay")
    assert (case.messages[0]["content"], case.requires, case.source) == ("Naïve\nprompt", ("a", "b"), "T-1")
    assert (case.types, case.must_not) == ({"a": ("int", "float"), "zip": ("str",)}, ("sorry",))
    assert case.values == {"b": ("EUR", 1, True, None, "2"), "zip": ("10115",), "c": ("x, y",)}
    assert len((space.root / "failures.jsonl").read_text().splitlines()) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_the_ledger_keeps_its_bytes_its_encoding_and_its_line_ends(space, encoding):
    before = '{"id": "a", "prompt": "x"}\r\n{"id": "b", "prompt": "x"}'.encode(encoding)
    ledger = space.write("failures.jsonl", before)
    space.scar("new", "pay", "--contract", "--prompt", "-", "--requires", "a", input="From stdin.")
    assert ledger.read_bytes().startswith(before) and ledger.read_bytes().decode(encoding).count("\r\n") == 3
    assert [case.messages[0]["content"] for case in find_cases(space.workspace)] == ["x", "x", "From stdin."]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (NEW, "no rule"),
        ((*NEW, "--type", "a=string"), 'unknown type "string"'),
        ((*NEW, "--value", "a"), "KEY=ONE"),
        ((*NEW, "--value", "a=1,b=2"), "as in --value b=2"),
        ((*NEW, "--type", "a=int, b=str"), "as in --type b=str"),
        ((*NEW, "--requires", "a", "--task"), "no --task"),
        (("new", "answer", *NEW[2:], "--requires", "a"), "is taken"),
        (("new", "pay", "--contract", "--requires", "a"), "needs --prompt"),
        (("new", "pay", "--requires", "a"), "add --contract"),
    ],
)
def test_bad_input_adds_nothing(space, args, message):
    space.case()
    assert message in space.scar(*args, status=2).stderr
    assert not (space.root / "failures.jsonl").exists()


def test_a_value_may_hold_an_equals_sign(space):
    space.scar(*NEW, "--value", 'a=x=1,"y=2",>=,==,QQ==')
    assert space.load("pay").values == {"a": ("x=1", "y=2", ">=", "==", "QQ==")}
