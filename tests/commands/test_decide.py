import json
import random
import re
import shlex
import threading
from xml.etree import ElementTree

import pytest

from benchmarks.decide import write_contracts
from runner.results.read import history
from runner.retire.stale_evidence import Evidence
from tests.support.endpoint import Endpoint, Step
from tests.support.workspace import FIX, WRONG, wait_until

RIGHT, EMPTY = '{"ok": true}', "{}"
DECIDE = ("decide", "old", "new", "--seed", "0", "--retries", "0")
PRICES = "".join(f"[models.{name}]\nprices = {{ input = 0, output = 1000 }}\n" for name in ("old", "new"))
DOWN = Step(status=500, body="down")


@pytest.fixture
def suite(space):
    write_contracts(space.root, {"a": "x", "b": "x", "c": "y", "d": "y"})
    return space


def model(**tries):
    """`new_a="PfE"` has `new` pass, fail and be down on case a; the last letter repeats. The rest always pass."""

    def reply(request):
        letters = tries.get(f"{request['model']}_{request.text}", "P")
        return {"P": RIGHT, "f": EMPTY, "E": DOWN}[letters[min(request["seed"], len(letters)) - 1]]

    return reply


def decided(space, *args, status, **options):
    return json.loads(space.scar(*args, "--json", status=status, **options).stdout)


def line(decision, rule):
    return next(f"{each['status']}: {each['message']}" for each in decision["gate"] if each["rule"] == rule)


def asked(endpoint):
    return [(request["model"], request.text, request["seed"]) for request in endpoint.requests]


def test_a_hold_names_the_case_though_the_average_rose_and_only_that_case_is_repeated(suite):
    with Endpoint(model(new_a="f", old_c="f", old_d="f")) as endpoint:
        done = suite.scar(*DECIDE, endpoint=endpoint, status=1)
    assert "worse on a (9/9 to 0/9)" in done.stdout and done.stdout.endswith("HOLD new (evidence)\n")
    assert "went from 50%" in done.stdout and "to 75%" in done.stdout
    assert "round 4: evidence" in done.stderr
    assert {case for _, case, repeat in asked(endpoint) if repeat > 3} == {"a"}


def test_extra_repeats_are_in_no_rate_and_every_reader_reads_the_run(suite):
    with Endpoint(model(new_a="Pf")) as endpoint:
        first = decided(suite, *DECIDE, "--fail-under", "80", endpoint=endpoint, status=1)
    assert line(first, "fail-under").startswith("ok")
    report = decided(suite, "report", status=0)
    new = next(part for part in report["models"] if part["model"] == "new")
    assert report["complete"] and (new["passed"], new["judged"], new["modes"]["wrong-output"]) == (10, 12, 2)
    assert new["tokens_out"] == 60 * sum(name == "new" for name, _, _ in asked(endpoint))
    assert decided(suite, "compare", "old", "new", status=3)["regressed"][0]["candidate"]["judged"] == 3
    extra = next(row for row in suite.rows() if row["extra"] and not row["passed"])
    assert "wrong-output" in suite.scar("show", extra["attempt"]).stdout
    rescored = decided(suite, "rescore", first["run"], status=0)
    assert [(part["passed"], part["judged"]) for part in rescored["models"]] == [(10, 12), (12, 12)]
    again = decided(suite, "decide", "--from", rescored["run"], status=1)
    assert (again["gate"], again["evidence"]) == (first["gate"], first["evidence"])


def test_a_large_drop_that_the_rounds_run_out_on_is_undecided(suite):
    with Endpoint(model(new_a="f")) as endpoint:
        short = decided(suite, *DECIDE, "--max-repeats", "4", endpoint=endpoint, status=3)
        assert line(short, "suspects").startswith("open: a drop shows on a (4/4 to 0/4)")
        assert short["settle"] == f"scar decide --resume {short['run']} --max-repeats 40"
        suite.scar("decide", "--resume", "--max-repeats", "40", endpoint=endpoint, status=1)
    assert len(set(asked(endpoint))) == len(asked(endpoint))


