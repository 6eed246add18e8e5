import pytest

from runner.authoring.draft import Draft
from runner.authoring.logs import TestResults as Results
from runner.authoring.prompt import prompt_for
from runner.authoring.rehearsal import Rehearsal
from runner.sandbox.sandbox import Outcome
from runner.tree import File

JS = """it('last page', () => {
  const items = 11; // Rounding up is the fix.
  expect(pages(10))
    .toBe(2);
  expect(pages(items))
    .toBe(3);
  expect(pages(16)).toBe(4);
});
"""
JAVA = """class PagesTest {
  @Test
  public void last_page() {
    int items = 11;
    assertEquals(3, Pages.of(items));
  }
}
"""
IN_JS = "const items = 11;\nexpect(pages(items))\n  .toBe(3);"
IN_JAVA = "int items = 11;\nassertEquals(3, Pages.of(items));"
JAVA_STACK = "2 is not 3\n\tat org.junit.Assert.fail(Assert.java:89)\n\tat PagesTest.last_page(PagesTest.java:5)\n"
LOGS = {
    "mocha": "  1) pages\n       of items\n         last page:\n\n      2 is not 3\n      at pages (lib/a.js:1:4)\n"
    "      at Context.<anonymous> (test/a.js:5:7)\n      at callFn (/usr/mocha/runnable.js:366:21)\n",
    "jest": "    ✓ throws an error (1 ms)\n\n  ● pages \u203a last page\n\n    2 is not 3\n\n    > 6 |     .toBe(3);\n"
    "        |      ^\n\n      at Object.<anonymous> (test/a.js:6:6)\n\nTest Suites: 1 failed\n",
    "node": "not ok 1 - last page\n  ---\n  duration_ms: 3.1\n  location: '/case/starter/test/a.js:1:1'\n  error: |-\n"
    "    2 is not 3\n  stack: |-\n    TestContext.<anonymous> (file:///case/starter/test/a.js:5:10)\n  ...\n1..1\n",
    "surefire": "[ERROR] Tests run: 1, Failures: 1, Time elapsed: 0.3 s <<< FAILURE! - in PagesTest\n"
    f"[ERROR] last_page(PagesTest)  Time elapsed: 0.02 s  <<< FAILURE!\n{JAVA_STACK}\n[ERROR] -> [Help 1]\n",
    "junit": f"There was 1 failure:\n1) last_page(PagesTest)\n{JAVA_STACK}",
}


def drafted(log, with_the_fix="", starter=None):
    hidden = {"test/a.js": File(JS.encode()), "src/PagesTest.java": File(JAVA.encode())}
    draft = Draft(starter=starter or {}, solved={}, hidden=hidden, command="")
    return prompt_for(draft, Rehearsal(Results(Outcome(1, log), log), Results(Outcome(0, ""), with_the_fix)))


@pytest.mark.parametrize("runner", LOGS)
def test_a_trace_gives_the_set_up_and_the_check_that_fails_but_no_other_check_or_comment(runner):
    prompt, is_loose = drafted(LOGS[runner])
    code = IN_JAVA if runner in ("surefire", "junit") else IN_JS
    assert f"## Last page\n\n```text\n{code}\n```\n\nThis fails now with:\n\n```text\n2 is not 3\n```\n\nFix" in prompt
    assert is_loose == (code == IN_JAVA)


def test_a_stack_that_is_cut_off_leads_to_the_first_new_check_of_that_test():
    log = "  ● last page\n\n    RangeError: too deep\n      at pages (lib/a.js:1:4)\n"
    before = JS.replace("  expect(pages(items))\n    .toBe(3);\n", "")
    assert IN_JS in drafted(log, starter={"test/a.js": File(before.encode())})[0]


def test_a_test_that_the_fix_fails_too_is_not_told_of_and_others_are_kept_back():
    another, broken = (LOGS["jest"].replace("last page", title) for title in ("one item", "no network"))
    prompt, _ = drafted(broken + LOGS["jest"] + another, with_the_fix=broken)
    assert "## Also wrong\n\n- One item" in prompt and "network" not in prompt and prompt.count("fails now") == 1
