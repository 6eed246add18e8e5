import tracemalloc
from dataclasses import replace

import pytest

from runner.cases import index
from runner.cases.find import find_cases
from runner.errors import InputError
from runner.runs import sendable
from runner.runs.options import RunOptions
from runner.tree import File

BIG = {"starter/notes.txt": "for acme-internal\n" * 10_000, "case.toml": "show = ['app.py']"}
DENY = "secrets.deny = ['acme-internal']"


def check(space, model="m", **options):
    sendable.check_prompts(find_cases(space.workspace), space.workspace, RunOptions(**options), [model])


@pytest.fixture
def searched(monkeypatch):
    names, search = [], sendable.sent_secrets
    monkeypatch.setattr(index, "_SETTLED_NS", 0)
    monkeypatch.setattr(sendable, "sent_secrets", lambda case, policy: names.append(case.name) or search(case, policy))
    return names


def test_a_large_case_that_is_clean_is_searched_once(space, searched):
    space.case(files=BIG)
    check(space)
    check(space)
    assert searched == ["answer"]


def test_what_is_remembered_never_lets_a_secret_through(space, searched):
    folder = space.case(files=BIG)
    check(space, "m+shell")
    space.write("scar.toml", DENY)
    check(space)
    check(space, "m+shell", allow_secrets=True)
    for _ in range(2):
        with pytest.raises(InputError, match=r"notes\.txt:1: this seems to hold a secret"):
            check(space, "m+shell")
    (folder / "starter/app.py").write_text("HOST = 'acme-internal'\n")
    with pytest.raises(InputError, match=r"app\.py:1: this seems to hold a secret"):
        check(space)


def test_a_prompt_that_only_an_agent_was_spared_is_still_too_large_for_one_reply(space, searched):
    space.case(files={"starter/big.txt": "x\n" * 1_100_000})
    check(space, "m+shell")
    with pytest.raises(InputError, match="over the limit"):
        check(space)


def test_an_agents_cases_are_searched_one_at_a_time(space):
    for number in range(20):
        space.case(f"case-{number}", {"starter/big.txt": "x" * 1_000_000})
    tracemalloc.start()
    check(space, "m+shell")
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert most < 12_000_000


def test_a_secret_is_found_where_the_cases_hash_stays_the_same(space, searched):
    """The hash takes both spellings of an accented name for one."""
    space.write("scar.toml", "secrets.deny = ['hunter-two']")
    folder = space.case(files={**BIG, "case.toml": "show = ['caf\u00e9.py']", "starter/cafe\u0301.py": "hunter-two"})
    check(space)
    before = space.load().hash
    (folder / "starter/cafe\u0301.py").rename(folder / "starter/caf\u00e9.py")
    assert space.load().hash == before
    with pytest.raises(InputError, match="seems to hold a secret"):
        check(space)


@pytest.mark.parametrize(
    "change", [{"prompt": "acme-internal"}, {"show": None}, {"starter": {"app.py": File(b"acme-internal")}}]
)
def test_a_case_that_a_program_has_changed_is_searched_again(space, searched, change):
    space.write("scar.toml", DENY)
    space.case(files=BIG)
    check(space)
    with pytest.raises(InputError, match="seems to hold a secret"):
        sendable.check_prompts([replace(space.load(), **change)], space.workspace, RunOptions())