def test_flips_hold_only_under_a_limit_and_latency_and_origins_apply(suite):
    with Endpoint(model(new_a="PfP", old_a="fPP")) as endpoint:
        it = decided(suite, *DECIDE, endpoint=endpoint, status=0)
    assert line(it, "flips").startswith("warn") and "half the time at least 8 times in 10" in line(it, "power")
    again = ("decide", "--from", it["run"])
    assert "HOLD new (flips)" in suite.scar(*again, "--max-flips", "0", status=1).stdout
    assert "HOLD new (latency)" in suite.scar(*again, "--latency-budget", "0.001ms", status=1).stdout
    suite.case("incident", folder="scars")
    assert "HOLD new (origins)" in suite.scar(*again, status=1).stdout
    passed = next(row for row in suite.rows() if row["model"] == "new" and row["passed"])
    suite.scar("label", passed["attempt"], "model-wrong")
    assert "HOLD new (wrong-passes, origins)" in suite.scar(*again, status=1).stdout


def test_an_error_leaves_a_promote_open_until_it_is_resumed(suite):
    with Endpoint(model(new_b="PEP")) as endpoint:
        done = suite.scar(*DECIDE, endpoint=endpoint, status=3)
    assert "UNDECIDED" in done.stdout and "To settle it:\n  $ scar decide --resume" in done.stdout
    assert "scar decide --resume" in suite.scar("run", "--resume", status=2).stderr
    with Endpoint(model()) as endpoint:
        suite.scar("decide", "--resume", endpoint=endpoint)
    assert asked(endpoint) == [("new", "b", 2)]


def test_an_error_does_not_stand_in_the_way_of_a_hold_that_it_could_not_undo(suite):
    with Endpoint(model(new_a="f", old_d="E")) as endpoint:
        assert line(decided(suite, *DECIDE, endpoint=endpoint, status=1), "complete").startswith("warn")


def test_max_cost_binds_across_rounds(suite):
    suite.write("scar.toml", PRICES)
    with Endpoint(model(new_a="f")) as endpoint:
        done = suite.scar(*DECIDE, "-j", "1", "--max-cost", "1.55", endpoint=endpoint, status=3)
    assert len(endpoint.requests) == 25 and "--max-cost" in done.stderr
    assert not decided(suite, "report", status=0)["complete"]


def test_a_kill_between_rounds_looks_unfinished_and_resumes_to_the_same_decision(suite):
    reply, never = model(new_a="PfPf"), threading.Event()
    with Endpoint(lambda request: Step(EMPTY, until=never) if request["seed"] == 5 else reply(request)) as endpoint:
        process = suite.start(*DECIDE, "-o", "rows.jsonl", endpoint=endpoint)
        wait_until(lambda: len(endpoint.requests) == 28)
        process.kill()
        process.wait()
        never.set()
    assert not decided(suite, "report", "rows.jsonl", status=0)["complete"]
    suite.scar("decide", "--from", "rows.jsonl", status=3)
    with Endpoint(reply) as endpoint:
        resumed = decided(suite, "decide", "--resume", "rows.jsonl", endpoint=endpoint, status=1)
        assert min(repeat for _, _, repeat in asked(endpoint)) == 5
    assert decided(suite, "report", "rows.jsonl", status=0)["complete"]
    with Endpoint(lambda request: Step(reply(request), delay=random.random() / 50)) as endpoint:
        assert decided(suite, *DECIDE, "-j", "16", endpoint=endpoint, status=1)["gate"] == resumed["gate"]


def test_a_stored_baseline_is_not_asked_and_its_tries_count_once(suite):
    with Endpoint(model()) as endpoint:
        suite.scar("run", "-m", "old", "--repeat", "3", "--seed", "0", "-o", "old.jsonl", endpoint=endpoint)
    with Endpoint(model(new_a="f")) as endpoint:
        it = decided(suite, "decide", "old.jsonl", "new", "--seed", "0", endpoint=endpoint, status=1)
    assert {name for name, _, _ in asked(endpoint)} == {"new"}
    assert it["suspects"][0]["baseline"]["judged"] == 3 < it["suspects"][0]["candidate"]["judged"]
    assert decided(suite, "decide", "--from", it["run"], status=1)["gate"] == it["gate"]


def test_a_stored_baseline_from_under_another_default_time_limit_must_be_rescored_first(suite):
    with Endpoint(model()) as endpoint:
        suite.scar("run", "-m", "old", "--repeat", "3", "--seed", "0", "-o", "old.jsonl", endpoint=endpoint)
        suite.write("scar.toml", "run.timeout = 7")
        again = ("decide", "old.jsonl", "new", "--seed", "0")
        assert "scar rescore" in suite.scar(*again, endpoint=endpoint, status=2).stderr
        suite.scar("rescore", "old.jsonl")
        suite.scar(*again, endpoint=endpoint)


