"""A workspace to fill with cases, and the real `scar` command to run in it."""

import contextlib
import json
import os
import subprocess
import sys
import time

from click.testing import CliRunner

from runner.cases.find import Selection, find_cases
from runner.commands import cli
from runner.workspace import Workspace

SCAR = (sys.executable, "-m", "runner")
_READ_AT_START = ("PYTHON", "LC_", "LANG", "TZ", "TMPDIR", "PATH", "_SCAR_COMPLETE", "DASK_")


def returning(value):
    """A diff that makes the usual case's answer() return this."""
    return f"--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n def answer():\n-    return 41\n+    return {value}\n"


FIX = returning(42)
WRONG = returning(43)
LOOSE_CHECK = "assert '41' not in open('starter/app.py').read()\n"
"""Passes WRONG too."""
USUAL_CASE = {
    "starter/app.py": "def answer():\n    return 41\n",
    "check.py": "import sys\nsys.path.insert(0, 'starter')\nimport app\nassert app.answer() == 42, 'not 42'\n",
    "solution.patch": FIX,
}


class Space:
    def __init__(self, root):
        self.root = root
        self._processes = []

    @property
    def workspace(self):
        return Workspace.at(self.root)

    def write(self, path, content):
        """Text goes in as UTF-8, with its line ends as they are. A #! line makes the file executable."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else content.encode(errors="surrogateescape")
        file.write_bytes(data)
        if data.startswith(b"#!"):
            file.chmod(0o755)
        return file

    def case(self, name="answer", files=(), *, folder="tasks"):
        """The usual case, where answer() must return 42, with `files` laid over it. None leaves a file out."""
        files = {"prompt.md": f"[{name}] Make answer() return 42.\n", **USUAL_CASE, **dict(files)}
        for path, content in files.items():
            if content is not None:
                self.write(f"{folder}/{name}/{path}", content)
        return self.root / folder / name

    def load(self, name="answer"):
        (case,) = find_cases(self.workspace, Selection((name,)))
        return case

    def start(self, *args, endpoint=None, env=(), **options):
        """`scar ARGS` as a process of its own, still running. `endpoint` becomes the default endpoint."""
        variables = {**os.environ, **({"EVAL_BASE_URL": endpoint.url} if endpoint else {}), **dict(env)}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.root}
        process = subprocess.Popen([*SCAR, *map(str, args)], env=variables, text=True, **{**pipes, **options})
        self._processes.append(process)
        return process

    def scar(self, *args, status=0, input=None, endpoint=None, env=(), process=False, **options):
        """Runs `scar ARGS` to its end, and holds it to this exit status (None for any) and to no traceback.

        It runs in this process, unless `process` is set, or what is asked of it takes one.
        """
        if process or options or args[:1] == ("shell",) or any(name.startswith(_READ_AT_START) for name in dict(env)):
            pipe = {} if input is None else {"stdin": subprocess.PIPE}
            return finish(self.start(*args, endpoint=endpoint, env=env, **options, **pipe), status, input)
        variables = {**({"EVAL_BASE_URL": endpoint.url} if endpoint else {}), **dict(env)}
        with contextlib.chdir(self.root):
            result = CliRunner().invoke(cli, [*map(str, args)], input, variables, False, prog_name="scar")
        return _checked(subprocess.CompletedProcess(args, result.exit_code, result.stdout, result.stderr), status)

    def rows(self, path=None):
        """Every row of a file, or of results/, as JSON."""
        files = [self.root / path] if path else sorted((self.root / "results").glob("*.jsonl"))
        return [json.loads(line) for file in files if file.exists() for line in file.read_bytes().splitlines()]

    def end_processes(self):
        for process in self._processes:
            with process:
                process.kill()


def finish(process, status=0, input=None):
    out, err = process.communicate(input, timeout=300)
    return _checked(subprocess.CompletedProcess(process.args, process.returncode, out, err), status)


def _checked(done, status):
    assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    assert "Traceback (most recent call last)" not in (done.stderr or ""), done.stderr
    return done


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
