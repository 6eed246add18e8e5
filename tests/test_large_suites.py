"""However its controls or its check end, a case's files leave memory, with no help from the cycle collector."""

import contextlib
import gc
import tracemalloc

import pytest

from runner.cases.find import find_cases
from runner.cases.index import with_files
from runner.check import check_cases
from runner.errors import CaseFault
from runner.runs.baselines import Baselines

CASES, CASE_BYTES = 6, 1_000_000
ENDINGS = {
    "sound": {},
    "the starter passes": {"check.py": "pass\n"},
    "the verifier lacks a module": {"check.py": "import no_such_module\n"},
}


@pytest.fixture(params=ENDINGS)
def cases(request, space):
    for number in range(CASES):
        files = {"starter/big.txt": "x" * CASE_BYTES, "case.toml": "show = ['app.py']", **ENDINGS[request.param]}
        space.case(f"case-{number}", files)
    found = find_cases(space.workspace)
    gc.disable()
    tracemalloc.start()
    yield found
    tracemalloc.stop()
    gc.enable()


def cases_in_memory():
    return sum(trace.size >= CASE_BYTES for trace in tracemalloc.take_snapshot().traces)


def test_reports_keep_no_starter(cases, any_sandbox):
    reports = check_cases(cases, any_sandbox, most_mutants=0)
    assert len(reports) == CASES and cases_in_memory() <= 2


def test_the_results_of_controls_keep_no_starter(cases, space, any_sandbox):
    baselines = Baselines(any_sandbox, space.root)
    for case in cases:
        with contextlib.suppress(CaseFault):
            baselines.of(with_files(case))
    assert cases_in_memory() <= 2
