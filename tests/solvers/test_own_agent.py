"""A user's own agent and the relay, through the real command, a real endpoint and a real sandbox."""

import signal
import socket
import threading

import pytest

from tests.support.agents import EDIT, LOOP, set_up
from tests.support.endpoint import Endpoint, Step
from tests.support.models import KEY
from tests.support.workspace import finish

TOO_LONG = Step(status=400, body="prompt is too long")


def run(space, answer, *flags, status=0):
    with Endpoint(answer) as endpoint:
        space.scar(
            "run",
            "-m",
            "m+mine",
            "--agent-timeout",
            120,
            *flags,
            endpoint=endpoint,
            env={"EVAL_API_KEY": KEY},
            status=status,
        )
    return space.rows()[-1], endpoint.requests


def steps_of(space, row):
    return space.rows(f"results/{row['trajectory']}")


def test_it_works_through_the_relay_with_no_key_and_no_network(space, sandbox_kind):
    set_up(space, LOOP, "env = { WHERE = '$SCAR_MODEL at $HOME' }")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        reach = f"bash -c 'echo >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}' 2>/dev/null || echo cut off"
        look = Step(bash=f"env; {reach}; echo x >>/case/.scar/relay.py; pkill -f '[-]I /case'; cat /proc/*/environ")
        row, requests = run(space, [look, EDIT, "Done."], "--sandbox", sandbox_kind)
    seen = requests[1]["messages"][-1]["content"]
    assert "WHERE=m at /home/scar" in seen and "cut off" in seen and KEY not in seen
    assert requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert (row["passed"], row["model"], row["steps"], row["tokens_in"]) == (True, "m+mine", 3, 1200)
    lines = steps_of(space, row)
    assert [line["event"] for line in lines] == ["start", "turn", "result", "turn", "result", "turn", "end"]
    assert "cut off" in lines[2]["output"] and lines[-1]["exit_code"] == 0


def test_the_host_decides_what_is_sent(sandboxed):
    program = """
headers = {"anthropic-beta": "b", "x-y": "z"}
own = {"type": "function", "function": {"name": "f"}}
ask(tools=[{"type": "web_search"}, own], temperature=1, top_p=0.5, api_base="http://x", n=9, web_search_options={})
post({"input": "Go.", "store": True, "tools": [{"type": "mcp"}], "tool_choice": {"type": "mcp"}}, "/responses")
post({"messages": [], "max_tokens": 5, "mcp_servers": [1]}, "/messages?beta=true", **headers)
image = [{"type": "image_url", "image_url": {"url": "http://127.0.0.1/a.png"}}]
refused = [post({}, "/files"), post({}, "/../v1/files"), post(b"{"), ask(image), ask(previous_response_id="r")]
if [each.status for each in refused] == [403] * 5:
    fix()
"""
    set_up(sandboxed, program)
    row, (chat, responses, messages) = run(sandboxed, "Yes.", "--temperature", 0.3)
    assert row["passed"]
    assert chat == {
        "model": "m",
        "messages": [{"role": "user", "content": "Go."}],
        "tools": [{"type": "function", "function": {"name": "f"}}],
        "temperature": 0.3,
        "top_p": 0.5,
    }
    assert (responses.path, responses) == (
        "/v1/responses",
        {"model": "m", "input": "Go.", "store": False, "temperature": 0.3},
    )
    assert messages == {"model": "m", "messages": [], "max_tokens": 5, "temperature": 0.3}
    assert (
        messages.path == "/v1/messages" and messages.headers["anthropic-beta"] == "b" and "x-y" not in messages.headers
    )


def test_an_agent_that_dies_having_changed_nothing_is_an_error_with_its_traceback(sandboxed):
    set_up(sandboxed, "json.load(ask())['no such key']")
    row, _ = run(sandboxed, "Yes.", status=3)
    assert "status 7" in row["error"] and "Traceback" in row["log_tail"] and row["tokens_in"] == 400
    assert len(run(sandboxed, "Yes.", "--resume", status=3)[1]) == 1


@pytest.mark.parametrize(
    ("program", "step", "reason"),
    [
        ("ask().read(); fix(); 1/0", "Yes.", None),
        ("ask().read(); 1/0", Step(message={"refusal": "No."}), "declined"),
        (LOOP, Step(bash={"arguments": '{"command": "ls'}), "malformed-call"),
        ("for n in (1, 2): ask('Notes. ' * n).read()", ["Yes.", TOO_LONG], "context-limit"),
        ("ask().read()", Step("I will now", finish="length"), "truncated"),
    ],
)
def test_its_status_excuses_nothing_else(sandboxed, program, step, reason):
    set_up(sandboxed, program)
    assert run(sandboxed, step)[0]["reason"] == reason


def test_it_may_give_up_one_feature_for_each_refusal(sandboxed):
    set_up(sandboxed, "if 200 in (ask(stop=['x' * n]).status for n in range(9)): fix()")
    row, requests = run(sandboxed, [*[Step(status=400, body="no such feature")] * 6, "Yes."])
    assert row["passed"] and len(requests) == 7


def test_it_may_get_over_a_full_window(sandboxed):
    set_up(sandboxed, "ask().read()\nif b'context_length_exceeded' in ask('Long.').read(): ask('Short.').read(); fix()")
    row, _ = run(sandboxed, ["Yes.", TOO_LONG, "Yes."])
    assert (row["passed"], row["agent_limit"]) == (True, None)


