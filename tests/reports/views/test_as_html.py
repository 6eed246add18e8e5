"""The HTML report and comparison in a real Chromium."""

import pytest
from playwright.sync_api import expect

from runner.decide.views.document import DecisionDocument
from runner.reports.context import ReportContext
from runner.reports.report import report_of
from runner.reports.views import as_html
from runner.reports.views.formats import written
from runner.reports.views.report import ReportDocument
from tests.support import hostile
from tests.support.rows import decision_on, run_of


def page_of(report):
    return written(ReportDocument(report), "html")


FIRST = run_of({"x/a": "www", "y/b": "www", "y/c": "PPP"}, "r1", "old")
OLD = run_of({"x/a": "PPP", "y/b": "ctr", "y/c": "PPP"}, "r2", "old")
NEW = run_of({"x/a": "wwP", "y/b": "PPE", "y/c": "PPP"}, "r3", "new", model_ms=9000)
CONTEXT = ReportContext(history=[FIRST, OLD, NEW])
PAGES = {
    "report": lambda: page_of(report_of([OLD, NEW], CONTEXT)),
    "comparison": lambda: written(DecisionDocument(decision_on(OLD, NEW, CONTEXT)), "html"),
    "hostile report": lambda: page_of(hostile.REPORT),
    "hostile comparison": lambda: written(DecisionDocument(hostile.DECISION), "html"),
}
CONTRAST = """element => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    const light = colour => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(c => ((c / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const style = getComputedStyle(element);
    return light(style.backgroundColor) / light(style.color);
}"""


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page from a file, offline. A request for anything else, or a word on the console, fails the test."""
    contexts, problems = [], []

    def opened(text, width=1280, **options):
        file = tmp_path / "page.html"
        file.write_text(text, encoding="utf-8")
        contexts.append(browser.new_context(viewport={"width": width, "height": 700}, offline=True, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda line: problems.append(line.text))
        page.on("request", lambda it: it.url.startswith((file.as_uri(), "data:")) or problems.append(it.url))
        page.goto(file.as_uri(), timeout=120_000)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert problems == []


def test_a_mark_opens_its_diff_and_log_and_closing_keeps_the_place(visit):
    page = visit(PAGES["report"](), java_script_enabled=False)
    expect(page.locator(".attempt:visible")).to_have_count(0)
    mark = page.locator(".grid a.wrong-output").first
    mark.click()
    place = mark.bounding_box()
    expect(page.locator(".attempt:visible .code.added")).to_have_text("    return 119")
    expect(page.locator(".attempt:visible .code.added .k")).to_have_text("return")
    expect(page.locator(".attempt:visible .log")).to_have_text("log of w")
    page.locator(".attempt:visible").get_by_text("Next").click()
    expect(page.locator(".attempt:visible")).to_contain_text("the endpoint is down")
    page.locator(".attempt:visible").get_by_text("Close").click()
    expect(page.locator(".attempt:visible")).to_have_count(0)
    assert mark.bounding_box() == place


def test_the_report_has_its_warning_first_and_its_charts_drawn_from_the_rows(visit):
    page = visit(PAGES["report"]())
    expect(page.locator("main > :first-child")).to_contain_text("Incomplete: new")
    expect(page.locator("#modes .bar span")).to_have_count(4)
    expect(page.locator("#latency .dot.fail")).to_have_count(5)
    slow, quick = (page.locator("#latency .plot").nth(at).locator(".dot").first.bounding_box() for at in (0, 1))
    assert slow["x"] > quick["x"]
    first, second = (dot.bounding_box() for dot in page.locator("#trend .lane").last.locator(".run").all())
    assert first["x"] < second["x"] and first["y"] > second["y"]
    page.get_by_label("Hide the 1 case").check()
    expect(page.locator(".grid tbody th:visible")).to_have_text(["a", "b"])


def test_the_comparison_sets_the_two_patches_side_by_side(visit):
    page = visit(PAGES["comparison"]())
    expect(page.locator(".decision")).to_have_text("UNDECIDED")
    expect(page.locator("#regressed .code.added")).to_have_text(["    return 42", "    return 119"])
    expect(page.locator("#fixed-before-and-back")).to_contain_text("failed in run r1")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_follows_the_colour_scheme_and_reads_without_colour(visit, scheme):
    page = visit(PAGES["report"](), color_scheme=scheme)
    assert (page.locator("body").evaluate(CONTRAST) > 1) == (scheme == "light")
    contrasts = page.locator("body, .badge, .mark").evaluate_all(f"all => all.map({CONTRAST})")
    assert min(max(ratio, 1 / ratio) for ratio in contrasts) >= 4.5
    signs = page.locator(".grid .mark").evaluate_all("all => all.map(mark => [mark.className, mark.textContent])")
    assert len(dict(signs)) == len(set(dict(signs).values())) == 6


@pytest.mark.parametrize("name", PAGES)
def test_nothing_runs_and_nothing_overflows_a_phone(visit, name):
    # Without its policy, so that this tests the escaping and not the second line of defence.
    page = visit(PAGES[name](), width=360, bypass_csp=True)
    assert page.title() != "ran" and page.locator("script, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_big_run_keeps_its_failures_and_says_what_it_left_out(visit, monkeypatch):
    monkeypatch.setattr(as_html, "MOST_MARKS", 40)
    monkeypatch.setattr(as_html, "MOST_PANELS", 3)
    run = run_of({f"case-{number:02}": "P" * 19 + ("w" if number == 99 else "P") for number in range(100)})
    page = visit(page_of(report_of([run], ReportContext())))
    expect(page.locator("#cases")).to_contain_text("has 13 of the 100 cases")
    expect(page.locator("#cases")).to_contain_text("only 3 attempts")
    expect(page.locator(".grid tr").last.locator(".mark")).to_have_text(["✓19", "≠1"])
    page.locator(".grid a.wrong-output").click()
    expect(page.locator(".attempt:visible")).to_contain_text("repeat 20")
