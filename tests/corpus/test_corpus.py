"""Plays each case of the failure corpus through the real stack: files on disk, an HTTP endpoint and a sandbox.

`pytest tests/corpus -k DOMAIN` plays one domain. tests/support/corpus.py describes the format.
"""

import json
import threading
from collections import Counter

import pytest

from runner.edit_format import EditFormat
from runner.models.resolve import ModelOptions, open_models
from runner.runs import preflight
from runner.runs.attempt import Attempt, RunContext, run_attempt
from runner.runs.baselines import Baselines
from runner.runs.options import RunOptions
from runner.runs.sendable import check_prompts
from runner.solvers.one_reply import OneReply
from runner.solvers.solver import Task
from tests.support.corpus import DOMAINS, KEY, samples
from tests.support.endpoint import Endpoint
from tests.support.sandboxes import KINDS, why_missing

SAMPLES = samples()
ON_EVERY_BACK_END = ("verdict", "sandbox")


def plays():
    for sample in SAMPLES:
        name = f"{sample.domain}-{sample.name}"
        if sample.domain in ON_EVERY_BACK_END and sample.starter:
            yield from (pytest.param(sample, k, id=f"{name}-{k}", marks=getattr(pytest.mark, k)) for k in KINDS)
        else:
            yield pytest.param(sample, None, id=name, marks=[pytest.mark.slow] if sample.starter else [])


def attempt_once(space, case, endpoint, sandbox, options):
    """The row, and the reasons given to stop the run."""
    halts = []
    check_prompts([case], space.workspace, options)
    environ = {"EVAL_BASE_URL": endpoint.url, "EVAL_API_KEY": KEY}
    with open_models(["m"], ModelOptions(), space.workspace, [case], environ) as (model,):
        attempt = Attempt(model, case, 1, problem=preflight.unready([case], sandbox).get(case.name))

        def solve(attempt, failed):
            task = Task(case, 1, failed, sandbox, threading.Event(), lambda ask: ask(), lambda reply: None, None)
            return OneReply(model, options.edit_format or EditFormat.DIFF).solve(task)

        baselines = Baselines(sandbox, space.root) if sandbox else None
        row = run_attempt(attempt, RunContext("corpus", options, sandbox, solve, halts.append, baselines))
    return json.loads(json.dumps(row.to_json())), halts


@pytest.mark.parametrize(("sample", "kind"), list(plays()))
def test_the_row_is_right(sample, kind, space, request):
    sample.lay_out(space)
    case = space.load(sample.name)
    kind = kind or ("docker" if why_missing("bwrap") else "bwrap")
    sandbox = request.getfixturevalue(f"{kind}_sandbox") if preflight.sandbox_spec(case) else None
    with Endpoint(sample.answerer()) as endpoint:
        row, halts = attempt_once(space, case, endpoint, sandbox, RunOptions(strict=sample.strict))
    sample.check(row, endpoint.requests)
    assert bool(halts) == sample.stops, halts


def test_in_one_run_no_odd_case_stops_or_changes_another(sandboxed):
    odd = [each for each in SAMPLES if each.want == "error" or each.domain in ("endpoint", "usage")]
    # Once a field has been rejected, no later request holds it, so there would be no counting on those requests.
    chosen = {each.name: each for each in odd if not each.stops and "unless" not in each.steps[0]}
    answerers = {name: sample.answerer() for name, sample in chosen.items()}
    for sample in chosen.values():
        sample.lay_out(sandboxed)
    with Endpoint(lambda request: answerers[name_in(request)](request)) as endpoint:
        sandboxed.scar("run", "-m", "m", endpoint=endpoint, env={"EVAL_API_KEY": KEY}, status=3)
    rows = {row["case"]: row for row in sandboxed.rows()}
    assert rows.keys() == chosen.keys()
    for name, sample in chosen.items():
        sample.check(rows[name], [request for request in endpoint.requests if name_in(request) == name])


def name_in(request):
    return request.text[1:].partition("]")[0]


def test_every_domain_has_cases_and_no_other_does():
    assert {sample.domain for sample in SAMPLES} == set(DOMAINS)


def test_no_name_repeats():
    assert [name for name, count in Counter(sample.name for sample in SAMPLES).items() if count > 1] == []


def test_no_name_holds_a_domain_so_that_selecting_one_is_exact():
    assert [sample.name for sample in SAMPLES if any(domain in sample.name for domain in DOMAINS)] == []
