"""A coding case as the files of a Harbor task."""

import hashlib
import json
import math
import posixpath
import re
import shlex

from runner.cases.case import CodingCase
from runner.cases.prompt import protection_of
from runner.cases.setup import setup_files
from runner.errors import InputError
from runner.export.dockerfile import dockerfile_for
from runner.export.verifier import JUDGES_PYTHON, under, verifier_files
from runner.limits import MIB
from runner.patch import Rejection, read_patch
from runner.sandbox.docker.build_context import DEFAULT_NAME
from runner.sandbox.docker.images import is_default
from runner.sandbox.layout import HOME, UID
from runner.text import bytes_of, lossy_bytes, shown, text_of
from runner.tree import File, Tree

_AGENT_SECONDS = 1800
_AGENT_MB = 1024
"""For the agent itself, beside what the case's code may use."""
_JUDGE_SECONDS, _JUDGE_MB = 120, 256
"""For the judge itself."""
_VERIFIER_RUNS = 12
"""An attempt takes three with its controls, and more where the patch changes the check."""
_VERIFIER = "scar-verifier"
"""A folder of tests/, whose top may hold what the case's Dockerfile copies."""
_STEERS_THE_BUILD = (".dockerignore", ".harborignore", "docker-compose.yaml")
"""scar's builder ignores these, and Harbor's would not."""

_WHERE = """\
The project is in /case/starter. Make the change there, by editing its files.
What you leave in that folder is then tested on a fresh copy of this machine, so nothing outside it counts."""

_FOR_HARBOR = f"""
USER 0:0
ENTRYPOINT []
# Harbor's `sleep infinity` ignores the usual signal, and would be waited for.
STOPSIGNAL SIGKILL
WORKDIR /
RUN rm -rf /case /tests && mkdir -p /case {HOME} && chown {UID}:{UID} {HOME} \\
    && (usermod --home {HOME} --shell /bin/bash nobody || true)
"""
_PYTHON_STAGE = f"""\
FROM {DEFAULT_NAME} AS scar-python
RUN mkdir -p {JUDGES_PYTHON}/bin {JUDGES_PYTHON}/lib {JUDGES_PYTHON}/so && cd {JUDGES_PYTHON} \\
    && cp -L /usr/bin/python3 bin && cp -r /usr/lib/python3.* lib \\
    && cp -L $(ldd bin/python3 lib/*/lib-dynload/*.so | grep -o '/[^ :]*[.]so[^ :]* (' | tr -d '(' | sort -u) so

"""
"""The case's own image may have no Python, or one too old for the judge."""
_SET_UP = "cd /case/starter && su -s /bin/bash nobody -c 'bash /case/setup.sh >/tmp/setup.log 2>&1'"
_NO_NETWORK = "services:\n  main:\n    network_mode: none\n"


def task_name(case: CodingCase) -> str:
    """The case's name, if Harbor and Docker take it. Otherwise what they take of it, and a hash."""
    plain = "-".join(re.findall(r"[A-Za-z0-9]+(?:[._-][A-Za-z0-9]+)*", case.name))
    if plain == case.name:
        return plain
    digest = hashlib.sha256(bytes_of(case.name)).hexdigest()[:8]
    return f"{plain or 'case'}-{digest}"


def task_files(case: CodingCase, default_image: str | None) -> Tree:
    image = dockerfile_for(case, default_image) + _FOR_HARBOR
    context = {path: file for path, file in (case.build_context or {}).items() if path not in _STEERS_THE_BUILD}
    parts = [case.prompt.strip(), "# Where you work", _WHERE, protection_of(case).notice()]
    return {
        "task.toml": _file(_settings(case)),
        "instruction.md": _file("\n\n".join(filter(None, parts)) + "\n"),
        **under("environment", {**context, **_environment(case, image)}),
        **under("tests", {**context, **_tests(case, default_image)}),
        **under("solution", _solution(case)),
    }


