"""Whether a model could pass from what it is told."""

import re
from collections.abc import Iterator

from runner.cases.case import CodingCase
from runner.cases.placeholders import MARK
from runner.cases.prompt import protection_of
from runner.check.demands import untold_demands
from runner.check.finding import Finding, Level
from runner.patch import Patch, read_patch
from runner.text import one_line

_MOST_NAMED = 10
_FEWEST_WORDS = 2
_NO_SYMPTOM = re.compile(
    r"^\s*(?:E\s+)?(?:AssertionError:? ?)?assert (?:[-\d.]+|True|False|None)(?: \S+ (?:[-\d.]+|True|False|None))?\s*$"
    r"|\S*::\S+|\b(?:test_\w+|Test[A-Z]\w*)\S*|[\w/.-]+\.[a-z]{1,4}\b(?!\()|^```\w*",
    re.M,
)
"""A bare assertion, the names of tests and files, and a code fence."""
_OF_ANY_PROMPT = """
a above again all also an and any anything are as at be behave behaves below break breaking broke broken bug bugs but
by can change changes code correct correctly could do does don else error errors expect expected fail failed failing
fails failure fault file files find fix fixed following for from function get given green has have here hidden i
implementation in input inputs is issue it its keep make module more must need needs not now of on one only other our
pass passes passing please problem program project properly repair repo repository right s should show so solve some
something source suite t task test tests that the their them there these they this to too us was we were what when
which will with without work working works wrong you your
"""


def prompt_tells_what_tests_demand(case: CodingCase) -> Iterator[Finding]:
    patch = read_patch(case.solution or "", case.starter, protection=protection_of(case))
    if not isinstance(patch, Patch):
        return
    for demand in untold_demands(case, patch.tree)[:_MOST_NAMED]:
        what = f"the {demand.kind} `{one_line(demand.text, 120)}`"
        message = f"{one_line(demand.test)} demands {what}, which the solution supplies and the model is never told"
        yield Finding(
            Level.WARNING, "untold-requirement", message, "state it in prompt.md, or have the test accept any"
        )


def prompt_has_a_symptom(case: CodingCase) -> Iterator[Finding]:
    if MARK in case.prompt:
        return
    words = re.findall(r"[A-Za-z_0-9]+|[^\W\d]", _NO_SYMPTOM.sub(" ", case.prompt).lower())
    if len(set(words) - set(_OF_ANY_PROMPT.split())) < _FEWEST_WORDS:
        fix = "say what was called, with which input, what came and what was expected"
        yield Finding(Level.WARNING, "no-symptom", "prompt.md does not say what goes wrong", fix)
