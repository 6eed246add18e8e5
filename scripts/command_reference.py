"""Writes docs/reference/commands.md from the commands' own help: make docs"""

from pathlib import Path

import click

from runner.commands import cli as scar

PAGE = Path(__file__).parent.parent / "docs/reference/commands.md"

INTRODUCTION = """\
# Commands

This page is each command's `--help`, written by `make docs`. Data goes to stdout and progress to stderr, `NO_COLOR`
is respected, and [Running](running.md#exit-status) lists the exit statuses.

To complete commands, flags, cases and models with Tab:

| shell | in | add |
|---|---|---|
| bash | `~/.bashrc` | `eval "$(_SCAR_COMPLETE=bash_source scar)"` |
| zsh | `~/.zshrc` | `eval "$(_SCAR_COMPLETE=zsh_source scar)"` |
| fish | `~/.config/fish/config.fish` | `eval (_SCAR_COMPLETE=fish_source scar \\| string collect)` |
"""


def reference() -> str:
    top = click.Context(scar, info_name="scar", terminal_width=110, **scar.context_settings)
    commands = {name: scar.get_command(top, name) for name in scar.list_commands(top)}
    contexts = [top, *(click.Context(command, top, name) for name, command in commands.items() if command)]
    sections = (f"## {context.command_path}\n\n```text\n{context.get_help()}\n```\n" for context in contexts)
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
