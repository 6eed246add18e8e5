"""Whether a model could pass from what it is told."""

import re
from collections.abc import Iterator

from runner.cases.case import CodingCase
from runner.cases.placeholders import MARK
from runner.cases.prompt import protection_of
from runner.check.demands import untold_demands
from runner.check.finding import Finding, Level
from runner.patch import Patch, read_patch
from runner.text import lossy_text, one_line
from runner.tree import Tree

_MOST_NAMED = 10
_FEWEST_WORDS = 2
_TELLING_LENGTH = 20
_CALL_OR_TEST = re.compile(r"""\b\w+\((?=[^()\n]*[\d"'\[])[^()\n]+\)|\b(?:test_|Test[A-Z])\w{8,}""")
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
    culprit = _with_the_culprit(case)
    of_the_task = {demand.text for demand in untold_demands(case, culprit)} if culprit else None
    for demand in untold_demands(case, patch.tree)[:_MOST_NAMED]:
        what = f"the {demand.kind} `{one_line(demand.text, 120)}`"
        if of_the_task is not None and demand.text not in of_the_task:
            message = f"{one_line(demand.test)} demands {what}, which only the fix has, so nobody could know it"
            yield Finding(Level.WARNING, "unknowable-requirement", message, "have the test accept any, or take it out")
            continue
        message = f"{one_line(demand.test)} demands {what}, which the solution supplies and the model is never told"
        yield Finding(
            Level.WARNING, "untold-requirement", message, "state it in prompt.md, or have the test accept any"
        )


def prompt_withholds_the_mistake(case: CodingCase) -> Iterator[Finding]:
    """Warns if an original task's prompt quotes what only the fix and its tests have."""
    culprit, solution = _with_the_culprit(case), read_patch(case.solution or "", case.starter)
    if culprit is None:
        return
    fixed = {**(solution.tree if isinstance(solution, Patch) else {}), **case.hidden}
    changed = [path for path, file in fixed.items() if file != culprit.get(path) and not file.binary]
    known = _squeezed("\n".join(lossy_text(file.data) for file in culprit.values() if not file.binary))
    quotable = (piece for path in changed for piece in _quotable(lossy_text(fixed[path].data)))
    prompt = _squeezed(case.prompt)
    commits = [id[:7] for id in re.findall(r"\b[0-9a-f]{7,64}\b", case.source or "")]
    for piece in (*quotable, *commits):
        if _squeezed(piece) in prompt and _squeezed(piece) not in known:
            message = f"prompt.md has `{one_line(piece, 80)}`, which came only with the fix"
            mend = "ask only for what was asked for then; a model that is warned of the mistake will not repeat it"
            yield Finding(Level.WARNING, "prompt-gives-the-mistake", message, mend)
            return


def _with_the_culprit(case: CodingCase) -> Tree | None:
    """The starter as the culprit left it, with its own tests."""
    patch = read_patch(case.culprit, case.starter) if case.culprit else None
    return patch.tree if isinstance(patch, Patch) else None


def _quotable(code: str) -> Iterator[str]:
    """Its longer lines, its calls with a literal value, and the names of its tests."""
    yield from (line.strip() for line in code.splitlines() if len(_squeezed(line)) >= _TELLING_LENGTH)
    yield from _CALL_OR_TEST.findall(code)


def _squeezed(text: str) -> str:
    return "".join(text.split()).replace("'", '"')


def prompt_has_a_symptom(case: CodingCase) -> Iterator[Finding]:
    if MARK in case.prompt:
        return
    words = re.findall(r"[A-Za-z_0-9]+|[^\W\d]", _NO_SYMPTOM.sub(" ", case.prompt).lower())
    if len(set(words) - set(_OF_ANY_PROMPT.split())) < _FEWEST_WORDS:
        fix = "say what was called, with which input, what came and what was expected"
        yield Finding(Level.WARNING, "no-symptom", "prompt.md does not say what goes wrong", fix)
