import pytest

from runner import limits
from runner.check import Level, check_case
from runner.check.static import static_findings
from tests.support.workspace import FIX, WRONG, returning

STALE = FIX.replace("return 41", "return 40")
NEW_TEST = "--- /dev/null\n+++ b/test_app.py\n@@ -0,0 +1 @@\n+assert True\n"
LONG_FIX = "sum(range(4, 11)) - 7"

FAULTS = [
    ("verifier-syntax", Level.UNSOUND, "check.py:1", {"check.py": "def (\n"}),
    ("verifier-syntax", Level.UNSOUND, "verify.sh", {"check.py": None, "verify.sh": "if true; then\n"}),
    ("verifier-syntax", Level.WARNING, "check.py:1", {"check.py": "def (\n", "case.toml": 'image = "newer"'}),
    ("prompt-too-large", Level.UNSOUND, "big.txt", {"starter/big.txt": "x" * (limits.PROMPT_BYTES + 1)}),
    ("patch-does-not-apply", Level.UNSOUND, "solution.patch", {"solution.patch": STALE}),
    ("patch-does-not-apply", Level.UNSOUND, "solution.patch", {"solution.patch": ""}),
    ("patch-does-not-apply", Level.UNSOUND, "known-good/old.patch", {"known-good/old.patch": STALE}),
    ("patch-does-not-apply", Level.UNSOUND, "known-bad/old.patch", {"known-bad/old.patch": STALE}),
    ("patch-does-not-apply", Level.UNSOUND, "strict", {"solution.patch": f"```\n{FIX}```", "case.toml": "strict=true"}),
    ("patch-has-no-effect", Level.UNSOUND, "app.py", {"case.toml": 'protect = ["app.py"]'}),
    ("patch-has-no-effect", Level.UNSOUND, "app.py", {"hidden/app.py": "x = 1\n"}),
    ("both-good-and-bad", Level.UNSOUND, "known-bad/same.patch", {"known-bad/same.patch": FIX}),
    (
        "patch-partly-dropped",
        Level.WARNING,
        "test_app.py",
        {"solution.patch": FIX + NEW_TEST, "starter/test_old.py": "", "case.toml": 'protect = ["test_*"]'},
    ),
    ("no-solution", Level.WARNING, "can be passed", {"solution.patch": None}),
    ("no-solution", Level.WARNING, "mutants", {"solution.patch": None, "known-good/one.patch": FIX}),
    ("unbuffered-output", Level.WARNING, "flushes", {"solution.patch": returning("print(flush=True) or 42")}),
    ("unused-verifier", Level.WARNING, "check.py", {"verify.sh": "python3 app.py\n"}),
    ("misnamed", Level.WARNING, '"known-bad"', {"known_bad/one.patch": WRONG}),
    ("misnamed", Level.WARNING, '"hidden"', {"hiden/test_app.py": ""}),
    ("misnamed", Level.WARNING, '"case.toml"', {"cases.toml": ""}),
    ("misnamed", Level.WARNING, "known-bad/one.txt", {"known-bad/one.txt": WRONG}),
    ("idle-setting", Level.WARNING, "expect_log", {"case.toml": 'expect_log = "ok|"'}),
    ("idle-setting", Level.WARNING, '"starter/gone.txt" in `protect`', {"case.toml": 'protect = ["starter/gone.txt"]'}),
    ("patch-partly-dropped", Level.WARNING, "fixed/new.py", {"solution.patch": FIX + "Only in fixed: new.py\n"}),
    (
        "patch-partly-dropped",
        Level.WARNING,
        "hidden/test_app.py",
        {"solution.patch": FIX.replace("/app", "/starter/app") + NEW_TEST.replace("b/", "b/hidden/")},
    ),
    ("solution-out-of-sight", Level.WARNING, "app.py", {"starter/b.py": "", "case.toml": 'show = ["b.py"]'}),
    (
        "prompt-gives-the-fix",
        Level.WARNING,
        LONG_FIX,
        {"solution.patch": returning(LONG_FIX), "prompt.md": f"Write `return  {LONG_FIX}`."},
    ),
]


def findings(space, files, **where):
    space.case(files=files, **where)
    return check_case(space.load(), None).findings


@pytest.mark.parametrize(("rule", "level", "named", "files"), FAULTS, ids=[f"{row[0]} {row[2]}" for row in FAULTS])
def test_a_fault_is_found_once_and_named(space, rule, level, named, files):
    (finding,) = findings(space, files)
    assert (finding.rule, finding.level) == (rule, level)
    assert named in finding.message


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"known-bad/wrong.patch": WRONG, "known-bad/README.md": "Why these are wrong."},
        {"verify.sh": "cd .. && python3 check.py\n"},
        {"cases.json": "[]", "README.md": "", "solution.py": "", "original.txt": "", "helpers/a.py": ""},
        {"solution.patch": f"From: a commit\n\nIts message.\n---\n{FIX}"},
        {"solution.patch": FIX + NEW_TEST, "hidden/test_app.py": "assert True\n"},
        {"solution.patch": "s/41/42/\n", "case.toml": 'apply = "verbatim"'},
    ],
)
def test_nothing_is_found_in_a_case_that_is_in_order(space, files):
    assert findings(space, files) == ()


def test_show_that_matches_nothing_is_found(space):
    assert "idle-setting" in [finding.rule for finding in findings(space, {"case.toml": 'show = ["*.js"]'})]


@pytest.mark.parametrize(
    ("files", "rules"),
    [({}, ["no-provenance"]), ({"origin.md": "It broke."}, []), ({"case.toml": 'source = "OPS-1"'}, [])],
)
def test_a_scar_must_say_where_it_comes_from(space, files, rules):
    assert [finding.rule for finding in findings(space, files, folder="scars")] == rules


def test_a_verifier_that_lets_output_be_buffered_is_not_reminded(space):
    files = {"solution.patch": returning("print(flush=True) or 42"), "check.py": None}
    space.case(files={**files, "verify.sh": "env -u PYTHONUNBUFFERED python3 app.py\n"})
    assert "unbuffered-output" not in [finding.rule for finding in static_findings(space.load())]
