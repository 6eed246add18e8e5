import pytest

from runner.check.mutants import mutants_of, not_accepted, tree_after
from runner.check.probe import Role
from runner.patch import diff_trees
from runner.tree import File


def tree(files):
    return {path: File(text.encode(errors="surrogateescape")) for path, text in files.items()}


@pytest.fixture
def case_of(space):
    def make(before, after, more=()):
        starter = {f"starter/{path}": text for path, text in before.items()}
        solution = diff_trees(tree(before), tree({**before, **after}))
        space.case(files={"starter/app.py": None, **starter, "solution.patch": solution, **dict(more)})
        return space.load()

    return make


def texts(case, role, path="app.py", **options):
    probes = [probe for probe in mutants_of(case, **options) if probe.role is role]
    return [tree_after(case, probe.patch)[path].data.decode(errors="surrogateescape") for probe in probes]


def test_each_hunk_is_left_out_in_turn(case_of):
    case = case_of({"app.py": "a = x\nkeep()\nb = x\n"}, {"app.py": "a = y\nkeep()\nb = y\n"})
    assert texts(case, Role.HUNK) == ["a = x\nkeep()\nb = y\n", "a = y\nkeep()\nb = x\n"]


def test_a_hunk_that_only_tidies_is_not_left_out(case_of):
    before = {"app.py": 'import os\nkeep()\n"""Old."""\nkeep()\na = x\n', "NEWS.md": "", "test_app.py": ""}
    after = {"app.py": 'keep()\n"""New."""\nkeep()\na = y\n', "NEWS.md": "1 fix\n", "test_app.py": "assert 1 < 2\n"}
    case = case_of(before, after)
    assert texts(case, Role.HUNK) == ['keep()\n"""New."""\nkeep()\na = x\n']
    assert all("app.py" in probe.name and "test_" not in probe.name for probe in mutants_of(case))


def test_no_hunk_is_left_out_where_the_starter_passes(case_of):
    more = {"case.toml": "starter_passes = true"}
    assert texts(case_of({"app.py": "a\nkeep()\nb\n"}, {"app.py": "c\nkeep()\nd\n"}, more), Role.HUNK) == []


def test_only_added_lines_are_mutated_and_other_bytes_are_kept(case_of):
    head = "# coding: latin-1\r\n# caf\udce9\r\na = 1\r\n"
    case = case_of({"app.py": head + "b = 1"}, {"app.py": head + "b = 5"})
    assert texts(case, Role.MUTATION) == [head + "b = 6", head + "pass"]


def test_a_mutant_that_is_the_starter_again_is_not_tried(case_of):
    assert texts(case_of({"app.py": "a = 2\n"}, {"app.py": "a = 1\n"}), Role.MUTATION) == ["pass\n"]


def test_a_mutant_that_does_not_parse_is_skipped(case_of):
    case = case_of({"app.py": "f(\n    x\n)\n"}, {"app.py": "f(\n    7\n)\n"})
    assert texts(case, Role.MUTATION) == ["f(\n    8\n)\n"]


def test_a_long_solution_gives_a_bounded_and_steady_choice_from_many_lines(case_of):
    case = case_of({"app.py": "x\n"}, {"app.py": "".join(f"v{n} = a + {n} < b\n" for n in range(500))})
    names = [probe.name for probe in mutants_of(case, 8) if probe.role is Role.MUTATION]
    assert len({name.rpartition(":")[2] for name in names}) == len(names) == 8
    assert mutants_of(case, 8) == mutants_of(case, 8)


def test_accepting_a_mutant_brings_in_no_other(case_of):
    sides = {"app.py": "x\n"}, {"app.py": "a = 1 + 2 + 3 + 4\n"}
    first, *rest = mutants_of(case_of(*sides), 3)
    case = case_of(*sides, {"known-good/same.patch": f"It is the same:\n```diff\n{first.patch}```\n"})
    assert not_accepted(case, mutants_of(case, 3)) == rest


def test_where_the_solution_changes_only_data_the_exit_goes_into_other_code(case_of):
    case = case_of({"app.sh": "cat rates.json\n", "rates.json": "[1]\n"}, {"rates.json": "[2]\n"})
    assert texts(case, Role.EARLY_EXIT, "app.sh") == ["exit 0\ncat rates.json\n"]
