"""Plays each case of the failure corpus through the real stack: files on disk, an HTTP endpoint and a sandbox.

`pytest tests/corpus -k DOMAIN` plays one domain. tests/support/corpus.py describes the format.
"""

import contextlib
from collections import Counter

import pytest

import runner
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


@pytest.mark.parametrize(("sample", "kind"), list(plays()))
def test_the_row_is_right(sample, kind, space, monkeypatch):
    sample.lay_out(space)
    kind = kind or ("docker" if sample.starter and why_missing("bwrap") else "bwrap")
    options = runner.RunOptions(strict=sample.strict, sandbox=kind, jobs=1, repeat=20 if sample.stops else 1)
    stopping = pytest.warns(RuntimeWarning, match="stopped early") if sample.stops else contextlib.nullcontext()
    with Endpoint(sample.answerer()) as endpoint, stopping:
        monkeypatch.setenv("EVAL_BASE_URL", endpoint.url)
        monkeypatch.setenv("EVAL_API_KEY", KEY)
        runner.run_cases(runner.load_cases(sample.name), "m", options=options)
    sample.check(space.rows()[0], endpoint.requests)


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
