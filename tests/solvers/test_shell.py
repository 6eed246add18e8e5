"""The built-in agent, through the real command, a real endpoint and a real sandbox."""

import json
import signal
import threading

import pytest

import runner
from tests.support.endpoint import Endpoint, Step
from tests.support.sandboxes import eventually, sleeper
from tests.support.workspace import FIX, finish

EDIT = Step(bash="sed -i s/41/42/ app.py")
DONE = "Done: it is fixed."


def run(space, steps, *flags, status=0):
    with Endpoint(steps) as endpoint:
        done = space.scar("run", "-m", "m", "--agent", "shell", *flags, endpoint=endpoint, status=status)
    return (space.rows() or [done])[-1], endpoint.requests


def told(request):
    """What the model was told of its last call."""
    return request["messages"][-1]["content"]


def test_it_looks_fixes_and_stops_and_its_row_sums_its_steps(space, sandbox_kind):
    space.case(files={"hidden/secret.txt": "ONLY-HIDDEN", "data.txt": "ONLY-HELPER"})
    look = Step("Looking.", bash=["grep -rs ONLY- /case /tmp; ls /case; cat app.py", "exit 3"])
    row, requests = run(space, [look, EDIT, DONE], "--sandbox", sandbox_kind)
    assert [message["content"] for message in requests[1]["messages"][-2:]] == [
        "starter\ndef answer():\n    return 41\n[exit status 0]",
        "[exit status 3]",
    ]
    assert "return 41" not in requests[0].text and "Make answer() return 42" in requests[0].text
    wanted = {"passed": True, "model": "m+shell", "agent": "shell", "steps": 3, "tokens_in": 1200, "tokens_out": 180}
    assert row | wanted | {"last_words": DONE, "repairs": [], "diff_size": 2, "agent_limit": None} == row
    events = [line["event"] for line in space.rows(f"results/{row['trajectory']}")]
    assert events == ["start", "turn", "result", "result", "turn", "result", "turn", "end"]


@pytest.mark.parametrize("api", ["messages", "responses"])
def test_it_works_on_the_other_apis(sandboxed, api):
    sandboxed.case()
    sandboxed.write("scar.toml", f"[models.m]\napi = '{api}'")
    row, requests = run(sandboxed, [Step(bash=EDIT.bash, thinking="Easy."), DONE])
    assert row["passed"] and "signed" in json.dumps(requests[1])


def test_bad_calls_long_output_a_hang_and_a_cut_off_reply_are_told_to_the_model(sandboxed):
    sandboxed.case(files={"case.toml": "timeout = 3"})
    steps = [
        Step(bash={"arguments": '{"command": '}),
        Step(bash={"arguments": '{"cmd": "ls"}'}),
        Step(bash={"name": "python", "arguments": "{}"}),
        Step(bash="seq 100000"),
        Step(bash="echo begun; sleep 600"),
        Step(bash="rm app.py", finish="length"),
        Step("Let me th", finish="length"),
        EDIT,
        DONE,
    ]
    row, requests = run(sandboxed, steps)
    wanted = [
        "not valid JSON",
        '{"command": "..."}',
        'no tool "python"',
        "bytes left out",
        "begun\n[stopped at the time",
    ]
    for request, words in zip(requests[1:], [*wanted, "cut off", "cut off"], strict=False):
        assert words in told(request)
    assert row["passed"] and row["steps"] == 9


COSTLY = {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.4}


@pytest.mark.parametrize(
    ("step", "flags", "limit", "steps"),
    [
        (Step(bash="true"), ("--max-steps", 2), "step-limit", 2),
        (Step(bash="sleep 600"), ("--agent-timeout", 2), "agent-time-limit", 1),
        (Step(bash="true", usage=COSTLY), ("--agent-cost", 1), "cost-limit", 3),
    ],
)
def test_a_failure_at_a_limit_is_a_timeout(sandboxed, step, flags, limit, steps):
    sandboxed.case()
    row, requests = run(sandboxed, step, *flags)
    assert (row["failure_mode"], row["reason"], len(requests)) == ("timeout", limit, steps)


def test_at_a_limit_a_right_tree_still_passes(sandboxed):
    sandboxed.case()
    row, _ = run(sandboxed, EDIT, "--max-steps", 1)
    assert (row["passed"], row["agent_limit"]) == (True, "step-limit")


