import json

import pytest

from runner.bundled import bundled
from runner.errors import InputError
from runner.setup import remove_examples


def test_a_new_workspace_lists_the_examples(space):
    space.scar("init", "new one")
    cases = json.loads(space.scar("list", "--retired", "--json", cwd=space.root / "new one").stdout)
    assert len(cases) >= 13 and sum(case["retired"] for case in cases) == 1
    assert cases[0]["case"] in space.scar("list", cwd=space.root / "new one").stdout


def test_init_overwrites_nothing_and_revives_nothing(space):
    space.scar("init")
    edited, moved = sorted((space.root / "tasks").iterdir())[:2]
    (edited / "prompt.md").write_text("Mine.")
    moved.rename(space.root / "retired" / moved.name)
    space.write("scar.toml", "# mine")
    space.scar("init")
    assert ((edited / "prompt.md").read_text(), (space.root / "scar.toml").read_text()) == ("Mine.", "# mine")
    assert not moved.exists()


def test_the_settings_that_init_suggests_are_valid(space):
    space.scar("init", "--empty")
    lines = (space.root / "scar.toml").read_text().splitlines()
    space.write("scar.toml", "\n".join(line[2:] for line in lines if line.startswith("# [") or " = " in line))
    space.case()
    assert "1 prompt" in space.scar("run", "--dry-run").stderr
    assert space.scar("stale", "--json").stdout.strip() == "[]"
    space.write("a.jsonl", json.dumps({"run": "r", "model": "m", "case": "answer", "passed": True}))
    assert "latency" in space.scar("compare", "a.jsonl", "a.jsonl", status=1).stdout


def test_list_names_a_broken_case_and_lists_the_rest(space):
    space.case("good")
    space.case("bad", {"check.py": None})
    done = space.scar("list", status=2)
    assert "good" in done.stdout and "tasks/bad: no verifier" in done.stderr


def test_init_counts_the_retired_example_apart_and_list_says_what_holds_each_case(space):
    said = space.scar("init").stdout
    lines = space.scar("list").stdout.splitlines()[2:]
    assert f"added {len(lines) + 1} examples, 1 of them in retired/." in said
    assert {line.split()[1] for line in lines} == {"tasks", "scars", "failures.jsonl", "corpus"}


def files_of(space):
    paths = (path for path in space.root.rglob("*") if path.is_file())
    return {path.relative_to(space.root).as_posix(): path.read_bytes() for path in paths}


def test_removing_the_examples_leaves_an_empty_workspace_that_init_can_fill_again(space):
    space.scar("init")
    before = files_of(space)
    space.write("tasks/prune-backups/starter/__pycache__/a.pyc", "")
    space.write("failures.jsonl", before["failures.jsonl"].replace(b"\n", b"\r\n"))
    said = space.scar("init", "--remove-examples", cwd=space.root / "tasks").stdout
    assert "Removed 18 examples" in said and "Kept" not in said
    assert list(files_of(space)) == ["scar.toml"]
    space.scar("init")
    assert files_of(space) == before


def test_removing_the_examples_keeps_all_that_the_user_changed_wrote_or_relies_on(space):
    space.scar("init")
    space.write("tasks/prune-backups/prompt.md", "Mine.")
    space.write("tasks/first-log-entry/notes.md~", "Mine.")
    (space.case() / "helper.md").symlink_to("../tax-exempt-lines/prompt.md")
    unchanged, changed = (space.root / "failures.jsonl").read_text().splitlines()
    changed = json.dumps({**json.loads(changed), "note": "mine"})
    own = '{"id": "mine",  "prompt": "?", "expect": {"kind": "json_schema", "schema": "invoice.v1"}}'
    space.write("failures.jsonl", f"{own}\r\n{unchanged}\n{changed}\nnot JSON")

    said = space.scar("init", "--remove-examples").stdout

    kept = {"prune-backups", "first-log-entry", "tax-exempt-lines"}
    assert {path.name for path in (space.root / "tasks").iterdir()} == {"answer", *kept}
    assert files_of(space)["failures.jsonl"] == f"{own}\r\n{changed}\nnot JSON".encode()
    assert [path.name for path in (space.root / "schemas").iterdir()] == ["invoice.v1.json"]
    named = {line.split()[1].rstrip(":") for line in said.splitlines() if line.startswith("Kept")}
    assert named == {*kept, "ticket-severity-invented", "schemas/invoice.v1.json"}


def test_the_originals_of_the_examples_are_never_removed(space, monkeypatch):
    space.scar("init")
    monkeypatch.setattr(remove_examples, "bundled", lambda name: space.root / name)
    with pytest.raises(InputError, match="scar's own copy"):
        remove_examples.remove_examples(space.workspace)


def test_a_paid_run_says_once_that_it_mixes_examples_with_own_cases(space):
    space.scar("init")
    space.write("corpus/mine.json", '{"id": "mine", "prompt": "?", "requires": ["a"], "solution": {"a": 1}}')
    mixed, command = ("mine", "ticket-severity-invented"), "scar init --remove-examples"
    said = space.scar("run", *mixed, "-m", "cmd:echo a").stderr
    assert said.count(command) == 1 and "1 bundled example as well as 1 case of your own" in said
    assert space.scar("decide", "cmd:echo a", "cmd:echo b", *mixed, status=None).stderr.count(command) == 1
    assert command not in space.scar("run", *mixed, "-m", "reference").stderr
    assert command not in space.scar("run", mixed[1], "-m", "cmd:echo a").stderr


def test_the_ci_recipe_is_added_to_a_workspace_without_examples_and_overwrites_nothing(space):
    space.case()
    space.write(".gitlab-ci.yml", "mine: {}\n")
    before = files_of(space)
    assert "add `- local: ci/model-gate.gitlab-ci.yml`" in space.scar("init", "--ci", "gitlab").stdout
    assert files_of(space)["ci/gate.sh"] == bundled("examples/ci/gate.sh").read_bytes()
    space.write("ci/gate.sh", "mine")
    assert "left alone: ci/gate.sh" in space.scar("init", "--ci", "github").stdout
    after = files_of(space)
    assert after.items() >= before.items() and after["ci/gate.sh"] == b"mine"
    workflows = {".github/workflows/model-gate.yml", ".github/workflows/model-watch.yml"}
    assert after.keys() - before == {"ci/gate.sh", "ci/model-gate.gitlab-ci.yml", *workflows}
