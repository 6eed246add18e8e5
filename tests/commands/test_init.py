import json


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
