"""The command line. Each public module here defines one `command`."""

import errno
import importlib
import os
import sys
from typing import Any

import click
from click.shell_completion import CompletionItem

from runner import __version__
from runner.commands._process import take_over
from runner.errors import OUT_OF_MEMORY, Exit, ScarError, StorageError, did_you_mean, is_out_of_memory
from runner.text import one_line

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_SECTIONS = {
    "Replay": {
        "run": "Run the cases against one or more models.",
        "decide": "Run two models until it can say promote or hold.",
        "watch": "Run one round a night, and say when a model has got worse.",
        "report": "Say what runs show, and what to do next.",
        "compare": "Put two stored runs to the gate.",
        "show": "Show a case's origin and history, or one attempt.",
    },
    "Read the quiet failures": {
        "review": "Read and label the quiet failures.",
        "label": "Label one attempt, as `scar review` does.",
        "rescore": "Judge stored replies again with today's verifiers.",
    },
    "Keep the suite": {
        "new": "Make a case: a skeleton, or one cut from a commit.",
        "mine": "Rank a repository's commits by how good a scar each would make.",
        "check": "Check that the cases are sound. No model is called.",
        "tighten": "Have a model find wrong patches that pass, and tests that stop them.",
        "shell": "Open a terminal in a case's sandbox.",
        "list": "List the cases.",
        "stale": "Find the cases to retire or fix.",
        "retire": "Move cases to retired/.",
        "restore": "Put retired cases back.",
        "export": "Write the cases as tasks for another tool.",
    },
    "Set up": {
        "init": "Make a workspace.",
        "doctor": "Check the workspace, the sandbox and the endpoint.",
        "image": "Build, list or prune the cases' Docker images.",
    },
}
_SUMMARIES = {name: summary for section in _SECTIONS.values() for name, summary in section.items()}


class _Commands(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_SUMMARIES]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:8}", summary) for name, summary in section.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        found = [CompletionItem(name, help=words) for name, words in _SUMMARIES.items() if name.startswith(incomplete)]
        return [*found, *click.Command.shell_complete(self, ctx, incomplete)]

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0].isalpha() and args[0] not in self.list_commands(ctx) and not ctx.resilient_parsing:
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
