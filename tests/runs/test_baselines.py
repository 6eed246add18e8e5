"""Controls, through the real command and a real sandbox."""

import contextlib
import os
import threading
import time
import types
from dataclasses import replace

import pytest
from click.testing import CliRunner

import runner
from runner.commands import cli as scar
from runner.errors import CaseFault, SandboxFault
from runner.runs.baselines import Baselines
from tests.support.endpoint import Endpoint, Step
from tests.support.review import attempt, record
from tests.support.workspace import FIX, WRONG, returning

PYTEST = {
    "check.py": None,
    "verify.sh": "python3 -m pytest -q\n",
    "hidden/test_app.py": (
        "import app\ndef test_value():\n    assert app.answer() >= 42\n"
        "def test_type():\n    assert app.answer() % 1 == 0\n"
    ),
}


class Counting:
    def __init__(self, sandbox, image="one", faults=0):
        self.sandbox, self.image, self.faults, self.jobs = sandbox, image, faults, 0

    def fingerprint(self, spec):
        return self.image

    def expect(self, spec):
        pass

    def run(self, job):
        self.jobs += 1
        if self.jobs <= self.faults:
            raise SandboxFault("it broke")
        return self.sandbox.run(job)


def jobs_for(case, space, sandbox, **how):
    counting = Counting(sandbox, **how)
    Baselines(counting, space.root).of(case)
    return counting.jobs


def test_a_case_that_fails_its_controls_costs_nothing_and_the_others_go_on(sandboxed):
    sandboxed.case("sound")
    sandboxed.case("lax", {"check.py": "print('fine')\n"})
    sandboxed.case("harsh", {"check.py": "assert anwser() == 42\n"})
    sandboxed.case("stale", {"solution.patch": FIX.replace("41", "40")})
    with Endpoint(lambda request: Step(content=FIX)) as endpoint:
        sandboxed.scar("run", "-m", "m", "--repeat", "2", endpoint=endpoint, status=3)
    assert [request.text.startswith("[sound]") for request in endpoint.requests] == [True, True]
    errors = {row["case"]: row["error"] for row in sandboxed.rows()}
    assert len(sandboxed.rows()) == 8 and errors["sound"] is None
    assert "passes the untouched starter" in errors["lax"] and "starter_passes = true" in errors["lax"]
    assert "solution.patch: it fails (exception)" in errors["harsh"] and "'anwser' is not defined" in errors["harsh"]
    assert "solution.patch: it does not apply" in errors["stale"]


def test_skipping_them_is_recorded_and_rescoring_runs_them_and_keeps_the_reply(sandboxed):
    sandboxed.case("lax", {"check.py": "print('fine')\n"})
    with Endpoint(lambda request: Step(content=WRONG)) as endpoint:
        sandboxed.scar("run", "-m", "m", "--no-controls", endpoint=endpoint)
    sandboxed.scar("rescore", "m", status=3)
    first, again = sandboxed.rows()
    assert first["passed"] and first["settings"]["no_controls"] is True
    assert again["passed"] is None and again["reply"] == WRONG and "no_controls" not in again["settings"]


def test_a_dry_run_runs_none(space):
    space.case()
    space.scar("run", "-m", "reference", "--dry-run")
    assert not (space.root / ".scar-cache").exists()


def test_they_are_remembered_by_all_that_could_change_them(space, any_sandbox):
    space.case()
    case = space.load()
    assert [jobs_for(case, space, any_sandbox) for _ in range(2)] == [2, 0]
    assert jobs_for(case, space, any_sandbox, image="two") == 2
    for change in ({"timeout": 59}, {"memory": case.memory + 4096}, {"hash": "x"}, {"solution": returning("6 * 7")}):
        assert jobs_for(replace(case, **change), space, any_sandbox) == 2
    for file in (space.root / ".scar-cache/controls").iterdir():
        file.write_text('{"solved": ')
    assert jobs_for(case, space, any_sandbox) == 2


def test_a_bad_result_holds_for_one_run_and_a_sandboxs_fault_not_even_for_that(space, any_sandbox):
    space.case(files={"solution.patch": WRONG})
    counting = Counting(any_sandbox, faults=1)
    baselines = Baselines(counting, space.root)
    jobs = []
    for fault in (SandboxFault, CaseFault, CaseFault):
        with pytest.raises(fault):
            baselines.of(space.load())
        jobs.append(counting.jobs)
    assert [jobs[1] - jobs[0], jobs[2] - jobs[1]] == [2, 0]
    assert not (space.root / ".scar-cache").exists()


def test_a_solution_that_runs_out_of_time_is_the_cases_fault(sandboxed):
    sandboxed.case(files={"solution.patch": returning("__import__('time').sleep(60)")})
    sandboxed.scar("run", "-m", "cmd:echo never asked", "--timeout", "0.5", status=3)
    (row,) = sandboxed.rows()
    assert "it fails (time-limit)" in row["error"] and "raise `timeout`" in row["error"] and row["reply"] is None


