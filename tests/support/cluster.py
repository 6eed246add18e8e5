"""A real Dask cluster on loopback, started by the commands that a user would type."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.workspace import wait_until

_DASK = str(Path(sys.executable).with_name("dask"))
# Dask serves HTTP even without a dashboard, and by default on every interface.
_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Daemon:
    """A scheduler or a worker, in a folder of its own."""

    def __init__(self, folder, arguments, env):
        folder.mkdir(parents=True, exist_ok=True)
        self._log = folder / "log"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("DASK_", "EVAL_"))}
        with open(self._log, "wb") as log:
            self.process = subprocess.Popen(
                [_DASK, *arguments, *_LOOPBACK],
                cwd=folder,
                env={**inherited, "DASK_TEMPORARY_DIRECTORY": str(folder), **env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def wait_for(self, words, times=1):
        wait_until(lambda: self.log.count(words) >= times or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def joined(self, times=1):
        return self.wait_for("Registered to", times)

    @property
    def child(self):
        """The worker proper, under its nanny."""
        return next(c for c in psutil.Process(self.process.pid).children() if "spawn_main" in " ".join(c.cmdline()))

    def kill(self):
        """With -9, nanny and all."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


class Cluster:
    def __init__(self, folder, *flags, env=()):
        self._folder, self._env, self.workers = folder, dict(env), []
        file = folder / "scheduler.json"
        arguments = ("scheduler", "--port", "0", "--scheduler-file", str(file), *flags)
        self.scheduler = Daemon(folder / "scheduler", arguments, self._env | without_scar(folder / "scheduler"))
        try:
            self.scheduler.wait_for("Scheduler at")
            wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("\n}"))
        except BaseException:
            self.scheduler.kill()
            raise
        self.address = json.loads(file.read_text())["address"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for daemon in (*self.workers, self.scheduler):
            daemon.kill()

    def add_worker(self, *, threads=1, env=()):
        """Returns at once. `joined()` waits."""
        folder = self._folder / f"worker-{len(self.workers)}"
        self.workers.append(Daemon(folder, ("worker", self.address, "--nthreads", str(threads)), self._env | dict(env)))
        return self.workers[-1]

    def with_workers(self, count, **options):
        for worker in [self.add_worker(**options) for _ in range(count)]:
            worker.joined()
        return self


def starting_with(folder, code):
    """The environment for a Python that runs this first."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": str(folder)}


def without_scar(folder):
    return starting_with(folder, "import sys\nsys.modules['runner'] = None\n")
