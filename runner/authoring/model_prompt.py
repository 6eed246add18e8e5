"""Has a model write a case's prompt. It sees the draft and the changed tests, and never the fix."""

import datetime
import re
import secrets
from collections.abc import Iterator
from dataclasses import replace

from runner import files, limits
from runner.authoring.prompt import new_lines
from runner.cases.case import CodingCase
from runner.cases.secrets import SecretPolicy, secrets_in
from runner.check import Level
from runner.check.static import static_findings
from runner.errors import Fault, InputError
from runner.models.model import Model, Reply, Request
from runner.patch import diff_trees
from runner.text import fenced, lossy_bytes, one_line, shown
from runner.workspace import Workspace

_RULES_FOR_PROMPTS = (
    *("untold-requirement", "unknowable-requirement", "no-symptom", "placeholder"),
    *("prompt-gives-the-fix", "prompt-gives-the-mistake", "prompt-too-large"),
)
_IS_TEST_SOURCE = re.compile(r"(?i)assert|expect\(|\bt\.(?:Error|Fatal)|^(?:def|func|fn) test")
_TELLING_LENGTH = 20
_TASK = """\
Write a bug report in Markdown for a programmer who will see the project's code, but none of its tests.
Give a title, and then each call that goes wrong, its input, what comes and what is expected. State the general rule, \
and every new name, signature and message that the tests need, exactly. Do not say how to fix it or in which file. \
Do not mention the tests or copy lines from them. Reply with the report alone.

Below are a rough draft that was made from the failing tests, and the changes to those tests."""
_ORIGINAL_TASK = """\
Write a ticket in Markdown that asks a programmer for the change below. They will see the project's code, but no tests.
Say what is wanted, with every new name, signature and message that the tests need, exactly. Ask for nothing more, and \
do not say how to build it. Do not mention the tests or copy lines from them. Reply with the ticket alone."""


def redraft(case: CodingCase, model: Model, workspace: Workspace) -> str:
    """Replaces prompt.md if the reply passes the checks, and gives a note on what came of it."""
    policy, question = SecretPolicy.of(workspace), _question(case)
    if found := secrets_in(question, policy):
        return f"Nothing was sent to {model.name}: the tests or the draft seem to hold a secret ({found[0].kind})."
    if len(lossy_bytes(question)) > limits.PROMPT_BYTES:
        return (
            f"Nothing was sent to {model.name}: the changes to the tests are over {limits.size(limits.PROMPT_BYTES)}."
        )
    stamp = f"{datetime.datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    kept = workspace.root / "results" / "drafts" / f"{case.name}-{stamp}.md"
    with files.writing(kept):  # Before the reply is paid for, see that it can be kept.
        files.create(kept, b"")
    try:
        reply = model.ask(Request(case.name, ({"role": "user", "content": question},), reused=False))
    except (Fault, InputError) as fault:
        kept.unlink()
        return f"{model.name} gave no prompt, so the draft stays: {one_line(str(fault), 500)}"
    text = lossy_bytes(reply.text)
    with files.writing(kept):
        files.write(kept, text)
    if objection := next(_objections(case, reply, policy), None):
        return f"The prompt that {model.name} wrote is not used, as {objection}. It is kept in {shown(kept)}."
    with files.writing(case.path / "prompt.md"):
        files.write(case.path / "prompt.md", text.strip() + b"\n")
    return f"{model.name} wrote the prompt, which passes the checks for fairness and leaks."


def _question(case: CodingCase) -> str:
    if case.culprit:  # The hidden tests have the fix's too, which would tell of the mistake.
        return lossy_bytes(f"{_ORIGINAL_TASK}\n\n{fenced(case.prompt)}").decode()
    tests = {path: file for path, file in case.hidden.items() if not file.binary}
    changes = diff_trees({path: case.starter[path] for path in tests if path in case.starter}, tests)
    question = "\n\n".join([_TASK, "# The draft", fenced(case.prompt), "# The changes to the tests", fenced(changes)])
    return lossy_bytes(question).decode()


def _objections(case: CodingCase, reply: Reply, policy: SecretPolicy) -> Iterator[str]:
    if reply.cut_off or reply.refusal is not None or reply.fault or not reply.text.strip():
        yield "the reply is empty or not whole"
    if secrets_in(reply.text, policy):
        yield "it seems to hold a secret"
    for finding in static_findings(replace(case, prompt=reply.text)):
        if finding.rule in _RULES_FOR_PROMPTS and finding.level is not Level.NOTE:
            yield f"{finding.message} [{finding.rule}]"
    text = " ".join(reply.text.split())
    for line in sorted(new_lines(case.starter, case.hidden)):
        if len(line) >= _TELLING_LENGTH and _IS_TEST_SOURCE.search(line) and line in text:
            yield f"it quotes a hidden test: `{one_line(line, 80)}`"
