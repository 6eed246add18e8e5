"""Whose fault it is when an agent's turn goes wrong: the same for `shell` and for an agent of the user's own."""

import json

import pytest

from runner.models.model import Reply
from runner.solvers.shell import BASH
from runner.solvers.slips import Slip, slip_in
from tests.support.agents import EDIT, LOOP, set_up
from tests.support.endpoint import Endpoint, Step

LOOK = Step(bash="cat app.py")
TOO_LONG = Step(status=400, body={"error": {"code": "context_length_exceeded", "message": "Too long."}})
BOTCHED = Step(status=400, body={"error": {"code": "tool_use_failed", "message": "Failed to call a function."}})
BLANK = Step("", usage={"prompt_tokens": 400, "completion_tokens": 1})
CALL = '{"name": "bash", "arguments": {"command": "ls"}}'
IN_TEXT = f"<tool_call>\n{CALL}\n</tool_call>"


@pytest.fixture(params=["shell", "mine"])
def run(request, sandboxed):
    def run(steps, *flags):
        set_up(sandboxed, LOOP)
        with Endpoint(steps) as endpoint:
            sandboxed.scar("run", "-m", f"m+{request.param}", *flags, endpoint=endpoint, status=None)
        return sandboxed.rows()[-1], endpoint.requests

    return run


ENDINGS = {
    "the window fills": ([LOOK, TOO_LONG], False, "context-limit"),
    "the window fills after the fix": ([EDIT, TOO_LONG], True, None),
    "the window fills after a blank turn": ([LOOK, BLANK, TOO_LONG], False, "context-limit"),
    "the task alone is too long": ([TOO_LONG], None, None),
    "the gateway takes no such size": ([LOOK, Step(status=413, body="too large")], None, None),
    "every call is botched": ([BOTCHED], False, "malformed-call"),
    "every turn is blank": ([LOOK, BLANK], None, None),
    "blank turns after the fix": ([EDIT, BLANK], True, None),
    "the first call stays in the text": ([IN_TEXT, EDIT, "Done."], None, None),
    "later calls stay in the text": ([Step(bash="sed -i s/41/40/ app.py"), IN_TEXT], None, None),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_the_models_slips_are_verdicts_and_ours_are_errors(run, name):
    steps, passed, reason = ENDINGS[name]
    row, requests = run(steps)
    assert (row["passed"], row["reason"]) == (passed, reason), row["error"]
    assert len(requests) <= 5 and "unexpected" not in (row["error"] or "")


def test_the_model_is_told_of_each_slip_and_goes_on(run):
    ollama = Step(status=500, body={"error": "error parsing tool call: raw='{'"})
    gemini = Step("", finish="function_call_filter: MALFORMED_FUNCTION_CALL")
    row, requests = run([BOTCHED, ollama, gemini, LOOK, BLANK, IN_TEXT, EDIT, "Done."])
    told = [requests[at]["messages"][-1]["content"] for at in (1, 2, 3, 5, 6)]
    assert told == [slip.value for slip in (*[Slip.BOTCHED_CALL] * 3, Slip.BLANK, Slip.CALL_IN_TEXT)]
    assert (row["passed"], row["steps"], row["retries"]) == (True, 8, 0)


def test_a_resume_gets_past_the_blank_turns_that_made_an_error(run):
    assert run([LOOK, BLANK])[0]["passed"] is None
    row, _ = run([EDIT, "Done."], "--resume")
    assert (row["passed"], row["steps"]) == (True, 3)


def test_a_resume_gives_no_more_goes_at_a_botched_call(run):
    run([*[BOTCHED] * 3, Step(status=500, body="down")], "--retries", 0)
    assert run([BOTCHED, EDIT, "Done."], "--resume")[0]["reason"] == "malformed-call"


def test_every_turn_goes_back_with_its_reasoning_be_it_empty(run):
    empty = {"reasoning_content": ""}
    row, requests = run([Step(bash="ls", message=empty), Step("", thinking="Hm."), BOTCHED, EDIT, "Done."])
    turns = [message for message in requests[3]["messages"] if message["role"] == "assistant"]
    assert row["passed"] and len(turns) == 3 and all("reasoning_content" in turn for turn in turns)


def at_openai(steps):
    """Its current models, which take no temperature, and tools only on the Responses API."""

    def answer(request):
        if request.path.endswith("/chat/completions"):
            said = "Function tools with reasoning_effort are not supported for m in /v1/chat/completions."
            return Step(status=400, body={"error": {"message": said, "param": "reasoning_effort"}})
        if "temperature" in request:
            return Step(status=400, body={"error": {"message": "Not supported.", "param": "temperature"}})
        return steps[sum(item.get("type") == "function_call_output" for item in request["input"])]

    return answer


def test_it_moves_to_the_responses_api_where_tools_need_that_also_on_a_resume(run):
    thought = Step(bash=EDIT.bash, thinking="Easy.")
    assert run(at_openai([thought, Step(status=500, body="down")]), "--retries", 0)[0]["passed"] is None
    row, requests = run(at_openai([None, LOOK, "Done."]), "--resume")
    assert (row["passed"], row["steps"], row["settings"]["api"]) == (True, 3, "responses")
    assert [request.path for request in requests] == ["/v1/chat/completions", *["/v1/responses"] * 3]
    assert "signed" not in json.dumps(requests[0]) and "signed" in json.dumps(requests[-1])
    assert requests[-1]["tools"][0]["name"] == "bash" and requests[-1]["store"] is False


@pytest.mark.parametrize(
    "text",
    [
        IN_TEXT,
        CALL,
        f"```json\n{CALL}\n```",
        '{"arguments": {"command": "ls"}, "name": "bash"}',
        '<invoke name="bash">\n<parameter name="command">ls</parameter>\n</invoke>',
        "<function=bash>\n<parameter=command>\nls\n</parameter>",
        "<tool_call>bash\n<arg_key>command</arg_key><arg_value>ls</arg_value>",
        '[TOOL_CALLS]bash[ARGS]{"command": "ls"}',
        '<|tool_call_begin|>functions.bash:0<|tool_call_argument_begin|>{"command": "ls"}',
        '<\uff5ctool\u2581call\u2581begin\uff5c>function<\uff5ctool\u2581sep\uff5c>bash\n```json\n{"command": "ls"}',
        '<|channel|>commentary to=functions.bash <|constrain|>json<|message|>{"command":"ls"}',
        '<|tool_call>call:bash{command:<|"|>ls<|"|>}',
        '<|tool_call_start|>[bash(command="ls")]',
        "print(default_api.bash(command='ls'))",
        "<bash>\n<command>ls</command>\n</bash>",
    ],
)
def test_a_call_in_any_templates_marks_is_seen(text):
    assert slip_in(Reply(f"Let me look.\n{text}"), [BASH]) is Slip.CALL_IN_TEXT


@pytest.mark.parametrize(
    "text",
    [
        "Done. I ran this bash command: `pytest`.",
        "Fixed. I checked it in bash (command: `python3 -c 'import app'`).",
        "Fixed the bash wrapper: it now calls run(command=cmd)",
        "Check it with:\n```bash\ncommand -v make\n```",
        'Fixed:\n```bash\nrun(command="ls")\n```',
        f"<think>{CALL}</think>It is done.",
    ],
)
def test_words_about_commands_are_no_call(text):
    assert slip_in(Reply(text), [BASH]) is None