def test_other_cases_go_ahead_while_one_is_at_its_controls(sandboxed, monkeypatch):
    sandboxed.case("a-slow"), sandboxed.case("b-quick")
    quick_is_done, asked = threading.Event(), []
    controls = runner.runs.baselines.run_controls

    def held(case, sandbox):
        assert case.name == "b-quick" or quick_is_done.wait(120)
        return controls(case, sandbox)

    class Model:
        name = "m"

        def ask(self, request):
            asked.append(request.case)
            if asked.count("b-quick") == 12:
                quick_is_done.set()
            return runner.Reply("No.")

    monkeypatch.setattr("runner.runs.baselines.run_controls", held)
    options = runner.RunOptions(repeat=12, jobs=2, sandboxes=1, sandbox=os.environ["SCAR_SANDBOX"])
    assert not runner.run_cases(runner.load_cases(), Model(), options=options).errors
    assert asked == ["b-quick"] * 12 + ["a-slow"] * 12


def test_rows_tell_a_bug_left_in_from_something_else_broken_and_from_a_skip(sandboxed):
    sandboxed.case(files=PYTEST)
    skips = "__import__('pytest').skip()"
    for repeat, value in enumerate((40, 42.5, skips, "__import__('os')._exit(0)", 43), 1):
        sandboxed.write(f"replies/answer.{repeat}.patch", returning(value))
    sandboxed.scar("run", "-m", "replay:replies", "--repeat", "5")
    fields = ("reason", "failed_tests", "broken_tests", "skipped_tests", "bug_fixed")
    value, kind = "test_app.py::test_value", "test_app.py::test_type"
    assert [[row[name] for name in fields] for row in sorted(sandboxed.rows(), key=lambda row: row["repeat"])] == [
        ["check-failed", [value], [], [], False],
        ["check-failed", [kind], [kind], [], True],
        ["tests-skipped", [], [], [value, kind], None],
        ["early-exit", [], [], [], None],
        [None, [], [], [], True],
    ]


def test_tests_that_a_starter_cannot_even_load_are_required_but_not_the_solutions_own(sandboxed):
    tests = (
        "from app import twice\ndef test_one():\n    assert twice(1) == 2\ndef test_two():\n    assert twice(2) == 4\n"
    )
    add = "--- a/app.py\n+++ b/app.py\n@@ -2,0 +3,2 @@\n+def twice(x):\n+    return {}\n".format
    own_test = "--- /dev/null\n+++ b/test_one.py\n@@ -0,0 +1,2 @@\n+def test_two():\n+    pass\n".replace("two", "app")
    sandboxed.case(files=PYTEST | {"hidden/test_app.py": tests, "solution.patch": add("2 * x") + own_test})
    sandboxed.write("replies/answer.1.patch", add("x + x"))
    sandboxed.write("replies/answer.2.patch", add("2 if x == 1 else __import__('os')._exit(0)"))
    sandboxed.scar("run", "-m", "replay:replies", "--repeat", "2")
    assert {row["repeat"]: row["reason"] for row in sandboxed.rows()} == {1: None, 2: "tests-skipped"}


class Breaking(Counting):
    """Once `broken`, no verifier passes in it."""

    broken = False

    def __getattr__(self, name):
        return getattr(self.sandbox, name)

    def close(self):
        pass

    def run(self, job):
        outcome = super().run(job)
        return replace(outcome, exit_code=1) if self.broken else outcome


@pytest.fixture
def breaking(any_sandbox, monkeypatch):
    sandbox = Breaking(any_sandbox)
    monkeypatch.setattr("runner.runs.preflight.sandbox_for", lambda *_: contextlib.nullcontext(sandbox))
    return sandbox


class Replying:
    name = "m"

    def __init__(self, text):
        self.ask = lambda request: runner.Reply(text)


def test_a_failure_is_not_charged_on_the_word_of_remembered_controls(space, breaking):
    space.case()

    def run(text):
        before = breaking.jobs
        rows = runner.run_cases(runner.load_cases(), Replying(text), options=runner.RunOptions(repeat=3)).rows
        return {row.outcome for row in rows}, breaking.jobs - before

    assert [run(FIX), run(FIX), run(WRONG)] == [({"pass"}, 5), ({"pass"}, 3), ({"wrong-output"}, 4)]
    breaking.broken = True
    assert run(FIX)[0] == {"error"}
    assert not list((space.root / ".scar-cache/controls").iterdir())


def test_they_are_remembered_for_a_day(space, any_sandbox, monkeypatch):
    space.case()
    assert jobs_for(space.load(), space, any_sandbox) == 2
    tomorrow = time.time() + 25 * 3600
    monkeypatch.setattr("runner.runs.baselines.time", types.SimpleNamespace(time=lambda: tomorrow))
    assert jobs_for(space.load(), space, any_sandbox) == 2


def test_a_case_that_breaks_during_a_decision_holds_no_model(space, breaking):
    space.case()
    record(space, *(attempt(value=42, passed=True, model="old", repeat=at) for at in range(1, 31)))

    def answer(request):
        breaking.broken = True
        return Step(content=FIX)

    with Endpoint(answer) as endpoint:
        done = CliRunner().invoke(scar, ["decide", "run1", "new"], env={"EVAL_BASE_URL": endpoint.url})
    assert done.exit_code == 3, done.output
    rows = runner.read_results()[-1].rows
    assert {row.model for row in rows} == {"new"} and all("solution.patch: it fails" in row.error for row in rows)
    assert {row.reply for row in rows} == {FIX}
