import pytest

from runner.check.probe import Probe, Role, Trial
from runner.check.untried import untried_findings
from runner.failures import Reason
from runner.verdict.verdict import Verdict


@pytest.mark.parametrize(
    ("mutants", "rules"),
    [
        ({}, ["nothing-wrong-tried"]),
        ({Role.EARLY_EXIT: Reason.SYNTAX_ERROR}, ["nothing-wrong-tried"]),
        ({Role.MUTATION: Reason.CHECK_FAILED}, ["no-early-exit-tried"]),
        ({Role.EARLY_EXIT: Reason.EARLY_EXIT}, []),
    ],
)
def test_what_could_not_be_tried_is_said(mutants, rules):
    trials = [Trial(Probe(role, "a mutant"), Verdict(reason)) for role, reason in mutants.items()]
    assert [finding.rule for finding in untried_findings(trials, [])] == rules
