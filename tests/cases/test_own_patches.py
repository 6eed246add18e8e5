"""Solutions made by the real git and diff."""

import shlex
import shutil
import subprocess

import pytest

from runner.patch import Patch, Rejection, read_patch
from tests.support.workspace import FIX, Space

BEFORE = {"app.py": "1\n", "d/app.py": "2\n", "é b.sql": "-- a/x\nend\n", "old.txt": "old\n", "from.txt": "a\nb\nc\n"}
CHANGES = {
    "edit": {"d/app.py": "3\n", "é b.sql": "++ b/x\nend\n"},
    "add": {"d/test_new.py": "new\n"},
    "delete": {"old.txt": None},
    "rename": {"from.txt": None, "d/to.txt": "a\nb\nc\n"},
    "delete and add": {"old.txt": None, "d/test_new.py": "new\n"},
}
CHANGES["all"] = {path: text for change in CHANGES.values() for path, text in change.items()}


def output(folder, command):
    done = subprocess.run(shlex.split(command), cwd=folder, capture_output=True)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def change(folder, changes):
    for path, text in changes.items():
        if text is None:
            (folder / path).unlink()
        else:
            Space(folder).write(path, text)


def make_case(space, before=BEFORE, name="answer"):
    return space.case(name, {f"starter/{path}": text for path, text in before.items()})


def git_diff(repository, folder, changes, flags=""):
    """Leaves the files as they were."""
    output(repository, "git init -q")
    output(repository, "git add -A")
    tree = output(repository, "git write-tree").decode()
    change(folder, changes)
    output(repository, "git add -A")
    diff = output(repository, f"git diff {flags} {tree}")
    output(repository, f"git read-tree --reset -u {tree}")
    return diff


def assert_applies(space, folder, diff, changes, before=BEFORE):
    for name in ("solution.patch", "known-good/a.patch", "known-bad/a.patch"):
        Space(folder).write(name, diff)
    case = space.load(folder.name)
    patch = read_patch(case.solution, case.starter)
    assert isinstance(patch, Patch), patch
    assert (patch.repairs, patch.dropped) == ((), ())
    after = {path: text for path, text in (before | changes).items() if text is not None}
    assert {path: file.data.decode() for path, file in patch.tree.items()} == after
    assert [*case.known_good.values(), *case.known_bad.values()] == [case.solution] * 2
    return case


@pytest.mark.parametrize("changes", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize(("up", "flags"), [(0, ""), (2, ""), (2, "--no-prefix"), (3, "")])
def test_git_diff_from_any_folder_applies_after_the_case_is_renamed(tmp_path, up, flags, changes):
    space = Space(tmp_path / "evals")
    folder = make_case(space)
    diff = git_diff((folder, *folder.parents)[up], folder / "starter", changes, flags)
    assert_applies(space, folder.rename(folder.with_name("renamed")), diff, changes)


@pytest.mark.parametrize("changes", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("command", ["git diff --no-index starter fixed", "diff -ruN ./starter/ fixed"])
def test_a_diff_against_a_fixed_copy_applies(space, command, changes):
    folder = make_case(space)
    change(shutil.copytree(folder / "starter", folder / "fixed"), changes)
    diff = output(folder, command)
    if changes is not CHANGES["add"]:
        shutil.rmtree(folder / "fixed")
    assert_applies(space, folder, diff, changes)


@pytest.mark.parametrize("command", ["git diff --no-index", "diff -ruN"])
@pytest.mark.parametrize("copy_is_fixed", [True, False])
def test_the_copy_may_be_anywhere_and_on_either_side(space, command, copy_is_fixed):
    folder = make_case(space)
    starter, copy = "tasks/answer/starter", shutil.copytree(folder / "starter", space.root / "elsewhere/copy")
    change(copy if copy_is_fixed else folder / "starter", CHANGES["all"])
    diff = output(space.root, f"{command} {starter} '{copy}'" if copy_is_fixed else f"{command} '{copy}' {starter}")
    shutil.rmtree(folder)
    assert_applies(space, make_case(space), diff, CHANGES["all"])


def test_changes_outside_the_starter_are_left_out(space):
    folder = make_case(space)
    make_case(space, name="other")
    outside = {"app.py": "4\n", "tasks/answer/prompt.md": "Fix it.\n", "tasks/other/starter/app.py": "5\n"}
    diff = git_diff(space.root, space.root, outside | {"tasks/answer/starter/app.py": "6\n"})
    case = assert_applies(space, folder, diff, {"app.py": "6\n"})
    assert case.outside_starter["solution.patch"] == tuple(outside)


@pytest.mark.parametrize("where", ["tasks/answer/starter", "."])
@pytest.mark.parametrize("changes", [{"starter/app.py": "8\n"}, {"starter/new.py": "9\n"}])
def test_a_starter_may_have_a_starter_folder_of_its_own(space, where, changes):
    before = BEFORE | {"starter/app.py": "7\n"}
    folder = make_case(space, before)
    assert_applies(space, folder, git_diff(space.root / where, folder / "starter", changes), changes, before)


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
def test_line_ends_do_not_matter(space, ending):
    space.case(files={"solution.patch": FIX.replace("/app", "/tasks/answer/starter/app").replace("\n", ending)})
    case = space.load()
    assert read_patch(case.solution, case.starter).diff == read_patch(FIX, case.starter).diff


def test_a_reply_gets_no_such_liberty(space):
    space.case()
    assert isinstance(read_patch(FIX.replace("/app", "/tasks/answer/starter/app"), space.load().starter), Rejection)
