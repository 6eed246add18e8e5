"""Verdicts that a real verifier cannot be made to give on demand, such as two runs that disagree."""

import pytest

from runner.check import Level
from runner.check.interpret import findings_of
from runner.check.probe import Probe, Role, Trial
from runner.errors import CaseFault, SandboxFault
from runner.failures import Reason
from runner.verdict.verdict import Verdict

STARTER, SOLUTION = Probe(Role.STARTER, "the starter"), Probe(Role.SOLUTION, "solution.patch")
MUTANT = Probe(Role.MUTATION, "a mutant")
PASS, FAIL = Verdict(None), Verdict(Reason.CHECK_FAILED, "not 42")


@pytest.fixture
def found(space):
    space.case()
    return lambda *trials: [(finding.level, finding.rule) for finding in findings_of(space.load(), trials)]


@pytest.mark.parametrize("probe", [STARTER, SOLUTION])
@pytest.mark.parametrize("verdicts", [(PASS, FAIL), (FAIL, PASS)])
def test_a_repeat_that_disagrees_makes_the_case_unsound(found, probe, verdicts):
    assert found(*(Trial(probe, verdict) for verdict in verdicts)) == [(Level.UNSOUND, "flaky")]


def test_a_fault_of_the_sandbox_is_told_once_and_is_not_held_against_the_case(found):
    trials = (Trial(probe, None, fault=SandboxFault("the engine went away")) for probe in (SOLUTION, MUTANT))
    assert found(*trials) == [(Level.ERROR, "not-tried")]


def test_a_mutant_that_trips_the_verifier_counts_as_caught(found):
    assert found(Trial(MUTANT, None, fault=CaseFault("no such tool"))) == []


def test_a_solution_near_its_time_limit_is_noted(found):
    assert found(Trial(SOLUTION, PASS, 40_000), Trial(SOLUTION, PASS, 45_000)) == [(Level.NOTE, "near-the-time-limit")]
    assert found(Trial(SOLUTION, PASS, 40_000), Trial(SOLUTION, PASS, 100)) == []
