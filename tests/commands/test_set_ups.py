import json

import pytest

from tests.support import agents
from tests.support.endpoint import Endpoint, Step
from tests.support.repository import github_token

RULE = 'Always answer "forty-two" in digits.'
SET_UP = '[agents.with-rules]\nbase = "{base}"\nfiles = "setups/rules"\n'
READS_RULES = agents.LOOP.replace(".read()}]", '.read() + subprocess.getoutput("cat AGENTS.md 2>/dev/null")}]')


def obedient(request):
    """Passes only when it has seen the rule. It also scribbles on the agent's files."""
    if request["messages"][-1]["role"] == "tool":
        return Step("Done.")
    value = 42 if RULE in request.text else 43
    return Step(bash=f"sed -i s/41/{value}/ app.py; test ! -e AGENTS.md || echo more >> AGENTS.md")


def prepare(space, base="shell", files=(("AGENTS.md", RULE),), cases=4):
    agents.set_up(space, READS_RULES, SET_UP.format(base=base))
    for number in range(1, cases):
        space.case(f"answer-{number}")
    for path, text in dict(files).items():
        space.write(f"setups/rules/{path}", text)


def decide(space, *args, status):
    with Endpoint(obedient) as endpoint:
        decision = json.loads(space.scar("decide", *args, "--json", endpoint=endpoint, status=status).stdout)
    return decision, {line["rule"]: line["message"] for line in decision["gate"]}


@pytest.mark.parametrize("base", ["shell", "mine"])
def test_a_rule_that_helps_is_promoted_and_is_no_part_of_a_patch(sandboxed, base):
    prepare(sandboxed, base, {"AGENTS.md": f"\ufeff{RULE}\r\n", "unread/notes.md": "Nobody reads this."})
    sandboxed.write("tasks/answer/starter/AGENTS.md", "The project's own.\n")
    decision, lines = decide(sandboxed, f"m+{base}", "m+with-rules", "--better", status=0)
    rows = [row for row in sandboxed.rows() if row["agent"] == "with-rules"]
    assert all(row["passed"] and "AGENTS" not in row["reply"] and "notes" not in row["reply"] for row in rows)
    assert f"AGENTS.md in {len(rows)} of {len(rows)}, unread/notes.md in 0 of" in lines["set-up"]
    assert [file["loaded"] for file in decision["candidate"]["agent_files"]] == [len(rows), 0]
    assert "Files that reached the model" in sandboxed.scar("report").stdout


@pytest.mark.parametrize("flags", [(), ("--better",)])
def test_a_skill_that_is_listed_but_never_loaded_leaves_it_undecided(sandboxed, flags):
    listed = "description: Use this skill whenever a number has to be given."
    prepare(sandboxed, files={"AGENTS.md": listed, "skills/a/SKILL.md": f"---\n{listed}\n---\n{RULE}\n"}, cases=1)
    sandboxed.write("setups/old/AGENTS.md", listed)
    sandboxed.write(
        "scar.toml", SET_UP.format(base="shell") + '[agents.old]\nbase = "with-rules"\nfiles = "setups/old"'
    )
    _, lines = decide(sandboxed, "m+old", "m+with-rules", *flags, "--max-repeats", 3, status=3)
    assert "the candidate's skills/a/SKILL.md never reached the model" in lines["set-up"]


def test_two_sides_that_send_the_same_are_undecided(sandboxed):
    prepare(sandboxed, "mine", cases=1)
    twin = (
        '[agents.twin]\nbase = "with-rules"\nenv = { UNUSED = "1" }\n[models.low]\nid = "m"\nreasoning_effort = "low"'
    )
    sandboxed.write("scar.toml", (sandboxed.root / "scar.toml").read_text() + twin)
    assert "sent the model the same" in decide(sandboxed, "m+with-rules", "m+twin", status=3)[1]["set-up"]
    assert "set-up" not in decide(sandboxed, "m+with-rules", "low+with-rules", status=0)[1]


def test_a_changed_file_makes_another_side(sandboxed):
    prepare(sandboxed, cases=1)
    with Endpoint(obedient) as endpoint:
        for text in (RULE, f"{RULE}\nAnd be brief."):
            sandboxed.write("setups/rules/AGENTS.md", text)
            sandboxed.scar("run", "-m", "m+with-rules", endpoint=endpoint)
    assert len({row["side_hash"] for row in sandboxed.rows()}) == 2


def test_files_that_hold_a_fix_are_warned_of(sandboxed):
    line = "return sum(range(1, 10)) - 3"
    prepare(sandboxed, files={"AGENTS.md": f"Try `{line}`."}, cases=1)
    sandboxed.write("tasks/answer/solution.patch", sandboxed.load().solution.replace("return 42", line))
    with Endpoint(obedient) as endpoint:
        assert "give away the fix of answer" in sandboxed.scar("run", "-m", "m+with-rules", endpoint=endpoint).stderr


@pytest.mark.parametrize(
    ("settings", "flags", "error"),
    [
        ('[models.m]\nsystem = "Be good."', ("--agent", "mine"), "would never reach mine"),
        ('[agents.a]\nbase = "shell"\nenv = { A = "1" }', ("--agent", "a"), '"env" cannot apply to shell'),
        ('[agents.a]\nbase = "b"\n[agents.b]\nbase = "a"', ("--agent", "a"), "built on itself"),
        ('[agents.a]\nbase = "claude"', ("--agent", "a"), "is no agent"),
        ('[agents.a]\nbase = "shell"\nfiles = "nowhere"', ("--agent", "a"), "no folder with files"),
        ("", ("--agent", "shell", "--edit-format", "whole"), "cannot apply to an agent"),
        ("", ("--agent", "with-rules"), "setups/rules/.mcp.json:1: this seems to hold a secret"),
    ],
)
def test_what_cannot_work_is_an_error_before_any_call(space, settings, flags, error):
    prepare(space, files={".mcp.json": json.dumps({"token": github_token()})}, cases=1)
    space.write("scar.toml", (space.root / "scar.toml").read_text() + settings)
    with Endpoint(obedient) as endpoint:
        assert error in space.scar("run", "-m", "m", *flags, endpoint=endpoint, status=2).stderr
    assert not endpoint.requests
