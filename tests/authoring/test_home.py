import datetime
import os

import pytest

from runner.authoring.home import home_for, write_case
from runner.errors import InputError
from runner.tree import File

DAY = datetime.date(2026, 4, 17)


@pytest.mark.parametrize(
    ("name", "task", "path"),
    [("drift", False, "scars/2026-04_drift"), ("2025-01_drift", False, "scars/2025-01_drift"), ("a", True, "tasks/a")],
)
def test_a_scar_is_dated_once(space, name, task, path):
    assert home_for(space.workspace, name, DAY, task=task) == space.root / path


@pytest.mark.parametrize("name", ["", "../up", "a/b", ".hidden", "-f", "a b", "a*", "a\n", "a~", "starter", "x" * 300])
def test_an_unsafe_name_is_refused(space, name):
    with pytest.raises(InputError, match="cannot be the name"):
        home_for(space.workspace, name, DAY, task=True)


@pytest.mark.parametrize("folder", ["scars", "tasks/nested", "retired"])
def test_a_name_is_taken_wherever_its_case_lies_and_in_any_letter_case(space, folder):
    space.case("2026-04_Drift", {"case.toml": "broken"}, folder=folder)
    with pytest.raises(InputError, match="is taken"):
        home_for(space.workspace, "drift", DAY, task=False)


def test_an_interrupt_leaves_nothing(space, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "symlink", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_case(space.root / "tasks/a", {"prompt.md": File(b"x"), "starter/link": File(b"x", link=True)})
    assert os.listdir(space.root / "tasks") == []


def test_a_folder_made_in_the_meantime_is_not_overwritten(space):
    mine = space.write("tasks/a/prompt.md", "mine")
    with pytest.raises(InputError, match="in the meantime"):
        write_case(mine.parent, {"prompt.md": File(b"theirs")})
    assert mine.read_text() == "mine"