def test_every_format_gives_the_decision_and_calls_no_cleared_case_a_failure(suite):
    with Endpoint(model(new_a="f", new_b="fPPP", old_b="PPPf")) as endpoint:
        run = decided(suite, *DECIDE, endpoint=endpoint, status=1)["run"]
    texts = {
        name: suite.scar("decide", "--from", run, "--diff", "-f", name, status=1).stdout
        for name in ("markdown", "csv", "junit", "html")
    }
    assert texts["markdown"].startswith("## HOLD new") and "case,b,cleared" in texts["csv"]
    assert "Cleared by extra repeats: b (3/4 to 3/4)" in texts["markdown"]
    tests = ElementTree.fromstring(texts["junit"]).iter("testcase")
    assert [test.get("name") for test in tests if test.find("failure") is not None] == ["evidence", "a"]
    assert 'title="repeat 7: wrong-output"' in texts["html"]


def test_a_dry_run_counts_calls_and_cost_with_no_endpoint(suite):
    suite.write("scar.toml", PRICES)
    it = decided(suite, *DECIDE, "--dry-run", status=0)
    assert 24 == it["calls"]["least"] < it["calls"]["likely"] < it["calls"]["most"] == 320 == it["cost"]["most"]
    assert "at most" in suite.scar(*DECIDE, "--dry-run").stdout and not suite.rows()


def test_a_dry_run_says_that_an_agents_try_is_many_calls_and_does_not_blame_the_prices(space):
    space.case()
    space.write("scar.toml", PRICES)
    words = " ".join(space.scar(*DECIDE, "--agent", "shell", "--max-steps", 7, "--dry-run").stdout.split())
    assert "up to 7 model calls" in words and "only an earlier run" in words and "neither prices" not in words


def test_it_decides_on_coding_cases(sandboxed):
    sandboxed.case()
    with Endpoint(lambda request: FIX if request["model"] == "old" else WRONG) as endpoint:
        assert "+    return 43" in sandboxed.scar(*DECIDE, "--diff", endpoint=endpoint, status=1).stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("old",), "two models"),
        (("old", "old"), "second name"),
        (("gone.jsonl", "new"), "no such file"),
        (("old", "new", "--max-repeats", "2"), "between --repeat"),
        (("old", "new", "--from", "x"), "takes no models"),
    ],
)
def test_bad_input_is_no_decision(suite, args, message):
    assert message in suite.scar("decide", *args, status=2).stderr


def test_the_agent_flag_applies_to_both_sides(sandboxed):
    sandboxed.case()

    def reply(request):
        if request["model"] == "new" or request["messages"][-1]["role"] == "tool":
            return "Done."
        call = {"name": "bash", "arguments": json.dumps({"command": "sed -i s/41/42/ app.py"})}
        calls = [{"id": "1", "type": "function", "function": call}]
        return Step("", finish="tool_calls", message={"tool_calls": calls}, stream=False)

    with Endpoint(reply) as endpoint:
        it = decided(sandboxed, *DECIDE, "--agent", "shell", endpoint=endpoint, status=1)
    assert (it["baseline"]["model"], it["candidate"]["model"]) == ("old+shell", "new+shell")


def test_after_a_verifier_is_fixed_only_the_tries_that_were_never_made_are_paid_for(suite):
    def reply(request):
        return RIGHT if request["model"] == "new" else '{"ok": true, "why": 1}'

    with Endpoint(reply) as endpoint:
        run = decided(suite, *DECIDE, endpoint=endpoint, status=0)["run"]
        ledger = (suite.root / "failures.jsonl").read_text()
        suite.write("failures.jsonl", ledger.replace('["ok"]', '["ok", "why"]', 1))
        rescored = decided(suite, "rescore", run, status=0)["run"]
        assert f"scar decide --resume {run}" in suite.scar("decide", "--from", rescored, status=3).stdout
        assert "worse on a (" in suite.scar("decide", "--resume", run, endpoint=endpoint, status=1).stdout
    assert len(set(asked(endpoint))) == len(asked(endpoint))


