"""Hold your own assistant to a suite, from pytest. Run it in a workspace: pytest path/to/test_my_assistant.py"""

import json

import pytest

import runner

CASES = runner.load_cases("ticket-severity-invented")  # With no argument: every case of the workspace.


class Assistant:
    """Any object with a `name` and an `ask` is a model."""

    name = "my-assistant"

    def ask(self, request: runner.Request) -> runner.Reply:
        ticket = request.messages[-1]["content"].rpartition("\n")[2]
        down = "is down" in ticket  # Call your own client, chain or agent here.
        return runner.Reply(json.dumps({"severity": "outage" if down else "minor", "page_on_call": down}))


@pytest.fixture(scope="module")
def run():
    return runner.run_cases(CASES, Assistant(), options=runner.RunOptions(repeat=3))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_it_does_not_repeat_the_mistake(run, case):
    rows = [row for row in run.rows if row.case == case.name]
    assert len(rows) == 3, "the run stopped early"
    for row in rows:
        assert row.passed, row.error or f"{row.failure_mode}: {row.log_tail}"
