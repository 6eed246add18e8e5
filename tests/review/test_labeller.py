import shutil
from dataclasses import replace

import pytest

from runner.cases.find import cases_by_name
from runner.errors import InputError, StorageError
from runner.patch import read_patch
from runner.results.labels import Finding, save_label
from runner.review.labeller import Labeller
from tests.support.review import attempt, kept, normalised, record, saved
from tests.support.workspace import WRONG

WRONG_ONE, STRICT, UNCLEAR = Finding.MODEL_WRONG, Finding.VERIFIER_TOO_STRICT, Finding.CASE_UNCLEAR
PATCH = normalised(43).encode()


@pytest.fixture
def row(space):
    return record(space, attempt())[0]


def labeller(space, author="a"):
    return Labeller(space.workspace, cases_by_name(space.workspace), author)


def files(space):
    return {path: path.read_bytes() for path in space.root.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("finding", "folder"), [(WRONG_ONE, "known-bad"), (STRICT, "known-good")])
def test_a_patch_is_kept_once_and_leaves_the_cases_hash_alone(space, row, finding, folder):
    for author in "aab":
        labeller(space, author).label(row, finding, keep=True)
    assert kept(space) == {f"answer/{folder}": PATCH}
    assert len(list(space.root.glob("tasks/answer/known-*/*"))) == 1
    assert len(saved(space)) == 2
    assert space.load().hash == row.case_hash


def test_line_ends_and_bytes_that_are_not_utf8_are_kept_as_they_are(space):
    space.case(files={"starter/app.py": b"# caf\xe9\r\ndef answer():\r\n    return 41\r\n"})
    diff = read_patch(WRONG, space.load().starter).diff
    (row,) = record(space, attempt(patch=diff))
    labeller(space).label(row, WRONG_ONE, keep=True)
    assert b" # caf\xe9\r\n" in kept(space)["answer/known-bad"]
    assert list(space.load().known_bad.values()) == [diff]


def test_the_same_change_in_other_words_counts_as_kept_and_is_never_taken_back(space, row):
    mine = space.write("tasks/answer/known-bad/mine.patch", WRONG)
    assert labeller(space).label(row, WRONG_ONE, keep=True).kept == mine
    labeller(space).label(row, UNCLEAR)
    assert list(mine.parent.iterdir()) == [mine]


def test_a_patch_stays_kept_when_the_label_changes_to_another_that_keeps_it_in_the_same_folder(space, row):
    path = labeller(space).label(row, STRICT, keep=True).kept
    again = labeller(space)
    assert again.label(replace(row, passed=True), Finding.MODEL_RIGHT, keep=True).kept == path
    assert path.read_bytes() == PATCH
    again.undo()
    assert path.read_bytes() == PATCH


def test_another_file_of_its_name_is_not_overwritten(space, row):
    path = labeller(space).label(row, WRONG_ONE, keep=True).kept
    path.write_text(normalised(44))
    other = labeller(space).label(row, WRONG_ONE, keep=True).kept
    assert (path.read_text(), other.read_bytes()) == (normalised(44), PATCH)


REFUSALS = {
    "known-good/x.patch makes the same change": (WRONG_ONE, {"known-good/x.patch": WRONG}),
    "solution.patch makes the same change": (WRONG_ONE, {"solution.patch": WRONG}),
    "known-bad/x.patch makes the same change": (STRICT, {"known-bad/x.patch": WRONG}),
    "starter has changed, and the patch no longer applies": (STRICT, {"starter/app.py": "def other():\n    pass\n"}),
    "only protected or hidden files": (STRICT, {"hidden/app.py": "pass\n"}),
    "case-unclear says nothing": (UNCLEAR, {}),
    "does not load": (WRONG_ONE, {"case.toml": "timout = 1"}),
}


@pytest.mark.parametrize("why", REFUSALS)
def test_a_patch_that_cannot_be_kept_is_refused_with_the_reason_and_nothing_is_written(space, row, why):
    finding, changes = REFUSALS[why]
    begun = labeller(space)
    space.case(files=changes)
    before = files(space)
    with pytest.raises(InputError, match=why):
        begun.label(row, finding, keep=True)
    assert files(space) == before