def _settings(case: CodingCase) -> str:
    megabytes = math.ceil(case.memory / MIB)
    notes = {"case": case.name, "case_hash": case.hash, "family": case.family, "slice": case.slice}
    notes |= {"source": case.source, "date": str(case.date or "")}
    verifier_seconds = case.timeout * _VERIFIER_RUNS + _JUDGE_SECONDS
    tables: dict[str, dict[str, object]] = {
        "task": {"name": f"scar/{task_name(case)}"},
        "metadata": {key: value for key, value in notes.items() if value},
        "agent": {"user": UID, "timeout_sec": _AGENT_SECONDS},
        "environment": {"workdir": "/case/starter", "memory_mb": megabytes + _AGENT_MB},
        "verifier": {"environment_mode": "separate", "user": 0, "timeout_sec": verifier_seconds},
        "verifier.environment": {"memory_mb": megabytes + _JUDGE_MB},
    }
    if setup_files(case):
        # The one command that Harbor runs in the started container before the agent.
        command = _SET_UP
        tables["environment.healthcheck"] = {"command": command, "timeout_sec": math.ceil(case.timeout), "retries": 1}
    lines = ['schema_version = "1.4"', 'artifacts = ["/case/starter"]']
    for name, table in tables.items():
        lines += ["", f"[{name}]", *(f"{key} = {json.dumps(table[key], ensure_ascii=False)}" for key in table)]
    return "\n".join(lines).replace("\x7f", "\\u007f") + "\n"


def _environment(case: CodingCase, image: str) -> Tree:
    """What the agent gets: no verifier, helper, hidden file or solution."""
    files = dict(under("starter", case.starter))
    steps = [f"COPY --chown={UID}:{UID} starter /case/starter"] if case.starter else []
    if setup := setup_files(case):
        files.update(under("scar-setup", setup))
        steps.append("COPY scar-setup /case")
    empty = [f"/case/{folder}" for folder in case.empty_folders if folder.startswith("starter/")]
    if empty or not case.starter:
        make_folders = f"mkdir -p {shlex.join(['/case/starter', *empty])} && chown -hR {UID}:{UID} /case/starter"
        steps.append(f"RUN {json.dumps(['sh', '-c', make_folders])}")
    return {**files, "Dockerfile": _file(image + "\n".join(steps) + "\n")}


def _tests(case: CodingCase, default_image: str | None) -> Tree:
    if case.build_context is None and is_default(case.image):
        image = dockerfile_for(case, default_image) + _FOR_HARBOR
    else:
        image = dockerfile_for(case, default_image, _PYTHON_STAGE) + _FOR_HARBOR
        image += f"COPY --from=scar-python {JUDGES_PYTHON} {JUDGES_PYTHON}\n"
    files = {**under(_VERIFIER, verifier_files(case)), "Dockerfile": _file(f"{image}COPY {_VERIFIER} /tests\n")}
    if not case.network:
        files["docker-compose.yaml"] = _file(_NO_NETWORK)
    return files


def _solution(case: CodingCase) -> Tree:
    """solve.sh and its files. It copies whole files, since the image may have neither git nor patch."""
    if case.solution is None:
        return {}
    patch = read_patch(case.solution, case.starter)
    if isinstance(patch, Rejection):
        raise InputError(f"{shown(case.path / 'solution.patch')}: {patch.detail}; `scar check` says more")
    gone = sorted(case.starter.keys() - patch.tree.keys())
    changed = {path: file for path, file in sorted(patch.tree.items()) if case.starter.get(path) != file}
    lines = ["#!/bin/bash", "set -e", "cd /case/starter"]
    lines += [shlex.join(["rm", "-rf", f"./{path}"]) for path in (*gone, *changed)]
    for path, file in changed.items():
        if folder := posixpath.dirname(path):
            lines.append(shlex.join(["mkdir", "-p", f"./{folder}"]))
        if file.link:
            lines.append(shlex.join(["ln", "-s", "--", text_of(file.data), f"./{path}"]))
        else:
            mode = "755" if file.executable else "644"
            lines.append(shlex.join(["install", "-m", mode, f"/solution/files/{path}", f"./{path}"]))
    script = File(bytes_of("\n".join([*lines, ""])), executable=True)
    return {"solve.sh": script, **under("files", {path: file for path, file in changed.items() if not file.link})}


def _file(text: str) -> File:
    return File(lossy_bytes(text))
