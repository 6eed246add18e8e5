"""The real agents, installed from PyPI, against a scripted endpoint. SCAR_TEST_ALL_AGENTS=1 adds the large ones."""

import json
import os
import signal
import threading

import pytest

from runner.solvers.agent_model import split_name
from runner.solvers.agent_settings import known_agents
from tests.support.endpoint import Endpoint, Step, events
from tests.support.workspace import finish

large = pytest.mark.skipif(not os.environ.get("SCAR_TEST_ALL_AGENTS"), reason="installs some 700 MB")
EDIT = "sed -i s/41/42/ app.py; python3 -c 'import sys; print(\"prefix\", sys.prefix)'"
BLOCK = "app.py\n```python\n<<<<<<< SEARCH\n    return 41\n=======\n    return 42\n>>>>>>> REPLACE\n```\n"


def tool(name, **arguments):
    return Step(bash={"name": name, "arguments": json.dumps(arguments)}, thinking="Hm.")


SCRIPTS = {
    "codex": [tool("exec_command", cmd=EDIT), "Done."],
    "claude-code": [tool("Bash", command=EDIT), "Done."],
    "mini-swe-agent": [Step("Editing.", bash=EDIT), Step("Done.", bash="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")],
    "aider": ["Please add app.py to the chat.", BLOCK],
}
RATE_LIMITS = {
    "completions": [{"choices": [{"delta": {"content": "Let"}}]}, {"error": {"code": "rate_limit_exceeded"}}],
    "messages": [{"type": "message_start", "message": {}}, {"type": "error", "error": {"type": "rate_limit_error"}}],
    "responses": [
        {"type": "response.created"},
        {"type": "response.failed", "response": {"error": {"code": "rate_limit_exceeded"}}},
    ],
}


class Service:
    """It refuses a temperature, limits the rate inside its first stream, and hangs once on the second step."""

    def __init__(self, script, tools_need_responses):
        self.script, self.tools_need_responses = script, tools_need_responses
        self.limited, self.half_way, self.answered = False, threading.Event(), []

    def __call__(self, request):
        api = request.path.rpartition("/")[2]
        if self.tools_need_responses and api == "completions" and "tools" in request:
            return Step(status=400, body={"error": {"message": "To use function tools, use /v1/responses."}})
        if "temperature" in request:
            return Step(status=400, body={"error": {"message": "`temperature` is deprecated for this model."}})
        if not self.limited:
            self.limited = True
            return Step(chunks=events(*RATE_LIMITS[api]), headers={"Retry-After": "0"})
        is_second = any(seen in json.dumps(request) for seen in ("prefix /usr", "return 41\\n"))
        if is_second and not self.half_way.is_set():
            self.half_way.set()
            return Step("Lost.", until=threading.Event())
        self.answered.append(request)
        return self.script[is_second]


@pytest.mark.docker
@pytest.mark.parametrize(
    ("agent", "api", "spoken"),
    [
        ("codex", "chat", "responses"),
        ("claude-code", "messages", "messages"),
        pytest.param("mini-swe-agent", "chat", "completions", marks=large),
        pytest.param("mini-swe-agent", "chat", "responses", marks=large),
        pytest.param("mini-swe-agent", "messages", "messages", marks=large),
        pytest.param("aider", "chat", "completions", marks=large),
        pytest.param("aider", "messages", "messages", marks=large),
    ],
)
def test_it_fixes_a_case_at_a_troublesome_endpoint_though_the_run_is_killed(space, agent, api, spoken):
    space.case()
    service = Service(SCRIPTS[agent], tools_need_responses=spoken == "responses")
    with Endpoint(service) as endpoint:
        prices = "prices = { input = 2500, output = 0 }"
        space.write("scar.toml", f'[models.m]\nbase_url = "{endpoint.url}"\napi = "{api}"\ntemperature = 0.2\n{prices}')
        process = space.start("run", "-m", "m", "--agent", agent, "--sandbox", "docker", "--max-steps", 5)
        while not service.half_way.wait(0.1):
            assert process.poll() is None, process.communicate()
        process.kill()
        finish(process, -signal.SIGKILL)
        space.scar("run", "--resume")
    (row,) = space.rows()
    end = space.rows(f"results/{row['trajectory']}")[-1]
    assert (row["passed"], row["model"], row["steps"]) == (True, f"m+{agent}", 2), end
    assert row["patch"].count("diff --git") == 1 and row["cost"] == len(service.answered) == 2
    assert end["exit_code"] == 0 and "scar: refused" not in end["log"]
    first = service.answered[0]
    assert "Make answer() return 42." in json.dumps(first) and first.path.endswith(spoken)
    assert "web_search" not in [tool.get("type") for tool in first.get("tools", ())] and first.get("max_tokens") != 4096


