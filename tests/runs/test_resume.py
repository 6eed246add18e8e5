"""Real processes are killed here, and the endpoint counts what was bought."""

import json
import resource
import signal
import threading
from contextlib import closing
from functools import partial

import pytest

from tests.support.endpoint import Endpoint, Step
from tests.support.engine_relay import EngineRelay
from tests.support.workspace import FIX, LOOSE_CHECK, WRONG, finish, wait_until

SLOW = {"verify.sh": "grep -q 42 app.py && sleep 200", "solution.patch": None}
"""Quick at its controls, and slow on the fix."""


def stored(space):
    return sum(path.read_text().count('"reply"') for path in space.root.rglob("*.journal"))


def standing(space, path=None):
    return {(row["case"], row["repeat"]): row["passed"] for row in space.rows(path)}


def containers(run):
    from runner.sandbox.docker.engine import connect

    with connect() as client:
        return [entry for entry in client.containers(all=True) if run in entry["Labels"].values()]


def run_id(space, folder="results"):
    return sorted((space.root / folder).glob("*.journal"))[-1].stem


@pytest.mark.parametrize(("number", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 130)])
def test_replies_that_were_being_verified_are_not_bought_again(space, sandbox_kind, number, status):
    space.case(files=SLOW)
    with Endpoint(FIX) as endpoint:
        process = space.start("run", "-m", "m", "--repeat", 3, "--sandbox", sandbox_kind, endpoint=endpoint)
        wait_until(lambda: stored(space) == 3)
        process.send_signal(number)
        finish(process, status)
        assert space.rows() == []
        if sandbox_kind == "docker" and status == 130:
            assert containers(run_id(space)) == []
        space.write("tasks/answer/verify.sh", "grep -q 42 app.py")
        space.scar("run", "--resume", endpoint=endpoint)
    assert len(endpoint.requests) == 3
    assert [(row["passed"], row["run"]) for row in space.rows()] == [(True, run_id(space))] * 3
    assert sandbox_kind != "docker" or containers(run_id(space)) == []


def test_a_background_job_which_ignores_ctrl_c_can_still_be_told_to_stop(sandboxed):
    sandboxed.case(files=SLOW)
    with Endpoint(FIX) as endpoint:
        ignore = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
        process = sandboxed.start("run", "-m", "m", endpoint=endpoint, preexec_fn=ignore)
        wait_until(lambda: stored(sandboxed) == 1)
        process.terminate()
        finish(process, 130)


def test_a_reply_on_its_way_at_ctrl_c_is_stored(sandboxed):
    sandboxed.case()
    release = threading.Event()
    with Endpoint(Step(FIX, until=release)) as endpoint:
        process = sandboxed.start("run", "-m", "m", "--repeat", 2, "--jobs", 1, endpoint=endpoint)
        endpoint.wait_for(1)
        process.send_signal(signal.SIGINT)
        assert any("waiting to store 1 reply" in line for line in process.stderr)
        release.set()
        assert "scar run --resume" in finish(process, 130).stdout
        assert (stored(sandboxed), len(endpoint.requests)) == (1, 1)
        sandboxed.scar("run", "--resume", endpoint=endpoint)
    assert (len(endpoint.requests), len(sandboxed.rows())) == (2, 2)


def test_a_silent_endpoint_does_not_hold_up_an_interrupted_job(sandboxed):
    sandboxed.case()
    with Endpoint(Step(FIX, until=threading.Event())) as endpoint:
        process = sandboxed.start("run", "-m", "m", endpoint=endpoint)
        endpoint.wait_for(1)
        process.send_signal(signal.SIGINT)
        finish(process, 130)


def test_no_reply_is_lost_when_the_disk_fills(sandboxed):
    sandboxed.case()
    with Endpoint(FIX + "\n" + "Some prose. " * 2500) as endpoint:
        release = threading.Event()
        endpoint.answer = Step(endpoint.answer, until=release)
        process = sandboxed.start("run", "-m", "m", "--repeat", 8, "--jobs", 2, endpoint=endpoint)
        endpoint.wait_for(1)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
        release.set()
        done = finish(process, 3)
        assert "cannot write it" in done.stdout and 0 < len(sandboxed.rows()) + stored(sandboxed) < 8
        sandboxed.scar("run", "--resume", endpoint=endpoint)
    assert len(endpoint.requests) == stored(sandboxed) == len(sandboxed.rows()) == 8


def test_a_torn_last_line_is_survived(sandboxed):
    sandboxed.case()
    with Endpoint(FIX) as endpoint:
        command = ("run", "-m", "m", "--repeat", 3, "--out", "rows.jsonl", "--resume")
        sandboxed.scar(*command, endpoint=endpoint)
        sandboxed.write("rows.jsonl", (sandboxed.root / "rows.jsonl").read_bytes()[:-50])
        assert "rows.jsonl:3" in sandboxed.scar(*command, endpoint=endpoint).stderr
    assert len(endpoint.requests) == len(sandboxed.rows("rows.jsonl")) == 3


@pytest.mark.parametrize("keep_journal", [True, False])
def test_only_what_a_changed_case_has_outdated_is_redone(sandboxed, keep_journal):
    for name in ("same", "verifier", "prompt", "notes"):
        sandboxed.case(name)
    with Endpoint(WRONG) as endpoint:
        sandboxed.scar("run", "-m", "m", endpoint=endpoint)
        if not keep_journal:
            next(sandboxed.root.rglob("*.journal")).unlink()
        sandboxed.write("tasks/verifier/check.py", LOOSE_CHECK)
        sandboxed.write("tasks/prompt/prompt.md", "Another question.")
        sandboxed.write("tasks/notes/origin.md", "A note.")
        sandboxed.scar("run", "--resume", endpoint=endpoint)
    assert [request.text[:7] for request in endpoint.requests[4:]] == ["Another"]
    assert {row["case"]: row["passed"] for row in sandboxed.rows()[4:]} == {"verifier": True, "prompt": False}


