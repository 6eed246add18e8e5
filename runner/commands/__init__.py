"""The command line. Each public module here defines one `command`."""

import errno
import importlib
import os
import sys
from typing import Any

import click

from runner import __version__
from runner.commands._options import Exit
from runner.commands._process import take_over

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_SECTIONS = {
    "Replay": ("run", "decide", "report", "compare", "show"),
    "Read the quiet failures": ("review", "label", "rescore"),
    "Keep the suite": ("new", "mine", "check", "shell", "list", "stale", "retire", "restore", "export"),
    "Set up": ("init", "doctor", "image"),
}


class _Commands(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _SECTIONS.values() for name in names]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _SECTIONS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                formatter.write_dl([(f"{name:8}", each.get_short_help_str(80)) for name, each in commands if each])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0].isalpha() and args[0] not in self.list_commands(ctx) and not ctx.resilient_parsing:
            from runner.errors import did_you_mean

            ctx.fail(f'No such command "{args[0]}"{did_you_mean(args[0], self.list_commands(ctx))}.')
        return super().resolve_command(ctx, args)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        if os.name == "nt":
            click.echo("error: scar does not run on Windows itself; install and run it inside WSL 2", err=True)
            ctx.exit(Exit.BAD_INPUT)
        from runner.errors import OUT_OF_MEMORY, ScarError, StorageError, is_out_of_memory
        from runner.text import one_line

        try:
            return super().invoke(ctx)
        except ScarError as error:
            click.echo(f"error: {one_line(str(error), 2000)}", err=True)
            ctx.exit(Exit.INCOMPLETE if isinstance(error, StorageError) else Exit.BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            ctx.exit(Exit.INTERRUPTED)
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except Exception as error:  # Python's own exit status would be 1, which means that a gate said no.
            if is_out_of_memory(error):
                words, status = OUT_OF_MEMORY, Exit.INCOMPLETE
            elif isinstance(error, OSError):
                words, status = _in_words(error), Exit.INCOMPLETE if error.errno in _DISK_FULL else Exit.BAD_INPUT
            else:
                words = f"unexpected {error!r}; this is a fault in scar, and SCAR_TRACEBACK=1 shows where"
                status = Exit.INCOMPLETE
                if os.environ.get("SCAR_TRACEBACK"):
                    sys.excepthook(type(error), error, error.__traceback__)
            click.echo(f"error: {one_line(words, 2000)}", err=True)
            ctx.exit(status)


def _in_words(error: OSError) -> str:
    try:
        os.getcwd()
    except FileNotFoundError:
        return "the current folder has been removed; cd to your workspace"
    cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or repr(error)
    return f"{cause}; make room, and try again" if error.errno in _DISK_FULL else cause


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="scar")
def cli() -> None:
    """Replay your own incidents against a new model, in a sandbox.

    \b
    Example:
      scar init my-suite && cd my-suite
      scar run -m reference
    """


def main() -> None:
    """The `scar` program, which has the process to itself."""
    take_over()
    cli(prog_name="scar")