@pytest.mark.parametrize(
    "start",
    ["timeout 600 {}", "setsid -w {}", "setsid -f env -i {}; sleep 600", "set -m; {} & wait", "({} &); sleep 600"],
)
def test_a_stopped_command_takes_all_that_it_started_and_spares_an_earlier_server(space, sandbox_kind, start):
    space.case(files={"case.toml": "timeout = 2"})
    beat = "/bin/sh -c 'while :; do echo >>/tmp/{}; /bin/sleep 0.05; done'".format
    steps = [
        Step(bash=f"setsid -f {beat('server')}"),
        Step(bash=start.format(beat("command"))),
        Step(bash="ls /tmp/command; rm /tmp/server /tmp/command; sleep 0.7; echo now; ls /tmp/server /tmp/command"),
        DONE,
    ]
    _, requests = run(space, steps, "--sandbox", sandbox_kind)
    before, now = (part.splitlines() for part in told(requests[3]).split("now"))
    assert "/tmp/command" in before and "/tmp/server" in now and "/tmp/command" not in now


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        (["It looks right to me."], "no-change"),
        (["I can't help with that."], "declined"),
        ([Step(message={"refusal": "No."})], "declined"),
        ([Step(bash="truncate -s 10G big"), DONE], "no-change"),
        ([Step(bash="ln -s /etc/passwd out"), DONE], "no-change"),
    ],
)
def test_other_ways_to_fail(sandboxed, steps, reason):
    sandboxed.case()
    assert run(sandboxed, steps)[0]["reason"] == reason


def test_after_a_kill_the_commands_are_replayed_and_no_step_is_paid_for_again(space, sandbox_kind):
    space.case()
    server, pids = sleeper()
    first = Step(bash=f"sed -i s/41/40/ app.py; date +%N; {' '.join(server.command)} &")
    release = threading.Event()
    with Endpoint([first, Step("Lost.", until=release), Step(bash="sed -i s/40/42/ app.py"), DONE]) as endpoint:
        process = space.start("run", "-m", "m+shell", "--sandbox", sandbox_kind, endpoint=endpoint)
        endpoint.wait_for(2)
        eventually(pids)
        process.kill()
        finish(process, -signal.SIGKILL)
        eventually(lambda: not pids())
        space.scar("run", "--resume", endpoint=endpoint)
        space.scar("run", "--resume", endpoint=endpoint)
        space.scar("rescore", "m+shell", "--sandbox", sandbox_kind)
    assert len(endpoint.requests) == 4 and len(endpoint.requests[2]["messages"]) == 4
    assert [(row["passed"], row["steps"]) for row in space.rows()] == [(True, 3)] * 2
    eventually(lambda: not pids())


def test_an_endpoint_that_fails_half_way_gives_an_error_row_that_resumes(sandboxed):
    sandboxed.case()
    with Endpoint([EDIT, Step(status=500, body="down"), DONE]) as endpoint:
        sandboxed.scar("run", "-m", "m", "--agent", "shell", "--retries", 0, endpoint=endpoint, status=3)
        sandboxed.scar("run", "-m", "m", "--agent", "shell", "--resume", endpoint=endpoint)
    assert [row["passed"] for row in sandboxed.rows()] == [None, True] and len(endpoint.requests) == 3


def test_an_error_row_keeps_the_steps_that_were_paid_for_and_is_never_judged(sandboxed):
    sandboxed.case()
    row, _ = run(sandboxed, [EDIT, Step(status=500, body="down")], "--retries", 0, status=3)
    assert (row["passed"], row["steps"], row["tokens_in"]) == (None, 1, 400)
    assert row["model_ms"] is None and row["agent_ms"] is None
    assert EDIT.bash in sandboxed.scar("show", row["attempt"]).stdout
    sandboxed.scar("rescore", row["run"], status=3)
    assert [each["passed"] for each in sandboxed.rows()] == [None, None]


def test_a_model_runs_alone_beside_itself_in_an_agent_and_a_plus_may_be_part_of_an_id(sandboxed):
    sandboxed.case()
    sandboxed.write("failures.jsonl", '{"id": "c", "prompt": "Go.", "requires": ["a"]}\n')

    def answer(request):
        if "tools" not in request:
            return '{"a": 1}' if request.text == "Go." else FIX
        return DONE if len(request["messages"]) > 2 else EDIT

    with Endpoint(answer) as endpoint:
        sandboxed.scar("run", "-m", "r+plus", "-m", "r+plus+shell", endpoint=endpoint)
    assert {request["model"] for request in endpoint.requests} == {"r+plus"}
    assert {(row["model"], row["case"], row["agent"]) for row in sandboxed.rows() if row["passed"]} == {
        ("r+plus", "answer", None),
        ("r+plus", "c", None),
        ("r+plus+shell", "answer", "shell"),
        ("r+plus+shell", "c", None),
    }


