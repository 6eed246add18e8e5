import shlex
from pathlib import Path

import click

from runner.errors import InputError
from runner.setup.ci_recipe import write_ci_recipe
from runner.setup.remove_examples import remove_examples
from runner.setup.scaffold import make_workspace
from runner.text import counted, printable
from runner.workspace import Workspace, is_workspace


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False))
@click.option("--empty", is_flag=True, help="Leave out the example cases.")
@click.option("--remove-examples", is_flag=True, help="Remove the example cases, but none that you have changed.")
@click.option("--ci", type=click.Choice(["github", "gitlab"]), help="Write the CI jobs that gate and watch a model.")
def command(folder: str, empty: bool, remove_examples: bool, ci: str | None) -> None:
    """Make a workspace in DIR, with the example cases and a scar.toml to fill in. Nothing is overwritten.

    In a workspace that is already there, --ci adds the recipe and nothing else.

    \b
    Examples:
      scar init my-suite
      scar init --remove-examples
      scar init --ci github
    """
    # A folder that is named is meant. With none, the command may have been typed anywhere inside the workspace.
    root = Workspace.root_of(Path.cwd()) if folder == "." else Path(folder)
    exists = is_workspace(root)
    if remove_examples and not exists:
        raise InputError(f"{root.absolute()}: this is no workspace; `scar init --empty` makes one with no examples")

    lines = []
    if remove_examples:
        lines += _remove_examples(root)
    elif not (ci and exists):
        lines += _make_workspace(folder, empty)
    if ci:
        lines += _write_ci_recipe(root, ci)
    click.echo(printable("\n".join(lines)))


def _make_workspace(folder: str, empty: bool) -> list[str]:
    made = make_workspace(Path(folder), examples=not empty)
    retired = f", {len(made.retired)} of them in retired/" if made.retired else ""
    lines = [f"Workspace ready in {Path(folder).absolute()}: added {counted(len(made.added), 'example')}{retired}."]
    if made.kept:
        lines.append(f"Already there, and left alone: {', '.join(made.kept)}")
    lines.append("Next:")
    if Path(folder).resolve() != Path.cwd():
        lines.append(f"  cd {shlex.quote(folder)}")
    if empty:
        lines.append("  scar new NAME          # write a case")
    else:
        lines.append("  scar run -m reference  # run each case's own solution in the sandbox")
    lines.append("  scar run -m MODEL      # with EVAL_BASE_URL and EVAL_API_KEY set, or MODEL named in scar.toml")
    return lines


def _remove_examples(root: Path) -> list[str]:
    removal = remove_examples(Workspace.at(root))
    lines = [f"Removed {counted(len(removal.removed), 'example')} from {root.absolute()}."]
    lines += [f"Kept {name}: {why}." for name, why in removal.kept.items()]
    if removal.removed:
        lines.append("Results and labels are as they were. `scar init DIR` makes a workspace that has the examples.")
    return lines


def _write_ci_recipe(root: Path, system: str) -> list[str]:
    recipe = write_ci_recipe(root, system)
    lines = []
    if recipe.written:
        lines.append(f"Wrote, in {root.absolute()}: {', '.join(recipe.written)}")
    if recipe.kept:
        lines.append(f"Already there, and left alone: {', '.join(recipe.kept)}")
    return [*lines, "To turn the gate on:", *(f"  - {step}" for step in recipe.to_do)]