def test_extra_repeats_make_no_case_stale(suite):
    with Endpoint(model(new_a="f")) as endpoint:
        suite.scar(*DECIDE, endpoint=endpoint, status=1)
    attempts = Evidence(history(suite.workspace, print)).attempts(suite.load("a"))
    assert [len(rows) for rows in attempts.values()] == [3, 3]


def store(space, *flags, repeat=3, reply=None, status=0):
    with Endpoint(reply or model()) as endpoint:
        flags = ("--repeat", repeat, "--seed", 0, "--retries", 0, *flags)
        space.scar("run", "-m", "old", *flags, endpoint=endpoint, status=status)


def against(space, baseline, reply, *flags, status):
    with Endpoint(reply) as endpoint:
        it = decided(space, "decide", baseline, *DECIDE[2:], *flags, endpoint=endpoint, status=status)
    return it, asked(endpoint)


def test_one_stored_try_cannot_clear_a_candidate_that_fails(suite):
    store(suite, "-o", "old.jsonl", repeat=1)
    it, _ = against(suite, "old.jsonl", model(new_a="f", new_b="f", new_c="f", new_d="f"), status=3)
    assert "too few tries" in line(it, "suspects") and it["settle"].startswith("scar decide old new")
    assert "so it sees less" in line(against(suite, "old.jsonl", model(), status=0)[0], "power")


def test_a_case_that_the_stored_baseline_lacks_leaves_it_undecided_but_stops_no_hold(suite):
    store(suite, "-o", "old.jsonl", reply=model(old_a="E"), status=3)
    it, _ = against(suite, "old.jsonl", model(new_a="f"), status=3)
    assert line(it, "coverage").endswith("of those selected: a") and it["not_compared"][0]["case"] == "a"
    suite.scar("decide", "--from", it["run"], status=3)
    against(suite, "old.jsonl", model(new_b="f"), status=1)


def test_a_case_that_is_run_again_into_the_baselines_file_adds_to_it(suite):
    store(suite, "-o", "old.jsonl")
    store(suite, "b", "-o", "old.jsonl", repeat=1)
    assert "worse on a (" in line(against(suite, "old.jsonl", model(new_a="f"), status=1)[0], "evidence")


@pytest.mark.parametrize("flags", [(), ("--margin", 10)])
def test_an_endpoint_that_answers_with_a_notice_promotes_nothing(suite, flags):
    it, calls = against(suite, "old", "Your plan has expired.", *flags, status=3)
    assert line(it, "baseline").startswith("open") and len(calls) == 24
    assert "--fresh" in it["settle"]
    against(suite, "old", model(), status=0)


def test_a_suspect_that_goes_missing_leaves_it_undecided_until_it_is_back(suite):
    it, _ = against(suite, "old", model(new_a="fffE"), status=3)
    ledger = (suite.root / "failures.jsonl").read_text()
    suite.write("failures.jsonl", ledger.partition("\n")[2])
    with Endpoint(model(new_a="f")) as endpoint:
        assert "selected: a" in suite.scar("decide", "--resume", endpoint=endpoint, status=3).stdout
        suite.scar("decide", "--from", it["run"], status=3)
        suite.write("failures.jsonl", ledger)
        suite.scar("decide", "--resume", endpoint=endpoint, status=1)


@pytest.mark.parametrize("glob", ["a", "[ab]", "*"])
def test_a_ledger_line_that_does_not_parse_drops_out_of_no_selection(suite, glob):
    suite.write("failures.jsonl", (suite.root / "failures.jsonl").read_text().replace("}", ",}", 1))
    assert "failures.jsonl:1" in suite.scar(*DECIDE, "-k", glob, "-k", "c", status=2).stderr
    suite.scar(*DECIDE, "-k", "c", "--dry-run")


def test_a_loss_can_be_accepted_at_any_time(suite):
    it, _ = against(suite, "old", model(new_a="f"), status=1)
    assert "none of this" in suite.scar("decide", "--from", it["run"], "--accept", "zzz", status=2).stderr
    again = decided(suite, "decide", "--from", it["run"], "--accept", "a", status=0)
    assert (
        again["accepted"] == ["a"] and "a (3/3 to 0/3)" in line(again, "accepted") and again["whole"]["change"] == -25
    )
    with Endpoint(model()) as endpoint:
        suite.scar("decide", "--resume", "--accept", "a", endpoint=endpoint)
    assert not endpoint.requests and decided(suite, "decide", "--from", it["run"], status=0)["gate"] == again["gate"]
    against(suite, "old", model(new_a="f", new_c="f"), "--accept", "a", "--fresh", status=1)


