"""The manual says what the product does."""

import re
import runpy
from pathlib import Path

import click
import pytest

import runner
from runner.commands import cli as scar
from runner.failures import Reason
from scripts import row_schema

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
TOP = click.Context(scar)
COMMANDS = {name: scar.get_command(TOP, name) for name in scar.list_commands(TOP)}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def test_the_command_reference_is_up_to_date():
    reference = runpy.run_path(str(ROOT / "scripts/command_reference.py"))["reference"]()
    assert (ROOT / "docs/reference/commands.md").read_text() == reference, "run: make docs"


def test_every_command_is_listed_and_its_help_has_an_example():
    modules = {path.stem for path in (ROOT / "runner/commands").glob("[!_]*.py")}
    assert set(COMMANDS) == modules
    for name, command in COMMANDS.items():
        assert re.search(rf"(?s)Examples?:.*scar {name}\b", command.help), name


@every_page
def test_the_commands_that_a_page_shows_have_those_flags(page):
    for name, rest in re.findall(r"(?m)(?:^|`|\$ )scar ([a-z]+)\b([^`#|\n]*)", page.read_text()):
        if name in COMMANDS:
            known = {flag for each in COMMANDS[name].params for flag in (*each.opts, *each.secondary_opts)}
            used = re.findall(r"(?<= )--?[a-z][a-z-]*", re.sub(r"""'[^']*'|"[^"]*\"""", "", rest))
            assert set(used) <= {*known, "--help"}, f"scar {name}{rest}"


@every_page
def test_its_links_lead_somewhere(page):
    text = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.parent / path for path in re.findall(r"\]\(([\w/-]+\.md)", index.read_text())}
    assert listed == set(PAGES[2:]) - {index}


def test_every_reason_is_explained():
    assert [reason for reason in Reason if f"`{reason}`" not in (ROOT / "docs/reference/verdicts.md").read_text()] == []


def test_version_names_the_release(space):
    assert space.scar("--version").stdout == f"scar, version {runner.__version__}\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("scar res", ["rescore", "restore"]), ("scar run an", ["answer"]), ("scar run -m lo", ["local"])],
)
def test_tab_completes_commands_cases_and_models(space, typed, offered):
    space.case()
    space.write("scar.toml", "[models.local]\n")
    env = {"_SCAR_COMPLETE": "bash_complete", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert space.scar(env=env).stdout.split() == [f"plain,{word}" for word in offered]


def test_the_schema_of_a_row_is_that_of_the_code():
    assert row_schema.FILE.read_text(encoding="utf-8") == row_schema.schema(), "run: make docs"
