"""Building with BuildKit, which the SDK cannot drive, by way of Docker's `buildx` program."""

import os
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict, deque
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from functools import cache

from runner.sandbox.docker import build_context
from runner.sandbox.docker.engine import context_name
from runner.tree import Tree

_STEP = re.compile(r"#(\d+) \[(?:\S+ +)?\d+/\d+\] (.*)")
_OUTPUT = re.compile(r"#(\d+) \d+\.\d+ (.*)")
_STEP_FAILED = re.compile(r"#(\d+) ERROR: ")
_BUILD_FAILED = re.compile(r"(?i)error: (?:failed to (?:build|solve): )*(.*)")


class BuildxFailed(Exception):
    """A build by buildx failed. Its Transcript says why."""


@dataclass
class BuildStep:
    instruction: str = ""
    output: deque[str] = field(default_factory=lambda: deque(maxlen=200))


class Transcript:
    """Sorts buildx's lines by the number of their step, since the stages of a build run side by side."""

    def __init__(self) -> None:
        self._steps: defaultdict[str, BuildStep] = defaultdict(BuildStep)
        self._last_line = self._error = ""
        self.failed_step = BuildStep()

    @property
    def error(self) -> str:
        return self._error or self._last_line

    def add(self, line: str) -> str | None:
        """The instruction of the step that begins with this line, if one does."""
        self._last_line = line
        if step := _STEP.match(line):
            self._steps[step[1]].instruction = step[2]
            return step[2]
        if output := _OUTPUT.match(line):
            self._steps[output[1]].output.append(output[2])
        elif (failed := _STEP_FAILED.match(line)) and not self.failed_step.instruction:
            self.failed_step = self._steps[failed[1]]
        elif error := _BUILD_FAILED.match(line):
            self._error = error[1]
        return None


def without_number_and_time(line: str) -> str:
    return re.sub(r"^#\d+ (?:\d+\.\d+ )?", "", line)


def without_logins(line: str, arguments: Mapping[str, str]) -> str:
    """Masks the build arguments' logins in a line. BuildKit shows them filled in, and a proxy's may hold a password."""
    for value in arguments.values():
        if login := value.rpartition("@")[0].split("://", 1)[-1]:
            line = line.replace(f"{login}@", "***@")
    return line


@cache
def buildx() -> tuple[str, ...] | None:
    """The command for buildx, if there is one: the docker command's plug-in, or a program of its own."""
    for command in (("docker", "buildx"), ("docker-buildx",)):
        if shutil.which(command[0]) and _answers(command):
            return command
    return None


def _answers(command: tuple[str, ...]) -> bool:
    return subprocess.run([*command, "version"], capture_output=True, check=False).returncode == 0


def build_lines(
    command: tuple[str, ...], context: Tree, tag: str, arguments: Mapping[str, str], *, network: str | None, cache: bool
) -> Generator[str, None, None]:
    """The build's output as it comes. Closing the iterator ends the build."""
    # The builder that is named after the context is the engine's own. No other sees the images that are there.
    words = [*command, "build", "--builder", context_name(), "--progress", "plain", "--load", "--tag", tag]
    words += ["--network", network or "default", *(() if cache else ("--no-cache",))]
    # By name alone, since a proxy's URL may hold a password and any user can read a command line.
    words += [f"--build-arg={name}" for name in arguments]
    with tempfile.TemporaryFile() as tar:
        tar.write(build_context.as_tar(context).getbuffer())
        tar.seek(0)
        with subprocess.Popen(
            [*words, "-"],
            stdin=tar,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, **arguments},
            encoding="utf-8",
            errors="replace",
        ) as process:
            try:
                yield from (without_logins(line.strip(), arguments) for line in process.stdout or () if line.strip())
                process.wait()
            finally:
                process.terminate()
    if process.returncode:
        raise BuildxFailed
