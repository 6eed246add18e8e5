import inspect
import shutil
import subprocess
import sys

import pytest

import runner
from runner.bundled import bundled
from tests.support.workspace import FIX, WRONG


class Scripted:
    name = "scripted"

    def __init__(self, *steps):
        self.steps, self.requests = list(steps), []

    def ask(self, request):
        self.requests.append(request)
        if isinstance(step := self.steps.pop(0), Exception):
            raise step
        return step


def test_the_public_names_are_these():
    assert runner.__all__ == [
        *("Case", "CodingCase", "ContractCase", "FailureMode", "InputError", "Model", "ModelFault", "Reply"),
        *("Request", "Row", "Run", "RunOptions", "ScarError", "load_cases", "read_results", "run_cases"),
    ]
    assert all(getattr(runner, name).__name__ == name for name in runner.__all__)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("load_cases", "paths workspace"),
        ("run_cases", "cases models options out resume workspace"),
        ("read_results", "run workspace"),
    ],
)
def test_the_functions_take_these_arguments(name, parameters):
    assert list(inspect.signature(getattr(runner, name)).parameters) == parameters.split()


def test_importing_the_package_loads_no_library():
    code = "import sys, runner; runner.Reply; print({'httpx', 'docker', 'rich', 'jsonschema'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_any_object_runs_beside_a_named_model_and_the_results_read_back(sandboxed):
    sandboxed.case()
    run = runner.run_cases(runner.load_cases(), model := Scripted(runner.Reply(WRONG)), "reference")
    rows = {row.model: row for row in run.rows}
    assert (rows["reference"].passed, rows["scripted"].failure_mode) == (True, runner.FailureMode.WRONG_OUTPUT)
    assert rows["scripted"].reply == WRONG and rows["scripted"].model_ms is not None
    assert "return 41" in model.requests[0].messages[0]["content"]
    assert runner.read_results() == [run] and runner.read_results("scripted") == [run.of("scripted")]


def test_a_model_that_raises_gives_an_error_that_can_be_resumed(sandboxed):
    sandboxed.case()
    model, options = Scripted(ZeroDivisionError("bug"), None, FIX, FIX, FIX), runner.RunOptions(repeat=3, jobs=1)
    first = runner.run_cases(runner.load_cases(), model, options=options, out="rows.jsonl")
    assert first.errors == 2 and any("ZeroDivisionError" in (row.error or "") for row in first.rows)
    assert "from Python" in sandboxed.scar("run", "--resume", "rows.jsonl", status=2).stderr
    second = runner.run_cases(runner.load_cases(), model, options=options, out="rows.jsonl", resume=True)
    assert (second.id, [row.passed for row in second.rows], len(model.requests)) == (first.id, [True] * 3, 5)


def test_bad_arguments_are_refused(space):
    space.case()
    with pytest.raises(runner.InputError, match='two models are named "scripted"'):
        runner.run_cases(runner.load_cases(), Scripted(), Scripted())
    with pytest.raises(runner.InputError, match="no model given"):
        runner.run_cases(runner.load_cases())
    with pytest.raises(runner.InputError, match="other than rows"):
        runner.run_cases(runner.load_cases(), Scripted(), out=space.root / "tasks/answer/prompt.md")
    with pytest.raises(runner.InputError, match="jobs must be a whole number from 1 up"):
        runner.RunOptions(jobs=0)


def test_the_pytest_example_passes_in_a_new_workspace(space):
    space.scar("init")
    shutil.copy(bundled("examples") / "test_my_assistant.py", space.root)
    done = subprocess.run([sys.executable, "-m", "pytest", "test_my_assistant.py"], capture_output=True, text=True)
    assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout


def test_amounts_that_cannot_be_true_become_null_and_spoil_no_row(space):
    space.write("failures.jsonl", '{"id": "c", "prompt": "Go."}')
    reply = runner.Reply("{}", tokens_in=-1, tokens_out=True, cost=float("nan"))
    (row,) = runner.run_cases(runner.load_cases(), Scripted(reply)).rows
    assert (row.passed, row.tokens_in, row.tokens_out, row.cost) == (True, None, None, None)