def thirty(space, old_fails=(), new_fails=()):
    write_contracts(space.root, {f"c{number}": None for number in range(30)})
    return model(**{f"old_c{n}": "f" for n in old_fails}, **{f"new_c{n}": "f" for n in new_fails})


def test_the_last_line_gives_the_gain_beside_a_hold_and_the_loss_that_a_promote_leaves_open(space):
    with Endpoint(thirty(space, range(2, 16), (0, 1))) as endpoint:
        last = space.scar(*DECIDE, endpoint=endpoint, status=1).stdout.splitlines()[-1]
    assert re.fullmatch(
        r"HOLD new \(evidence\): better on the whole \(\+40, \d+ to \d+\), and 2 mistakes came back", last
    )
    with Endpoint(thirty(space)) as endpoint:
        last = space.scar(*DECIDE, "--fresh", endpoint=endpoint).stdout.splitlines()[-1]
    assert last == "PROMOTE new: a loss of up to 8 points on the whole is not ruled out"


@pytest.mark.parametrize(
    ("old_fails", "new_fails", "flags", "status"),
    [
        ((1,), (2,), ("--margin", 10), 0),
        ((), range(9), ("--margin", 10), 1),
        ((), (), ("--margin", 1, "--max-repeats", 4), 3),
        (range(1, 9), (0,), ("--better",), 0),
        ((), (), ("--better",), 1),
    ],
)
def test_a_question_about_the_whole_is_answered_by_its_interval(space, old_fails, new_fails, flags, status):
    it, calls = against(space, "old", thirty(space, old_fails, new_fails), *flags, status=status)
    least, most = it["whole"]["interval"]
    assert least < it["whole"]["change"] == round(100 * (len(old_fails) - len(new_fails)) / 30, 2) < most
    assert len(calls) == 60 * it["rounds"] and not any(row["extra"] for row in space.rows())
    assert {each["case"] for each in it["suspects"]} == {f"c{number}" for number in new_fails}
    assert decided(space, "decide", "--from", it["run"], status=status)["gate"] == it["gate"]
    assert ("--max-repeats" in (it["settle"] or "")) == (status == 3)


def test_the_baselines_stored_tries_come_first_each_once_and_cost_nothing_again(suite):
    suite.write("scar.toml", PRICES)
    store(suite, repeat=4)
    with Endpoint(model()) as endpoint:
        assert decided(suite, *DECIDE, "--dry-run", endpoint=endpoint, status=0)["calls"]["least"] == 12
    it, calls = against(suite, "old", model(new_a="f"), status=1)
    of_old = [(case, repeat) for name, case, repeat in calls if name == "old"]
    assert sorted(of_old) == [("a", repeat) for repeat in range(5, it["rounds"] + 1)]
    assert it["baseline"]["cost"] == pytest.approx(0.06 * len(of_old)) and it["whole"]["cost"]["ratio"] == 1
    again, calls = against(suite, "old", model(new_a="f"), status=1)
    assert {name for name, _, _ in calls} == {"new"} and again["evidence"] == it["evidence"]
    attempts = Evidence(history(suite.workspace, print)).attempts(suite.load("b"))
    assert len(attempts["old"]) == 4
    assert len(against(suite, "old", model(), "--fresh", status=0)[1]) == 24


@pytest.mark.parametrize("change", ["id = 'other'", "system = 'Be brief.'", "temperature = 1", "body = { k = 1 }"])
def test_rows_of_what_the_name_stood_for_before_are_not_joined(suite, change):
    against(suite, "old", model(), status=0)
    suite.write("scar.toml", f"[models.old]\n{change}")
    store(suite, "a")
    assert "selected: b, c, d" in suite.scar("compare", "new", "old", status=3).stdout
    suite.scar("compare", "new", "old", "a")
    assert "old" not in Evidence(history(suite.workspace, print)).attempts(suite.load("b"))
    assert len(against(suite, "old", model(), status=0)[1]) == 21


