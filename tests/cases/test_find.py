import pytest

from runner.cases.find import Broken, Selection, cases_by_name, find_cases, survey
from runner.errors import InputError
from runner.workspace import Workspace


@pytest.fixture
def suite(space):
    space.case("sum")
    space.case("deep", folder="tasks/group")
    space.case("dst", {"case.toml": "family = 'time'\nslice = 'frozen'"}, folder="scars")
    space.case("old", folder="retired")
    space.write("tasks/README.md", "Not a case.")
    return space


@pytest.mark.parametrize(
    ("selection", "names"),
    [
        (Selection(), ["deep", "sum", "dst"]),
        (Selection((".",)), ["deep", "sum", "dst"]),
        (Selection(("tasks",)), ["deep", "sum"]),
        (Selection(("scars/dst/", "dst", "sum")), ["dst", "sum"]),
        (Selection(("d*",)), ["deep", "dst"]),
        (Selection(names=("s*",)), ["sum"]),
        (Selection(families=("time",)), ["dst"]),
        (Selection(slices=("frozen",)), ["dst"]),
        (Selection(("*",)), ["deep", "sum", "dst"]),
        (Selection(("old",)), ["old"]),
        (Selection(("retired",)), ["old"]),
        (Selection(retired=True), ["deep", "sum", "dst", "old"]),
    ],
)
def test_a_selection_takes_these_cases(suite, selection, names):
    assert [case.name for case in find_cases(suite.workspace, selection)] == names


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        (Selection(("summ",)), 'did you mean "sum"'),
        (Selection(("tasks/README.md",)), "no cases here"),
        (Selection(names=("x*",)), "no case is named x"),
        (Selection(families=("tim",)), "there are: time"),
    ],
)
def test_a_selection_of_nothing_is_an_error(suite, selection, message):
    with pytest.raises(InputError, match=message):
        find_cases(suite.workspace, selection)


def test_two_cases_cannot_share_a_name(suite):
    suite.case("sum", folder="scars")
    with pytest.raises(InputError, match='scars/sum: the name "sum" is taken by tasks/sum'):
        find_cases(suite.workspace)


def test_a_broken_case_does_not_stop_the_use_of_others(suite):
    suite.case("half", {"check.py": None})
    assert [entry.name for entry in survey(suite.workspace) if isinstance(entry, Broken)] == ["half"]
    assert suite.load("sum").name == "sum"
    assert set(cases_by_name(suite.workspace)) == {"deep", "sum", "dst", "old"}


def test_a_loop_of_links_ends(suite):
    (suite.root / "tasks/group/loop").symlink_to("..")
    assert len(find_cases(suite.workspace)) == 3


def test_the_workspace_is_found_from_inside_a_starter_that_looks_like_one(suite):
    suite.write("tasks/sum/starter/tasks/job.py", "")
    assert Workspace.find(suite.root / "tasks/sum/starter/tasks").root == suite.root


@pytest.mark.parametrize("name", ["corpus", "tasks", "scars", "retired", "starter"])
def test_a_case_named_like_a_folder_of_the_workspace_hides_no_other(suite, name):
    suite.case(name)
    assert {case.name for case in find_cases(suite.workspace)} == {"deep", "sum", "dst", name}
    assert len(find_cases(suite.workspace, Selection(("tasks",)))) == 3
    assert Workspace.root_of(suite.root / "tasks") == suite.root


def test_a_shared_verifier_does_not_make_its_folder_a_case(space):
    space.case(folder="scars")
    space.write("tasks/check.py", "pass")
    assert [case.name for case in find_cases(space.workspace)] == ["answer"]


def test_retired_is_no_workspace_for_having_a_ledger(suite):
    suite.write("retired/failures.jsonl", "")
    assert Workspace.root_of(suite.root / "retired") == suite.root


def test_an_unrelated_folder_further_up_is_not_taken_for_the_workspace(space):
    space.write("corpus/novel.txt", "")
    below = space.write("projects/new/notes.txt", "").parent
    assert Workspace.root_of(below) == below
    space.case()
    assert Workspace.root_of(below) == space.root


@pytest.mark.parametrize("field", ["targets", "names"])
def test_a_name_that_looks_like_a_glob_selects_its_own_case_alone(space, field):
    for name in ("q[1]", "q1", "q2"):
        space.case(name)

    def found(*words):
        return [case.name for case in find_cases(space.workspace, Selection(**{field: words}))]

    assert found("q[1]") == ["q[1]"]
    assert sorted(found("q[1]", "q[2]")) == ["q2", "q[1]"]
