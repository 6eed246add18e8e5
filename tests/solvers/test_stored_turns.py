"""A resume gives the verdict that an unbroken run would, and its rows count all that was paid."""

import json

import pytest

from tests.support.agents import EDIT, LOOP, set_up
from tests.support.endpoint import Endpoint, Step

DOLLAR = {"prompt_tokens": 1, "completion_tokens": 1, "cost": 1}
DOWN = Step(status=500, body="down")


class Model:
    """It goes by what it is shown: `{0}` in a command is the first word of the first output. Each step costs $1."""

    def __init__(self, *commands, down_at=None):
        self.commands, self.down_at, self.paid = commands, down_at, 0

    def __call__(self, request):
        outputs = [each["content"] for each in request["messages"] if each["role"] == "tool"]
        if len(outputs) == self.down_at:
            self.down_at = None
            return DOWN
        self.paid += 1
        if len(outputs) == len(self.commands):
            return Step("Done.", usage=DOLLAR)
        return Step(bash=self.commands[len(outputs)].format(*"".join(outputs).split()), usage=DOLLAR)


def run(space, model, *flags, status=0):
    with Endpoint(model) as endpoint:
        return space.scar("run", "--retries", 0, *flags, endpoint=endpoint, status=status)


COMMIT = "git init -q; date +%N >.git/m; git -c user.name=a -c user.email=a@b commit -qF .git/m --allow-empty"
WORK = {
    "a temporary folder": (["mktemp -d", "sed s/41/42/ app.py >{0}/new", "cp {0}/new app.py"], 2),
    "a commit's id": ([f"{COMMIT}; git rev-parse HEAD", f"git show {{0:.7}} && {EDIT.bash}", "true"], 1),
    "a time that is named": (["t=$(date +%s%N); touch /tmp/$t; echo $t", f"rm /tmp/{{0}} && {EDIT.bash}", "true"], 1),
    "a number that is part of a name": (
        ["t=$(date +1%N); touch /tmp/$t.1; echo $t", f"rm /tmp/{{0}}.1 && {EDIT.bash}", "true"],
        1,
    ),
    "times that are only shown": (["date; date +%N; echo 1 passed in 0.${{RANDOM}}s", EDIT.bash, "true"], 0),
}


@pytest.mark.parametrize("agent", ["shell", "mine"])
@pytest.mark.parametrize("name", WORK)
def test_a_resume_pays_again_only_for_steps_that_no_longer_hold_and_counts_them(sandboxed, agent, name):
    set_up(sandboxed, LOOP)
    commands, again = WORK[name]
    model = Model(*commands, down_at=3)
    run(sandboxed, model, "-m", f"m+{agent}", status=3)
    run(sandboxed, model, "--resume")
    row = sandboxed.rows()[-1]
    assert (row["passed"], row["steps"], row["cost"]) == (True, 4, model.paid)
    assert model.paid - 4 == (row["abandoned_cost"] or 0) and bool(row["abandoned_cost"]) == bool(again)


def test_reports_and_a_rescore_keep_the_abandoned_cost(sandboxed):
    sandboxed.case()
    model = Model(*WORK["a temporary folder"][0], down_at=3)
    run(sandboxed, model, "-m", "m+shell", status=3)
    run(sandboxed, model, "--resume")
    assert "6.00 USD (2.00 USD on abandoned tries)" in sandboxed.scar("report").stdout
    sandboxed.scar("rescore", "m+shell")
    assert (sandboxed.rows()[-1]["cost"], sandboxed.rows()[-1]["abandoned_cost"]) == (6, 2)


def test_a_single_reply_that_is_asked_for_again_is_counted_too(sandboxed):
    sandboxed.case()
    run(sandboxed, Step("No.", usage=DOLLAR), "-m", "m")
    sandboxed.case(files={"prompt.md": "Another task."})
    run(sandboxed, Step("No.", usage=DOLLAR), "--resume")
    assert (sandboxed.rows()[-1]["cost"], sandboxed.rows()[-1]["abandoned_cost"]) == (2, 1)


def test_under_a_cap_an_own_agent_finishes_and_no_attempt_starts_that_would_not_fit(sandboxed):
    set_up(sandboxed, LOOP)
    model = Model("mktemp", EDIT.bash)
    done = run(sandboxed, model, "-m", "m+mine", "--repeat", 4, "--max-cost", 1.5, status=3)
    assert "can go over by" in done.stderr and model.paid == 3
    done = run(sandboxed, model, "--resume", "--max-cost", 1.5, status=3)
    assert "costs about 3 USD" in done.stdout and model.paid == 3
    run(sandboxed, model, "--resume", "--max-cost", 8, status=3)
    assert [(row["passed"], row["cost"]) for row in sandboxed.rows()] == [(True, 3)] * 3 and model.paid == 9


@pytest.mark.parametrize(("first", "paid"), [("true", 4), ("mktemp", 5)])
def test_shell_stops_at_the_cap_with_no_verdict_and_a_resume_always_gets_on(sandboxed, first, paid):
    sandboxed.case()
    model = Model(first, "true", EDIT.bash)
    run(sandboxed, model, "-m", "m+shell", "--max-cost", 2, status=3)
    assert [(row["passed"], row["cost"]) for row in sandboxed.rows()] == [(None, 2)]
    run(sandboxed, model, "--resume", "--max-cost", 2)
    assert (sandboxed.rows()[-1]["passed"], sandboxed.rows()[-1]["cost"], model.paid) == (True, paid, paid)


@pytest.mark.parametrize("agent", ["shell", "mine"])
def test_a_step_that_a_full_disk_cannot_take_is_not_paid_for_again(sandboxed, agent, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    set_up(sandboxed, LOOP)
    model = Model(EDIT.bash)

    def filling(request):
        (steps,) = sandboxed.root.glob("results/*.steps/*")
        steps.unlink()
        steps.symlink_to("/dev/full")
        return model(request)

    assert "is safe in" in run(sandboxed, filling, "-m", f"m+{agent}", status=3).stdout
    next(sandboxed.root.glob("results/*.steps/*")).unlink()
    run(sandboxed, model, "--resume")
    row = sandboxed.rows()[-1]
    assert (row["passed"], row["cost"], model.paid) == (True, 2, 2), json.dumps(row)


def test_a_cap_that_stops_a_further_try_keeps_the_first_and_suggests_itself_again(sandboxed):
    sandboxed.case()
    done = run(sandboxed, Step("No.", usage=DOLLAR), "-m", "m", "--feedback", 2, "--max-cost", 1.5, status=3)
    (row,) = sandboxed.rows()
    assert (row["passed"], row["cost"], row["feedback"][0]["passed"]) == (False, 1, None)
    assert f"--resume {row['run']} --max-cost 1.5" in done.stderr + done.stdout
