import datetime
import itertools
import os
import tomllib

import pytest

from runner.errors import InputError
from tests.support.workspace import USUAL_CASE


def test_a_folder_retires_with_its_record_and_returns_as_it_was(space, cli):
    space.case("pager", {"run.sh": "#!/bin/sh\n"}, folder="scars/web")
    before, hashes = cli.files(), cli.hashes()
    why = 'a "quoted" \\ reason\nwith\x1b more \udcff'
    assert cli.scar("retire", "scars/web/pager/", "--why", why).stdout == "retired pager to retired/pager\n"
    assert tomllib.loads((space.root / "retired/pager/retired.toml").read_text()) == {
        "date": datetime.date.today(),
        "why": why.replace("\udcff", "\\udcff"),
        "from": "scars/web/pager",
        "evidence": [f"no model's verdict at hash {hashes['pager']}"],
    }
    assert (cli.retired(), cli.hashes()) == (["pager"], hashes)
    (space.root / "scars/web").rmdir()
    assert cli.restore("pager") == "restored pager to scars/web/pager\n"
    assert cli.files() == before


def test_a_case_that_does_not_load_retires_with_that_as_its_evidence(space, cli):
    space.case("half", {"check.py": None})
    before = cli.files()
    cli.retire("half")
    assert "no verifier" in (space.root / "retired/half/retired.toml").read_text()
    cli.restore("retired/half")
    assert cli.files() == before


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        (["a", "pagr"], 'no such case .did you mean "pager"'),
        (["a", ""], "name is empty"),
        (["tasks"], "name each"),
        (["a", "other.jsonl"], "not one of the workspace's ledgers"),
        (["a", "twice"], "have that name"),
        (["tasks/twice", "scars/twice"], "is taken by"),
        (["a", "pager"], "retired/pager: this is in the way"),
        (["a", "corpus"], "would not be found"),
        (["a", "back"], "earlier retirement"),
        (["a", "linked"], "this is a link"),
        (["a", "../outside"], "out of the workspace"),
    ],
)
def test_one_case_that_cannot_retire_stops_them_all(space, cli, targets, message):
    for name in ("a", "pager", "twice"):
        space.case(name)
    space.case("corpus", folder="tasks/more")
    space.case("twice", folder="scars")
    space.case("old", folder="retired")
    space.case("back", {"retired.toml": "why = 'once'"})
    (space.root / "tasks/linked").symlink_to(space.case("outside", folder=".."))
    space.write("retired/pager/notes.txt", "mine")
    space.write("other.jsonl", '{"id": "r", "prompt": "Go."}')
    before = cli.files()
    with pytest.raises(InputError, match=message):
        cli.retire(*targets)
    assert cli.files() == before


@pytest.mark.parametrize("newcomer", ["tasks/a/notes.txt", "scars/a/prompt.md"])
def test_restoring_overwrites_nothing_and_makes_no_twin(space, cli, newcomer):
    space.case("a")
    cli.retire("a")
    space.write(newcomer, "new")
    before = cli.files()
    with pytest.raises(InputError, match=r"in the way|is taken"):
        cli.restore("a")
    assert cli.files() == before


@pytest.mark.parametrize(
    "home", ["../a", "{outside}/a", "tasks/../../a", "door/a", ".", "retired/x/a", ".git/a", "tasks/b/starter/a"]
)
def test_a_from_that_is_no_place_for_a_case_is_refused(space, cli, tmp_path, home):
    space.case("b")
    space.case("a", {"retired.toml": f"from = '{home.format(outside=tmp_path)}'"}, folder="retired")
    (space.root / "door").symlink_to(tmp_path)
    with pytest.raises(InputError, match=r'retired\.toml: "from" must be a place'):
        cli.restore("a")
    assert cli.retired() == ["a"]


@pytest.mark.parametrize(
    ("folder", "name", "files", "home"),
    [
        ("retired", "a", {}, "tasks/a"),
        ("retired", "a", {"origin.md": "It broke."}, "scars/a"),
        ("retired", "2025-01_a", {}, "scars/2025-01_a"),
        ("retired/scars/web", "a", {}, "scars/web/a"),
        ("retired", "a", {"retired.toml": "from = 'scars'"}, "scars/a"),
        ("retired", "renamed", {"retired.toml": "from = 'scars/a'"}, "scars/renamed"),
    ],
)
def test_a_case_retired_by_hand_returns_to_a_sensible_place(space, cli, folder, name, files, home):
    space.case(name, files, folder=folder)
    cli.restore(name)
    assert space.load(name).path == space.root / home


def test_a_link_to_a_shared_file_follows_the_move_and_gets_its_spelling_back(space, cli):
    space.write("tasks/shared.py", USUAL_CASE["check.py"])
    case = space.case("a", {"check.py": None})
    (case / "check.py").symlink_to("./../shared.py")
    (case / "notes.md").symlink_to("prompt.md")
    (case / "data.txt").symlink_to(case / "prompt.md")
    before, hashes = cli.files(), cli.hashes()
    cli.retire("a")
    assert os.readlink(space.root / "retired/a/check.py") == "../../tasks/shared.py"
    assert cli.hashes() == hashes != {}
    cli.restore("a")
    assert cli.files() == before


def test_a_case_that_a_live_one_links_into_stays(space, cli):
    space.case("a")
    (space.case("b", {"check.py": None}) / "check.py").symlink_to("../a/check.py")
    with pytest.raises(InputError, match=r"tasks/b/check\.py is a link into it.*retire b with it"):
        cli.retire("a")


@pytest.mark.parametrize(("going", "coming"), [*itertools.product(["ab", "ba"], repeat=2)])
def test_cases_that_link_to_each_other_load_at_every_stage(space, cli, going, coming):
    space.case("a")
    (space.case("b", {"check.py": None}) / "check.py").symlink_to("../a/check.py")
    before, hashes = cli.files(), cli.hashes()
    cli.retire(*going)
    for name in coming:
        assert cli.hashes() == hashes and len(hashes) == 2
        cli.restore(name)
    assert cli.files() == before