def test_a_row_with_no_patch_and_a_deleted_case_can_be_labelled_but_not_kept(space, row):
    bare = replace(row, patch=None)
    with pytest.raises(InputError, match="has no patch"):
        labeller(space).label(bare, WRONG_ONE, keep=True)
    shutil.rmtree(space.root / "tasks/answer")
    with pytest.raises(InputError, match="not in the workspace"):
        labeller(space).label(row, WRONG_ONE, keep=True)
    labeller(space).label(bare, WRONG_ONE)
    assert saved(space) == [("answer", "model-wrong", "")]


def test_a_changed_label_moves_its_own_patch_even_on_another_day(space, row):
    labeller(space).label(row, WRONG_ONE, keep=True)
    labeller(space).label(row, WRONG_ONE, "a note does not lose track of it")
    labeller(space).label(row, STRICT, keep=True)
    assert kept(space) == {"answer/known-good": PATCH}
    labeller(space).label(row, UNCLEAR)
    assert kept(space) == {}


def test_a_changed_label_leaves_a_patch_that_another_author_kept(space, row):
    labeller(space, "a").label(row, WRONG_ONE, keep=True)
    labeller(space, "b").label(row, WRONG_ONE, keep=True)
    labeller(space, "b").label(row, STRICT)
    assert kept(space) == {"answer/known-bad": PATCH}


def test_an_edited_patch_outlives_undo_and_a_changed_label(space, row):
    mine = labeller(space)
    path = mine.label(row, WRONG_ONE, keep=True).kept
    path.write_bytes(b"Why this is wrong.\n" + PATCH)
    mine.label(row, UNCLEAR)
    mine.undo()
    assert mine.undo()[1] == [path]
    assert path.exists() and saved(space) == []


def test_a_label_file_cannot_have_anything_but_a_known_patch_removed(space, row):
    outside = space.write("precious.patch", PATCH)
    step = labeller(space).label(row, WRONG_ONE)
    save_label(space.workspace, replace(step.label, kept="../../precious.patch", time="2999-01-01T00:00:00.000Z"))
    labeller(space).label(row, UNCLEAR)
    assert outside.exists()


def test_undo_restores_every_byte_step_by_step_and_one_sitting_leaves_one_file(space, row):
    mine, states = labeller(space), []
    steps = [(WRONG_ONE, None, False), (WRONG_ONE, "why", False), (WRONG_ONE, None, True), (WRONG_ONE, None, False)]
    for finding, note, keep in [*steps, (STRICT, None, True)]:
        states.append(files(space))
        mine.label(row, finding, note, keep=keep)
        assert len(saved(space)) == 1
    for state in reversed(states):
        mine.undo()
        assert files(space) == state
    with pytest.raises(InputError, match="nothing to undo"):
        mine.undo()


def test_a_new_label_stands_although_the_old_one_came_from_a_fast_clock(space, row):
    step = labeller(space).label(row, WRONG_ONE)
    save_label(space.workspace, replace(step.label, time="2999-01-01T00:00:00.000Z"))
    labeller(space).label(row, UNCLEAR)
    assert labeller(space).own_label(row).label is UNCLEAR


def test_a_label_that_cannot_be_written_leaves_no_patch_behind(space, row):
    space.write("labels", "a file where the folder should be")
    with pytest.raises(StorageError, match="cannot write it"):
        labeller(space).label(row, WRONG_ONE, keep=True)
    assert kept(space) == {}


def test_a_pass_can_be_wrong_but_not_too_strictly_judged_and_an_error_has_no_label(space):
    passed, error = record(space, attempt(passed=True), attempt(passed=None, failure_mode=None, error="no engine"))
    with pytest.raises(InputError, match="it passed"):
        labeller(space).label(passed, STRICT)
    with pytest.raises(InputError, match="no verdict"):
        labeller(space).label(error, WRONG_ONE)
    labeller(space).label(passed, WRONG_ONE, keep=True)
    assert kept(space) == {"answer/known-bad": PATCH}
