import os
from dataclasses import dataclass

import pytest
from click.testing import CliRunner

from runner.cases.find import cases_by_name
from runner.commands import cli as scar


@dataclass
class InProcessCli:
    """The commands, run in this process for speed, and ways to see what they did."""

    space: object

    def scar(self, *args, status=0, input=None):
        command = scar.get_command(None, args[0])
        # Click keeps the help flag that a command is first run with, and other tests read it.
        result = CliRunner().invoke(command, args[1:], input=input, catch_exceptions=False, **scar.context_settings)
        assert result.exit_code == status, result.output
        return result

    def retire(self, *targets):
        return self.scar("retire", *targets, "--why", "done").stdout

    def restore(self, *targets):
        return self.scar("restore", *targets).stdout

    def files(self):
        found = {}
        for path in sorted(self.space.root.rglob("*")):
            name = path.relative_to(self.space.root).as_posix()
            if path.is_symlink():
                found[name] = os.readlink(path)
            elif path.is_file():
                found[name] = path.read_bytes(), path.stat().st_mode
        return found

    def hashes(self):
        return {name: case.hash for name, case in cases_by_name(self.space.workspace).items()}

    def retired(self):
        return sorted(name for name, case in cases_by_name(self.space.workspace).items() if case.retired)


@pytest.fixture
def cli(space):
    return InProcessCli(space)