def test_errors_are_tried_again_and_a_finished_run_is_left_alone(sandboxed):
    sandboxed.case()
    with Endpoint([Step(status=500, body="down"), FIX]) as endpoint:
        sandboxed.scar("run", "-m", "m", "--retries", 0, "--temperature", 0.7, endpoint=endpoint, status=3)
        sandboxed.scar("run", "--resume", run_id(sandboxed), endpoint=endpoint)
        assert "nothing left" in sandboxed.scar("run", "--resume", endpoint=endpoint).stderr
    assert [row["passed"] for row in sandboxed.rows()] == [None, True]
    assert [request["temperature"] for request in endpoint.requests] == [0.7, 0.7]


def test_a_run_keeps_its_selection_from_any_folder(sandboxed):
    sandboxed.case("taken")
    sandboxed.case("left", folder="scars")
    with Endpoint([Step(status=500, body="down"), FIX]) as endpoint:
        sandboxed.scar("run", "tasks", "-m", "m", "--retries", 0, endpoint=endpoint, status=3)
        sandboxed.scar("run", "--resume", endpoint=endpoint, cwd=sandboxed.root / "scars")
    assert standing(sandboxed) == {("taken", 1): True}


def test_a_run_whose_last_case_was_removed_becomes_complete(sandboxed):
    sandboxed.case("a")
    gone = sandboxed.case("b")
    with Endpoint(Step(FIX, usage={"cost": 1})) as endpoint:
        sandboxed.scar("run", "a", "b", "-m", "m", "-j", 1, "--max-cost", 1, endpoint=endpoint, status=3)
        gone = gone if ("a", 1) in standing(sandboxed) else gone.with_name("a")
        gone.rename(sandboxed.root / "elsewhere")
        sandboxed.scar("run", "--resume", endpoint=endpoint)
    assert [row["planned"] for row in sandboxed.rows()] == [2, 1]


@pytest.mark.docker
def test_a_live_run_is_neither_resumed_nor_swept(space):
    space.case("slow", SLOW)
    space.case("quick")
    with Endpoint([FIX, Step(status=500, body="down"), FIX]) as endpoint:
        options = ("-m", "m", "--retries", 0, "--sandbox", "docker", "--out", "rows.jsonl")
        live = space.start("run", "slow", *options, endpoint=endpoint)
        wait_until(lambda: stored(space))
        live_id = run_id(space, ".")
        assert "still going on" in space.scar("run", "--resume", *options, endpoint=endpoint, status=2).stderr
        space.scar("run", "quick", *options, endpoint=endpoint, status=3)
        space.scar("run", "--resume", *options, endpoint=endpoint)
        assert "running" in {entry["State"] for entry in containers(live_id)}
        live.terminate()
        finish(live, 130)
    assert standing(space, "rows.jsonl") == {("quick", 1): True}


@pytest.mark.docker
def test_a_run_whose_engine_went_away_is_finished_with_no_reply_bought_again(space):
    from runner.sandbox.docker.engine import location

    if not location().startswith("unix://"):
        pytest.skip("needs an engine on a Unix socket")
    space.case(files=SLOW)
    with Endpoint(FIX) as endpoint:
        with closing(EngineRelay(location().removeprefix("unix://"))) as relay:
            options = ("--repeat", 6, "-j", 1, "--sandboxes", 1, "--sandbox", "docker")
            through = {"DOCKER_HOST": relay.url, "NO_PROXY": "127.0.0.1"}
            process = space.start("run", "-m", "m", *options, endpoint=endpoint, env=through)
            wait_until(lambda: stored(space) and "running" in {one["State"] for one in containers(run_id(space))})
        finish(process, 3)
        assert len(endpoint.requests) == stored(space) < 6 and {row["passed"] for row in space.rows()} == {None}
        space.write("tasks/answer/verify.sh", "grep -q 42 app.py")
        space.scar("run", "--resume", endpoint=endpoint)
    assert len(endpoint.requests) == 6 and list(standing(space).values()) == [True] * 6
    assert containers(run_id(space)) == []


def test_a_prompt_that_is_put_back_gets_its_first_reply_back(sandboxed):
    prompt = sandboxed.case() / "prompt.md"
    first = prompt.read_text()
    with Endpoint([FIX, WRONG]) as endpoint:
        for text in (first, "Another question.", first):
            prompt.write_text(text)
            sandboxed.scar("run", "-m", "m", "--out", "rows.jsonl", "--resume", endpoint=endpoint)
    assert (len(endpoint.requests), [row["passed"] for row in sandboxed.rows("rows.jsonl")]) == (2, [True, False, True])


def test_two_runs_can_append_to_one_file(sandboxed):
    sandboxed.case()
    runs = [sandboxed.start("run", "-m", "reference", "--repeat", 6, "--out", "rows.jsonl") for _ in range(2)]
    for run in runs:
        finish(run)
    assert len({(row["run"], row["repeat"]) for row in sandboxed.rows("rows.jsonl")}) == 12


def test_a_secret_in_the_url_is_not_written_down(sandboxed):
    sandboxed.case()
    with Endpoint(FIX) as endpoint:
        sandboxed.scar("run", "-m", "m", "--base-url", f"{endpoint.url}?key=opensesame12345")
    written = [path.read_text() for path in (sandboxed.root / "results").iterdir()]
    assert len(written) == 2 and "opensesame" not in json.dumps(written)
