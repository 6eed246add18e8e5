"""Every format, with hostile text in every field that a row or a label has."""

import csv
import io
import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import click
import pytest
from markdown_it import MarkdownIt

from runner.decide.views.document import DecisionDocument
from runner.display.document import Items, Paragraph, Table, Verbatim, for_markdown, for_terminal
from runner.reports.views import formats
from runner.reports.views.report import ReportDocument
from runner.show import view as show
from tests.support.hostile import CONTEXT, DECISION, HOSTILE, REPORT

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e\ud800-\udfff\uffff]")
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture(params=["report", "compare"])
def written(request):
    document = ReportDocument(REPORT) if request.param == "report" else DecisionDocument(DECISION, diffs=True)
    return lambda format: formats.written(document, format)


@pytest.mark.parametrize("format", ["table", "json", "markdown", "csv", "junit", "html"])
def test_no_control_character_gets_through(written, format, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert "@octocat" in written(format) and not CONTROLS.search(written(format))


def test_show_lets_no_control_character_through(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    rows = [row for run in CONTEXT.history for row in run.rows]
    blocks = [block for row in rows for block in show.attempt_blocks(row, None, CONTEXT)]
    text = for_terminal([*blocks, *show.case_blocks(rows[0].case, None, None, CONTEXT)])
    assert "@octocat" in text and not CONTROLS.search(text)


def test_json_keeps_the_text_as_it_was(written):
    assert json.dumps(HOSTILE)[1:-1] in json.dumps(json.loads(written("json")))


def test_html_gains_no_tag_attribute_or_address(written):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(written("html"))
    assert not {tag for tag, _ in tags} & {"script", "img", "iframe"}
    assert not [name for _, attributes in tags for name in attributes if name.startswith("on") or name == "src"]
    assert all(attributes["href"].startswith(("#", "data:,")) for _, attributes in tags if "href" in attributes)


def test_markdown_gains_no_markup_link_or_mention(written):
    tokens = MARKDOWN.parse(written("markdown"))
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.type for token in inline} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert "html_block" not in {token.type for token in tokens}
    prose = " ".join(token.content for token in inline if token.type == "text")
    assert not re.search(r"@|#\d|://|www\.|GH-\d|:\w+:|\$", prose)


@pytest.mark.parametrize(
    "text",
    ["a|b", "a\\|b", "`", "``a` b", "# x", "- x", "1. x", "---", "*a* _b_ ~~c~~", "&amp;", "a\\", "[a]: b", "> q", "-"],
)
def test_markdown_renders_as_the_text_that_it_was_given(text):
    def read(block):
        tokens = MARKDOWN.parse(for_markdown([block]))
        return ["".join(child.content for child in token.children) for token in tokens if token.type == "inline"]

    assert read(Table(["h", "i"], [[text, "next"]])) == ["h", "i", text, "next"]
    assert read(Items([Paragraph(f"{text} end")])) == [f"{text} end"]


def test_a_log_cannot_close_its_fence():
    (token,) = MARKDOWN.parse(for_markdown([Verbatim("```\n@octocat\n`````\n# x")]))
    assert token.content == "```\n@octocat\n`````\n# x\n"


def test_xml_parses_and_its_counts_are_true(written):
    root = ElementTree.fromstring(written("junit").encode())
    assert {element.tag for element in root.iter()} <= {
        "testsuites",
        "testsuite",
        "testcase",
        "failure",
        "error",
        "skipped",
        "system-out",
    }
    assert int(root.get("failures")) == len(root.findall(".//failure")) > 0


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_spreadsheet_cell_starts_a_formula(written, delimiter):
    cells = [cell for line in csv.reader(io.StringIO(written("csv")), delimiter=delimiter) for cell in line]
    assert cells and not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]


def test_csv_lines_all_have_the_same_fields(written):
    assert len({len(line) for line in csv.reader(io.StringIO(written("csv")))}) == 1


def test_models_that_do_not_fit_a_terminal_go_on_below(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    wide = Table(["case", *(letter * 12 for letter in "abc")], [["first", 1, 2, 3]], folds=True)
    lines = click.unstyle(for_terminal([wide])).splitlines()
    assert max(map(len, lines)) <= 40
    assert [line.split() for line in lines if line.startswith("first")] == [["first", "1", "2"], ["first", "3"]]
    assert len(for_terminal([replace(wide, folds=False)]).splitlines()) == 3