def test_an_opening_that_the_server_cut_is_an_error(sandboxed):
    set_up(sandboxed, "post({'instructions': 'Mind the gap. ' * 3000, 'input': 'Go.'}, '/responses').read()")
    row, requests = run(sandboxed, Step("Hm?", usage={"prompt_tokens": 2050, "completion_tokens": 2}), status=3)
    assert "cut the prompt short" in row["error"] and len(requests) == 1


@pytest.mark.parametrize(
    ("program", "flags", "reason", "calls"),
    [
        ("while True: ask().read()", ("--max-steps", 3), "step-limit", 3),
        ("ask().read(); __import__('time').sleep(600)", ("--agent-timeout", 5), "agent-time-limit", 1),
        ("ask().read()\nwhile True: post({}, '/files').read()", (), "step-limit", 1),
        ("ask().read(); os.system('kill -KILL -1')", (), "no-change", 1),
    ],
)
def test_limits_are_kept_on_the_host(sandboxed, program, flags, reason, calls):
    set_up(sandboxed, program)
    row, requests = run(sandboxed, "Yes.", *flags)
    assert (row["reason"], len(requests)) == (reason, calls)


@pytest.mark.parametrize(
    ("steps", "passed"),
    [
        ([Step(status=503, body="busy"), "Yes."], True),
        ([Step(status=400, body="too odd"), "Yes."], True),
        (["Yes.", Step(status=400, body="too odd")], None),
        (["Yes.", Step(status=401, body=f"bad key {KEY}")], None),
    ],
)
def test_a_fault_of_the_endpoint_is_an_error_unless_the_agent_gets_over_it(sandboxed, steps, passed):
    set_up(sandboxed, "print(ask().read(), ask('Again.').read()); fix()")
    row, _ = run(sandboxed, steps, status=0 if passed else 3)
    assert row["passed"] is passed
    assert not [file for file in (sandboxed.root / "results").rglob("*.*l") if KEY in file.read_text()]


def test_an_agent_that_will_not_start_is_an_error_before_any_call(sandboxed):
    set_up(sandboxed, "import no_such_agent")
    row, requests = run(sandboxed, "Yes.", status=3)
    assert not requests and "before it had called the model" in row["error"] and "no_such_agent" in row["error"]


def test_after_a_kill_it_starts_again_and_the_same_requests_cost_nothing(sandboxed):
    set_up(sandboxed, LOOP)
    with Endpoint([EDIT, Step("Lost.", until=threading.Event()), "Done."]) as endpoint:
        process = sandboxed.start("run", "-m", "m+mine", endpoint=endpoint)
        endpoint.wait_for(2)
        process.kill()
        finish(process, -signal.SIGKILL)
        sandboxed.scar("run", "--resume", endpoint=endpoint)
    assert len(endpoint.requests) == 3 and [(row["passed"], row["steps"]) for row in sandboxed.rows()] == [(True, 2)]


def test_a_second_start_that_is_cut_short_loses_none_of_the_first_ones_turns(sandboxed):
    set_up(sandboxed, LOOP)
    with Endpoint([EDIT, Step(bash="true"), Step(status=500, body="down"), "Done."]) as endpoint:
        sandboxed.scar("run", "-m", "m+mine", "--retries", 0, endpoint=endpoint, status=3)
        (steps,) = sandboxed.root.glob("results/*.steps/*")
        lines = steps.read_bytes().splitlines(keepends=True)
        start_and_first_turn = lines[:2]
        steps.write_bytes(b"".join(lines + start_and_first_turn))
        sandboxed.scar("run", "--resume", endpoint=endpoint)
    row = sandboxed.rows()[-1]
    assert (len(endpoint.requests), row["passed"], row["steps"]) == (4, True, 3)


@pytest.mark.docker
def test_its_layer_is_built_once_and_only_the_agent_has_it(space):
    set_up(space, "ask(open('/opt/mine').read()).read(); fix()", "install = 'echo installed >/opt/mine'")
    space.case("other", {"verify.sh": "! test -e /opt/mine && grep -q 42 app.py"})
    with Endpoint("Yes.") as endpoint:
        done = space.scar("run", "-m", "m+mine", "--sandbox", "docker", endpoint=endpoint)
    assert done.stderr.count("Installing the agent") <= 1
    assert [request.text for request in endpoint.requests] == ["installed\n"] * 2
    assert [row["passed"] for row in space.rows()] == [True, True]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("[agents.mine]\ninstall = 'x'", 'has no "command"'),
        ("[agents.mine]\ncomand = 'x'", 'did you mean "command"'),
        ("[agents.mine]\ncommand = 'my-agent\xa0--go'", "no-break space"),
        ("[agents.shell]\ncommand = 'x'", "another name"),
        ("[agents.mine]\ncommand = 'x'\nenv = { A = 1 }", "text in quotes"),
    ],
)
def test_bad_settings_are_named(space, table, words):
    space.case()
    space.write("scar.toml", table)
    assert words in space.scar("run", "-m", "m", "--agent", "mine", status=2).stderr


def test_it_finds_a_clean_repository_with_one_commit(sandboxed):
    set_up(sandboxed, LOOP)
    look = Step(bash="git log --format=%s; git status --short; git ls-files")
    row, requests = run(sandboxed, [look, EDIT, Step(bash="git commit -qam fix"), "Done."])
    assert "starter\napp.py" in requests[1]["messages"][-1]["content"]
    assert (row["passed"], row["dropped"]) == (True, [])
