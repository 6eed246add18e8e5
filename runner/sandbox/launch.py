"""The last step before a job's command, and the side channel on which a sandbox says how that went."""

import shlex

from runner.environment import Variable
from runner.errors import SandboxFault
from runner.limits import COLLECTED_BYTES
from runner.sandbox.sandbox import Job
from runner.text import lossy_text, one_line

_NOISE_CHARS = 2000
MOST_RESTARTS = 100
"""Of a connected job's command."""

SCRIPT = "_0"
QUIET_SHELL = ("/bin/sh", "-c", f'eval "unset {SCRIPT}; ${SCRIPT}"')
"""Runs the variable SCRIPT. As an argument, each word of a script would match a verifier's `pgrep -f` or `pkill -f`."""

AWAIT_FILTERS = """
    _tries=100 _found=1
    while [ $_found = 1 ] && [ $((_tries -= 1)) -gt 0 ]; do
        _found=0
        for _pid in /proc/[0-9]*; do
            [ $_pid != /proc/1 ] && [ $_pid != /proc/$$ ] && read -r _stat <$_pid/stat || continue
            case ${_stat##*) } in [RD]*) true ;; *) [ -p $_pid/fd/0 ] ;; esac || kill -KILL ${_pid#/proc/}
            [ $_pid/fd/1 -ef /proc/$$/fd/1 ] && _found=1
        done
        [ $_found = 0 ] || sleep 0.02
    done"""
"""Shell code that gives filters, such as a `tee`, about two seconds to finish writing to our stdout.

A filter reads a pipe, or is running and so may be about to. All else is killed, which ends the filters' input.
"""


def launch_script(job: Job, mark: str) -> str:
    """Shell code, run as the job's user, that says on stderr how it went and then becomes the command.

    The command does not inherit that stderr, so a failure to start can never pass for an exit code, nor the reverse.
    `mark` stands in the output before each collected file, and after the last.
    """

    def fault(message: str) -> str:
        return f"{{ echo {shlex.quote('scar fault ' + one_line(message))} >&2; exit 1; }}"

    program = job.command[0]
    return (
        f"cd {shlex.quote(job.folder)} || {fault(f'the sandbox has no folder {job.folder}')}; unset OLDPWD; "
        f"command -v {shlex.quote(program)} >/dev/null || {fault(f'{program} is not installed in the sandbox')}; "
        f"{''.join(map(_export, job.environment))}echo scar started >&2; {_start(job, mark)}"
    )


def _export(variable: Variable) -> str:
    name, value = variable.name, shlex.quote(variable.value)
    if variable.separator is not None:
        value += f'"${{{name}:+{variable.separator}${name}}}"'
    return f"{name}={value}; export {name}; "


def _start(job: Job, mark: str) -> str:
    command = f"exec {shlex.join(job.command)} 2>&1"
    if not (job.collect or job.awaits_filters):
        return command
    # In halves, so that a job which lists its processes or their environments does not print the mark.
    print_mark = f"printf %s%s {mark[:8]} {mark[8:]}"
    # Stdout is opened afresh, since the job may have made its own copy non-blocking.
    parent = f"""
        trap : HUP INT TERM
        ({command}); _code=$?
        {AWAIT_FILTERS if job.awaits_filters else ""}
        kill -KILL -1
        {{ for _file in {" ".join(job.collect)}; do
            [ -f "$_file" ] && {print_mark} && printf '%s\\0' "$_file" && head -c {COLLECTED_BYTES} "$_file"
        done; {print_mark}; }} >>/dev/stdout
        exit $_code"""
    return f"{SCRIPT}={shlex.quote(parent)}; export {SCRIPT}; exec {shlex.join(QUIET_SHELL)} 2>/dev/null"


class Reports:
    """Reads lines of the form `scar WORD VALUE…`. Other lines are what the sandbox's own tools complained of."""

    def __init__(self) -> None:
        self.said: dict[str, list[str]] = {}
        self.noise = ""
        self._unfinished = b""

    def add(self, data: bytes) -> None:
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        for line in lines:
            match (text := lossy_text(line)).split():
                case ["scar", word, *values]:
                    self.said[word] = values
                case _:
                    self.noise = f"{self.noise}\n{text}"[:_NOISE_CHARS]

    def raise_any_fault(self) -> None:
        if "fault" in self.said:
            raise SandboxFault(self.explained(" ".join(self.said["fault"])))

    def explained(self, message: str) -> str:
        return f"{message} ({one_line(self.noise, 200)})" if self.noise.strip() else message
