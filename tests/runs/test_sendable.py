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


WORDS = "DB_PASSWORD=Winter-Harbour\n"


@pytest.mark.parametrize("name", [".env", "conf/.env.production", ".netrc", ".pgpass"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_for_secrets_is_not_sent_whatever_it_holds(space, name, encoding):
    space.case(files={f"starter/{name}": WORDS.encode(encoding), "starter/notes.txt": WORDS})
    with pytest.raises(InputError, match="named as one for secrets, so nothing was sent") as refusal:
        check(space)
    assert name in str(refusal.value) and "DB_P" not in str(refusal.value)


@pytest.mark.parametrize("name", [".env.example", ".env.local.sample", ".env.example.local", "example.env"])
def test_a_sample_of_one_is_sent(space, name):
    space.case(files={f"starter/{name}": WORDS, "starter/.env": "\n"})
    check(space)
    check(space, "m+shell")


@pytest.mark.parametrize(
    ("name", "data"), [(".env", WORDS), (".pgpass", WORDS.encode("utf-16")), ("a.p12", b"0\0\x82")]
)
def test_one_that_no_prompt_shows_stops_only_an_agent(space, name, data):
    space.case(files={f"starter/{name}": data, "case.toml": "show = ['app.py']"})
    check(space)
    with pytest.raises(InputError, match="named as one for secrets"):
        check(space, "m+shell")


def test_one_is_allowed_by_its_name_or_by_its_id_until_it_changes(space):
    folder = space.case(files={"starter/.env": WORDS})
    with pytest.raises(InputError) as refusal:
        check(space)
    id_ = str(refusal.value).split('"')[1]
    space.write("scar.toml", f"secrets.allow = ['{id_}']")
    check(space)
    (folder / "starter/.env").write_text(WORDS + "OTHER=Summer-Harbour\n")
    with pytest.raises(InputError):
        check(space)
    space.write("scar.toml", "secrets.allow = ['.env']")
    check(space)