def test_an_outage_that_begins_half_way_promotes_nothing_and_spoils_no_later_decision(suite):
    it, _ = against(suite, "old", lambda request: RIGHT if request["seed"] == 1 else "Plan expired.", status=3)
    assert "in round 2" in line(it, "baseline")
    _, calls = against(suite, "old", model(new_a="f"), status=1)
    assert [repeat for name, case, repeat in calls if (name, case) == ("old", "b")] in ([2, 3], [3, 2])


@pytest.mark.parametrize("selection", [(), ("-k", "a", "-k", "b")])
def test_a_case_that_fails_to_load_drops_out_of_no_comparison(suite, selection):
    against(suite, "old", model(new_a="f"), status=1)
    suite.write("failures.jsonl", (suite.root / "failures.jsonl").read_text().replace("}", ",}", 1))
    assert "of those selected" in suite.scar("compare", "old", "new", *selection, status=3).stdout


def test_what_settles_a_changed_model_against_its_stored_run_keeps_that_run(suite):
    store(suite, "-o", "old.jsonl", repeat=1)
    suite.write("scar.toml", "[models.old]\nid = 'new'")
    with Endpoint(model(new_a="f")) as endpoint:
        it = decided(suite, "decide", "old.jsonl", "old", *DECIDE[3:], endpoint=endpoint, status=3)
    assert it["settle"].startswith("scar decide old-before old")


def test_the_command_that_settles_it_asks_the_same_question(suite):
    suite.write("scar.toml", PRICES)
    store(suite, "-o", "old.jsonl", repeat=1)
    flags = ("-k", "a", "-k", "b", "--max-cost", "50", "--max-tokens", "99", "--repeat", "4")
    it, _ = against(suite, "old.jsonl", model(new_a="f"), *flags, status=3)
    assert all(f"{flag} {value}" in it["settle"] for flag, value in zip(flags[::2], flags[1::2], strict=True))
    with Endpoint(model(new_a="f")) as endpoint:
        suite.scar(*shlex.split(it["settle"])[1:], endpoint=endpoint, status=1)
    assert {case for _, case, _ in asked(endpoint)} == {"a", "b"}


def test_tries_of_a_command_are_not_reused_once_its_script_is_edited(suite):
    suite.write("scar.toml", f"[models.old]\ncommand = 'sh old.sh'\n[models.new]\ncommand = 'echo {EMPTY}'")
    suite.write("old.sh", f"echo '{EMPTY}'")
    suite.scar("run", "-m", "old", "--repeat", 3, "a")
    suite.write("old.sh", f"echo '{RIGHT}'")
    suite.scar("decide", "old", "new", "a", status=1)


def test_a_new_id_with_only_errors_is_not_promoted_on_the_old_ids_rows(suite):
    against(suite, "old", model(), status=0)
    suite.write("scar.toml", "[models.old]\nid = 'other'")
    store(suite, "a", reply=model(other_a="E"), status=3)
    suite.scar("compare", "new", "old", status=3)


def test_fewer_rounds_cannot_undo_a_hold(suite):
    it, _ = against(suite, "old", model(new_a="PPf"), status=1)
    for again in (("--from", it["run"]), ("--resume",)):
        assert "can only rise" in suite.scar("decide", *again, "--max-repeats", 3, status=2).stderr


@pytest.mark.parametrize("name", ["gate.xml", "gate.md", "gate.csv", "gate.html", "gate.json"])
def test_a_run_with_no_verdict_leaves_no_earlier_promote_in_its_file(suite, name):
    file = suite.write(name, "promote")
    with Endpoint(lambda _: Step(status=401, body="no")) as endpoint:
        suite.scar(*DECIDE, "-j", 1, "--out", name, endpoint=endpoint, status=3)
    assert "undecided" in file.read_text().lower()


def test_a_stored_try_is_not_counted_beside_a_new_one_with_its_seed(suite):
    store(suite, "a", "--seed", 3)
    it, calls = against(suite, "old", model(), "a", "--repeat", 6, status=0)
    assert sorted(seed for name, _, seed in calls if name == "old") == [1, 2, 3]
    seeds = [row["settings"]["seed"] for row in suite.rows() if (row["run"], row["model"]) == (it["run"], "old")]
    assert sorted(seeds) == [1, 2, 3, 4, 5, 6]
