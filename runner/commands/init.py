import click


@click.command(short_help="Make a workspace.")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False))
@click.option("--empty", is_flag=True, help="Leave out the example cases.")
def command(folder: str, empty: bool) -> None:
    """Make a workspace in DIR, with the example cases and a scar.toml to fill in. Nothing is overwritten.

    \b
    Example:
      scar init my-suite
    """
    import shlex
    from pathlib import Path

    from runner.setup.scaffold import make_workspace
    from runner.text import counted, printable

    made = make_workspace(Path(folder), examples=not empty)
    retired = f", {len(made.retired)} of them in retired/" if made.retired else ""
    lines = [f"Workspace ready in {Path(folder).absolute()}: added {counted(len(made.added), 'example')}{retired}."]
    if made.kept:
        lines.append(f"Already there, and left alone: {', '.join(made.kept)}")
    lines += ["Next:", *([f"  cd {shlex.quote(folder)}"] if Path(folder).resolve() != Path.cwd() else [])]
    if empty:
        lines.append("  scar new NAME          # write a case")
    else:
        lines.append("  scar run -m reference  # run each case's own solution in the sandbox")
    lines.append("  scar run -m MODEL      # with EVAL_BASE_URL and EVAL_API_KEY set, or MODEL named in scar.toml")
    click.echo(printable("\n".join(lines)))