def test_a_ready_agents_name_after_a_plus_means_the_agent(space):
    assert split_name("gpt+codex", space.workspace) == ("gpt", "codex")
    assert split_name("gpt+other", space.workspace) == ("gpt+other", None)


def test_a_table_of_the_same_name_overrides_key_by_key(space):
    ready = known_agents(space.workspace)["aider"]
    space.write("scar.toml", "[agents.aider]\ninstall = 'mine'\nenv = { AIDER_MAP_TOKENS = '0' }")
    own = known_agents(space.workspace)["aider"]
    assert (own.install, own.command) == ("mine", ready.command)
    assert ready.env and own.env == {**ready.env, "AIDER_MAP_TOKENS": "0"}


@pytest.mark.docker
def test_an_install_that_fails_is_tried_once_and_stops_the_run_before_any_call(space):
    space.case("a")
    space.case("b")
    space.write("scar.toml", "[agents.codex]\ninstall = 'echo no such package; false'")
    with Endpoint("Yes.") as endpoint:
        done = space.scar("run", "-m", "m", "-m", "m+codex", "--sandbox", "docker", endpoint=endpoint, status=2)
    assert not endpoint.requests and done.stderr.count("Installing the agent") == 1
    assert "cannot install the agent codex" in done.stderr and "no such package" in done.stderr


@pytest.mark.docker
def test_a_layer_is_in_use_for_as_long_as_the_workspace_has_its_agent(space):
    space.case()
    space.write("scar.toml", "[agents.mine]\ncommand = 'true'\ninstall = 'echo installed >/opt/mine'")
    with Endpoint("Yes.") as endpoint:
        space.scar("run", "-m", "m+mine", "--sandbox", "docker", endpoint=endpoint, status=3)

    def listed():
        return json.loads(space.scar("image", "--list", "--json").stdout)

    (layer,) = [image for image in listed() if image["agents"] == ["mine"]]
    assert layer["state"] == "ready"
    space.write("scar.toml", "")
    assert [image["state"] for image in listed() if image["name"] == layer["name"]] == ["unused"]


@pytest.mark.docker
@pytest.mark.parametrize(
    ("agent", "api", "read", "unread"),
    [
        ("codex", "chat", "AGENTS.md", "CLAUDE.md"),
        ("claude-code", "messages", "CLAUDE.md", ".claude/skills/a/SKILL.md"),
    ],
)
def test_a_rule_reaches_the_model_only_in_the_file_that_the_agent_reads(space, agent, api, read, unread):
    rule = 'The "answer" is 42, and no other.'
    space.case()
    space.write(f"setups/read/{read}", f"# Rules\n\n{rule}\n")
    space.write(f"setups/unread/{unread}", f"---\nname: a\ndescription: Helps with sums.\n---\n{rule}\n")

    def obedient(request):
        text = json.dumps(request)
        return SCRIPTS[agent]["prefix /usr" in text or json.dumps(rule)[1:-1] not in text]

    with Endpoint(obedient) as endpoint:
        tables = [f'[agents.{name}]\nbase = "{agent}"\nfiles = "setups/{name}"\n' for name in ("read", "unread")]
        twin = f'[agents.twin]\nbase = "{agent}"\nenv = {{ UNUSED = "1" }}\n'
        space.write("scar.toml", "".join([f'[models.m]\nbase_url = "{endpoint.url}"\napi = "{api}"\n', *tables, twin]))
        space.scar("run", *(f"-mm+{name}" for name in (agent, "read", "unread", "twin")), "--sandbox", "docker")
    rows = {row["agent"]: row for row in space.rows()}
    assert (rows["read"]["passed"], rows["read"]["agent_files"][read]["loaded"]) == (True, True)
    assert (rows["unread"]["passed"], rows["unread"]["agent_files"][unread]["loaded"]) == (False, False)
    assert rows[agent]["request_hash"] == rows["twin"]["request_hash"] != rows["read"]["request_hash"]
    assert {"codex": "0.173.0", "claude-code": "2.1.358"}[agent] in rows["read"]["settings"]["agent_version"]