def test_feedback_starts_afresh_with_what_went_wrong(sandboxed):
    sandboxed.case()
    row, requests = run(sandboxed, [Step(bash="sed -i s/41/43/ app.py"), DONE, EDIT, DONE], "--feedback", 1)
    assert "+    return 43" in requests[2].text and "That did not pass: wrong-output" in requests[2].text
    assert (row["passed"], row["feedback"][0]["passed"]) == (False, True)


def test_a_starter_too_big_for_a_prompt_works_and_a_secret_that_is_not_shown_is_found(sandboxed):
    sandboxed.case(files={"starter/big.txt": "a line\n" * 400_000})
    assert run(sandboxed, [EDIT, DONE])[0]["passed"]
    key = "-----BEGIN RSA PRIVATE KEY-----\nMIIEpAIBAAKCAQEA7bq98Zx1kLmN3pQr5sTuVw2yZa4Bc6De8Fg0Hi2Jk4Lm6No8Pq0R\n"
    sandboxed.case(files={"starter/deploy.txt": key, "case.toml": "show = ['app.py']"})
    assert "deploy.txt:1" in sandboxed.scar("run", "-m", "m+shell", "--dry-run", status=2).stderr
    sandboxed.scar("run", "-m", "m", "--dry-run")


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"starter/deploy.ps1": "acme-internal\n".encode("utf-16")}, "deploy.ps1:1"),
        ({"setup.sh": "echo acme-internal\n"}, "setup.sh:1"),
        ({"Dockerfile": "FROM debian\nENV HOST=acme-internal\n"}, "Dockerfile:2"),
        ({"Dockerfile": "FROM debian\nCOPY site.conf /etc/\n", "site.conf": "acme-internal\n"}, "site.conf:1"),
    ],
)
def test_a_secret_that_only_an_agent_could_read_is_found(space, files, place):
    space.case(files=files)
    space.write("scar.toml", "[secrets]\ndeny = ['acme-internal']")
    assert place in space.scar("run", "-m", "m+shell", "--dry-run", status=2).stderr
    space.scar("run", "-m", "m", "--dry-run")


def test_a_file_beside_the_starter_is_allowed_by_its_own_path(space):
    path = space.case(files={"setup.sh": "echo acme-internal\n"})
    space.write("scar.toml", f"[secrets]\ndeny = ['acme-internal']\nallow = ['tasks/{path.name}/setup.sh']")
    space.scar("run", "-m", "m+shell", "--dry-run")


@pytest.mark.parametrize(
    ("flags", "words"),
    [(("-m", "reference", "--agent", "shell"), "no tool calls"), (("-m", "m", "--agent", "shel"), '"shell"?')],
)
def test_what_cannot_be_an_agent_is_refused(space, flags, words):
    space.case()
    assert words in space.scar("run", *flags, status=2).stderr


def test_a_written_script_stands_in_for_a_model_also_from_python(sandboxed, any_sandbox):
    sandboxed.case()
    sandboxed.write("steps/answer.md", f"First a look.\n```bash\ncat app.py\n```\n```bash\n{EDIT.bash}\n```\n{DONE}\n")
    options = runner.RunOptions(agent="shell", sandbox=any_sandbox.name)
    (row,) = runner.run_cases(runner.load_cases(), "replay:steps", options=options).rows
    assert (row.model, row.passed, row.steps, row.last_words) == ("replay:steps+shell", True, 3, DONE)


def test_an_admission_at_the_end_of_long_last_words_is_kept(sandboxed, any_sandbox):
    sandboxed.case()
    sandboxed.write("steps/answer.md", "I have fixed it. " + "And so on. " * 200 + "But one test still fails.")
    options = runner.RunOptions(agent="shell", sandbox=any_sandbox.name)
    (row,) = runner.run_cases(runner.load_cases(), "replay:steps", options=options).rows
    assert row.last_words.startswith("I have fixed it.") and row.last_words.endswith("still fails.")
    assert len(row.last_words) <= 1000


def test_what_no_diff_can_hold_is_named_in_the_row_also_after_a_rescore(sandboxed):
    sandboxed.case()
    row, _ = run(sandboxed, [EDIT, Step(bash="seq 900000 >trial.log; ln -s /tmp tmp; touch conftest.py"), DONE])
    sandboxed.scar("rescore", "m+shell")
    for each in (row, sandboxed.rows()[-1]):
        assert (each["passed"], each["dropped"]) == (True, ["conftest.py", "tmp", "trial.log"])
