import json
import random

import pytest

from runner.reports.alarm import Alarm
from tests.support.endpoint import Endpoint, Step

CASES = 12


def ledger(space, wording="Give"):
    records = ({"id": f"c{n}", "prompt": f"{wording} {n}", "requires": ["a"]} for n in range(CASES))
    space.write("failures.jsonl", "".join(json.dumps(record) + "\n" for record in records))


def answering(failing=0, tokens=60, cost=None):
    """The cases below this number fail."""

    def answer(request):
        number = int(request.text.split()[-1])
        usage = {"prompt_tokens": 400, "completion_tokens": tokens, "cost": cost}
        return Step(json.dumps({"b" if number < failing else "a": number}), usage=usage)

    return answer


def night(space, answer, *flags, status=0):
    with Endpoint(answer) as endpoint:
        done = space.scar("watch", "m", "--json", "--retries", 0, *flags, endpoint=endpoint, status=status)
    return json.loads(done.stdout)


@pytest.fixture
def fallen(space):
    ledger(space)
    for _ in range(4):
        night(space, answering())
    first = night(space, answering(5, tokens=20))
    return first, night(space, answering(5, tokens=20), status=1)


def test_evidence_carries_over_nights_and_says_since_when_where_and_what_else(space, fallen):
    first, second = fallen
    fall = second["fall"]
    assert (first["worse"], fall["since"]["run"]) == (False, first["nights"][-1]["run"])
    assert [case["case"] for case in fall["cases"]] == ["c0", "c1", "c2", "c3", "c4"]
    assert (fall["rate_before"], fall["rate"]) == (1, pytest.approx(7 / 12))
    assert fall["moved"] == [{"what": "tokens out an attempt", "before": "60.0", "after": "20.0"}]
    page = space.scar("report", "--format", "html").stdout
    assert (page.count('class="dot crash"'), "Worse since" in page) == (2, True)
    space.scar("rescore", first["nights"][-1]["run"], "-k", "c0")
    assert json.loads(space.scar("report", "--json").stdout)["nights"][0]["nights"] == second["nights"]


def test_an_alarm_stands_until_the_level_is_accepted(space, fallen):
    night(space, answering(5), status=1)
    assert len(night(space, answering(5), "--accept")["nights"]) == 1
    assert night(space, answering(5))["nights"][-1]["evidence"] == 1


def test_only_the_cases_of_a_night_with_a_verdict_are_accepted(space, fallen):
    night(space, Step(status=500, body="down"), "--accept", status=1)
    night(space, answering(5), status=1)
    left = night(space, answering(5), "--accept", "-k", "c0", status=1)
    assert [case["case"] for case in left["fall"]["cases"]] == ["c1", "c2", "c3", "c4"]


def test_a_changed_case_starts_afresh(space):
    ledger(space)
    for _ in range(4):
        assert night(space, answering())["changed"] == []
    ledger(space, "Now give")
    tonight = night(space, answering(CASES))
    assert (tonight["nights"][-1]["evidence"], len(tonight["changed"])) == (1, CASES)


def test_changing_the_cases_does_not_end_an_alarm(space, fallen):
    ledger(space, "Now give")
    assert night(space, answering(5), status=1)["fall"]["cases"] == fallen[1]["fall"]["cases"]


@pytest.mark.parametrize("answer", [Step(status=500, body="down"), "We are back soon."])
def test_errors_and_outages_count_for_nothing(space, answer):
    ledger(space)
    for _ in range(3):
        night(space, answering())
    tonight = night(space, answer, status=3)["nights"][-1]
    assert (tonight["judged"], tonight["evidence"]) == (0, 1)


@pytest.mark.parametrize("format", ["table", "markdown", "csv", "junit", "html"])
def test_each_format_gives_the_alarm(space, fallen, format):
    with Endpoint(answering(5)) as endpoint:
        printed = space.scar("watch", "m", "--format", format, endpoint=endpoint, status=1).stdout
    assert ("7,12,0," if format == "csv" else "WORSE") in printed


def test_a_steady_model_seldom_raises_an_alarm():
    chance, alarms = random.Random(1), [Alarm() for _ in range(100)]
    for alarm in alarms:
        for _ in range(30):
            alarm.add({str(case): chance.random() < 0.7 for case in range(20)})
    assert sum(alarm.fell_at is not None for alarm in alarms) <= 4


def test_with_three_sides_the_report_names_those_that_no_other_beats(space):
    ledger(space)
    sides = {"best": answering(0, cost=0.03), "cheap": answering(6, cost=0.005), "dear": answering(3, cost=0.03)}
    with Endpoint(lambda request: sides[request["model"]](request)) as endpoint:
        space.scar("run", "-m", "best", "-m", "cheap", endpoint=endpoint)
        assert json.loads(space.scar("report", "--json").stdout)["value"] == []
        space.scar("run", "-m", "dear", endpoint=endpoint)
    value = {each["model"]: each for each in json.loads(space.scar("report", "--json").stdout)["value"]}
    assert {name: (round(each["cost_per_pass"], 4), each["unbeaten"]) for name, each in value.items()} == {
        "best": (0.03, True),
        "cheap": (0.01, True),
        "dear": (0.04, False),
    }
    assert value["cheap"]["cost_interval"][0] < 0.01 < value["cheap"]["cost_interval"][1]
    assert space.scar("report", "--format", "html").stdout.count('r="5"') == 3
