import pytest

from runner.languages.sources import Sources
from runner.tree import File


@pytest.mark.parametrize(
    ("path", "is_searched"),
    [("starter/bin/py", True), ("starter/run.py", True), ("starter/pkg/test_a.py", True), ("starter/pkg/a.py", False)],
)
def test_scripts_and_tests_may_start_a_runner_and_a_projects_modules_may_not(path, is_searched):
    assert Sources({path: File(b"PYTHONPATH")}).mention(b"pytest", b"PYTHONPATH") is is_searched


@pytest.mark.parametrize(
    ("text", "traces"),
    [(b"set -ex", True), (b"bash -x a", True), (b"set -o xtrace", True), (b"offset -x", False), (b"set -e", False)],
)
def test_a_shell_that_prints_its_commands_is_noticed(text, traces):
    assert Sources({"verify.sh": File(text)}).traces is traces
