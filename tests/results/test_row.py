import json
from dataclasses import replace

import pytest

from runner.failures import FailureMode
from runner.models.model import Reply
from runner.results.row import Row, new_run_id

LEAST = {"run": "r", "model": "m", "case": "c", "passed": True}


def test_a_row_and_its_replies_come_back_from_json():
    reply = Reply("text", cut_off=True, refusal="no", cost=0.5, tokens_in=3, settings={"seed": 1}, retry_ms=7)
    failed = Row(run="r", model="m", case="c", passed=False, failure_mode=FailureMode.CRASH, repairs=("prose",))
    row = replace(failed.with_reply(reply), feedback=(Row(**LEAST, reply="again"),))
    assert Row.from_json(json.loads(json.dumps(row.to_json()))) == row
    assert row.stored_replies() == (reply, Reply("again"))


def test_whole_numbers_may_be_written_as_floats():
    row = Row.from_json({**LEAST, "v": 1.0, "repeat": 2.0, "diff_size": 4.0})
    assert json.dumps([row.v, row.repeat, row.diff_size]) == "[1, 2, 4]"
    for field, value in (("repeat", 1.5), ("passed", 1.0), ("diff_size", float("inf"))):
        with pytest.raises(ValueError, match=field):
            Row.from_json({**LEAST, field: value})


def test_unknown_fields_are_skipped():
    assert Row.from_json({**LEAST, "from_the_future": 1}) == Row.from_json(LEAST)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"passed": "false"}, '"passed" cannot be'),
        ({"repeat": True}, '"repeat" cannot be'),
        ({"case": None}, 'no "case"'),
        ({"passed": None}, "neither"),
        ({"v": 2}, "needs a newer scar"),
    ],
)
def test_a_row_that_makes_no_sense_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        Row.from_json({**LEAST, **change})


def test_run_ids_do_not_collide():
    assert len({new_run_id() for _ in range(20)}) == 20
