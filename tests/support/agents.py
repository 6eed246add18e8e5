"""A small agent of the user's own, which works as `shell` does."""

import json

from tests.support.endpoint import Step

CLIENT = """
import json, os, subprocess, urllib.error, urllib.request
def post(body, path="/chat/completions", **headers):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    try:
        return urllib.request.urlopen(urllib.request.Request(os.environ["OPENAI_BASE_URL"] + path, data, headers))
    except urllib.error.HTTPError as error:
        return error
def ask(text="Go.", **more):
    return post({"model": "other", "messages": [{"role": "user", "content": text}], **more})
def fix():
    subprocess.run("sed -i s/41/42/ app.py", shell=True)
"""
LOOP = """
schema = {"type": "object", "properties": {"command": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "bash", "description": "Runs it.", "parameters": schema}}]
messages = [{"role": "user", "content": open(os.environ["SCAR_PROMPT"]).read()}]
while True:
    messages.append(json.load(post({"messages": messages, "tools": TOOLS, "temperature": 0}))["choices"][0]["message"])
    if "tool_calls" not in messages[-1]:
        break
    (call,) = messages[-1]["tool_calls"]
    output = subprocess.getoutput(json.loads(call["function"]["arguments"])["command"])
    messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
"""
EDIT = Step(bash="sed -i s/41/42/ app.py")


def set_up(space, program, more=""):
    space.case()
    command = json.dumps(f"python3 - <<'END'\n{CLIENT}{program}\nEND\n[ $? = 0 ] || exit 7")
    space.write("scar.toml", f"[agents.mine]\ncommand = {command}\n{more}")
