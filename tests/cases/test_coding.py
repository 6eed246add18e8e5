import datetime
import json
import os

import pytest

from runner import limits
from runner.cases.case import Apply, Slice, Verifier
from runner.cases.parts import applies_patch_itself
from runner.errors import InputError
from runner.models.model import Request
from runner.models.stored import Replay
from tests.support.workspace import FIX, USUAL_CASE


def test_each_file_goes_where_it_belongs(space):
    notes = {"origin.md": "why\n", "known-good/a.patch": FIX, "known-bad/b.patch": FIX, "Dockerfile": "FROM x\n"}
    space.case(files={**notes, "verify.sh": "true\n", "hidden/t.py": "", "data/want.txt": "42", "case.toml": ""})
    case = space.load()
    assert case.verifier == Verifier("verify.sh", "true\n")
    assert (set(case.starter), set(case.hidden)) == ({"app.py"}, {"t.py"})
    assert set(case.helpers) == {"check.py", "data/want.txt"}
    assert (case.origin, case.solution) == ("why", FIX)
    assert (case.known_good, case.known_bad) == ({"known-good/a.patch": FIX}, {"known-bad/b.patch": FIX})


def test_a_build_context_holds_nothing_that_gives_the_answer_away(space):
    private = {"origin.md": "x", "known-good/a.patch": FIX, "hidden/t.py": ""}
    space.case(files={**private, "Dockerfile": "FROM x\nCOPY . /c\n", "requirements.txt": "six\n"})
    assert set(space.load().build_context) == {"Dockerfile", "requirements.txt", "starter/app.py"}


@pytest.mark.parametrize(
    ("mount", "reads"),
    [
        ("type=bind,source=requirements.txt,target=/r", True),
        ("target=/context", True),
        ("target=/cache,type=cache", False),
        ("target=/cache,\\\ntype=cache", False),
        ("target=/cache,type=cache \\\n  # or --mount=type=bind\n", False),
        ("target=/cache,type=cache \\\n  # the pins\n  --mount=target=/context", True),
        ("type=bind,from=other,target=/a", False),
    ],
)
def test_a_dockerfile_that_mounts_the_cases_files_is_given_them(space, mount, reads):
    space.case(files={"Dockerfile": f"FROM x\nRUN --mount={mount} true\n", "requirements.txt": "six\n"})
    assert ("requirements.txt" in space.load().build_context) == reads


def test_settings_are_read(space):
    toml = 'timeout = 2.5\nmemory = "1.5GB"\nfamily = "time"\nsource = 812\nslice = "frozen"\nprotect = []\n'
    space.case("2026-04_drift", {"case.toml": toml + 'verdict = "exit"\napply = "verbatim"\n'}, folder="scars")
    case = space.load("2026-04_drift")
    assert (case.timeout, case.memory, case.family, case.source) == (2.5, 1536 * limits.MIB, "time", "812")
    assert (case.slice, case.protect, case.reads_json, case.apply) == (Slice.FROZEN, (), False, Apply.VERBATIM)
    assert (case.date, case.scar, case.retired) == (datetime.date(2026, 4, 1), True, False)


def test_the_workspaces_timeout_yields_to_a_cases_own(space):
    space.write("scar.toml", "[run]\ntimeout = 5\n")
    space.case("plain")
    space.case("own", {"case.toml": "timeout = 9"})
    assert (space.load("plain").timeout, space.load("own").timeout) == (5, 9)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"case.toml": "timout = 5"}, r'tasks/answer/case.toml: unknown key "timout" \(did you mean "timeout"\?\)'),
        ({"case.toml": "timeout = '5'"}, '"timeout" must be a number'),
        ({"case.toml": "timeout = true"}, '"timeout" must be a number'),
        ({"case.toml": "timeout = nan"}, '"timeout" must be a number'),
        ({"case.toml": "timeout = 0"}, '"timeout" must be a number'),
        ({"case.toml": "memory = 256"}, '"memory" must be a size such as "256m"'),
        ({"case.toml": "slice = 'cold'"}, '"frozen" or "rotating"'),
        ({"case.toml": "date = '04/05/2026'"}, "a date such as"),
        ({"case.toml": "expect_log = '('"}, "not a regex"),
        ({"case.toml": "family = time"}, "not valid TOML.*line 1"),
        ({"case.toml": "timeout =\xa05"}, "retype the no-break space"),
        ({"case.toml": "timeout = 5\nfamily = \u201ctime\u201d"}, "retype the left double quotation mark"),
        ({"case.toml": "```toml\ntimeout = 5\n```"}, "remove the Markdown fence"),
        ({"case.toml": "image = 'x'", "Dockerfile": "FROM y"}, "keep one"),
        ({"check.py": None}, "no verifier; add verify.sh or check.py"),
        ({"check.py": None, "verify.sh.txt": "true"}, r"is verify.sh.txt misnamed"),
        ({"prompt.md": None, "PROMPT.md": "x"}, r"no prompt.md \(is PROMPT.md misnamed"),
        ({"prompt.md": " \n"}, "it is empty"),
        ({"prompt.md": b"ok\ncaf\xe9"}, "prompt.md:2: this is not UTF-8"),
        ({"starter/app.py": None}, "no starter/ folder"),
    ],
)
def test_a_bad_case_is_refused_with_the_cause(space, files, message):
    space.case(files=files)
    with pytest.raises(InputError, match=message):
        space.load()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_files_saved_on_windows_read_the_same(space, encoding):
    files = {"prompt.md": "Naïve fix.\nPlease.\n", "case.toml": "timeout = 5\n", "check.py": USUAL_CASE["check.py"]}
    space.case("clean", files)
    space.case("saved", {name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()})
    clean, saved = space.load("clean"), space.load("saved")
    assert (saved.prompt, saved.timeout, saved.hash) == (clean.prompt, 5, clean.hash)


def test_helper_scripts_lose_their_crlf_and_data_keeps_it(space):
    space.case(files={"lib.sh": "\ufeffx=1\r\n", "hidden/run": "#!/bin/sh\r\n", "want.csv": "a\r\n"})
    case = space.load()
    assert (case.helpers["lib.sh"].data, case.hidden["run"].data) == (b"x=1\n", b"#!/bin/sh\n")
    assert case.helpers["want.csv"].data == b"a\r\n"


@pytest.mark.parametrize(
    ("files", "verdict", "asked"),
    [
        ({"origin.md": "x", "solution.patch": None, "known-bad/a.patch": FIX, "retired.toml": ""}, False, False),
        ({"case.toml": "family = 'a'\nsource = 'b'\ndate = 2026-01-01\nslice = 'frozen'"}, False, False),
        ({"starter/.DS_Store": "x", "starter/__pycache__/a.pyc": "x", "starter/.git/HEAD": "x"}, False, False),
        ({"check.py": "pass"}, True, False),
        ({"hidden/t.py": ""}, True, False),
        ({"data.txt": ""}, True, False),
        ({"Dockerfile": "FROM x"}, True, False),
        ({"case.toml": "timeout = 1"}, True, False),
        ({"case.toml": "protect = []"}, True, False),
        ({"case.toml": "show = ['*.md']"}, True, True),
        ({"prompt.md": "Other."}, True, True),
        ({"starter/new.py": ""}, True, True),
    ],
)
def test_hashes_change_with_what_they_stand_for(space, files, verdict, asked):
    space.case("before", {"prompt.md": "Fix."})
    space.case("after", {"prompt.md": "Fix.", **files}, folder="scars")
    before, after = space.load("before"), space.load("after")
    assert (before.hash != after.hash, before.input_hash != after.input_hash) == (verdict, asked)


def test_hashes_stay_the_same_from_release_to_release(space):
    space.case(files={"case.toml": "timeout = 5\nexpect_log = 'ok'", "hidden/t.py": "x", "data.txt": "y"})
    assert (space.load().hash, space.load().input_hash) == ("ddddbbd398705395", "8dbfa98c4f44d379")


@pytest.mark.parametrize(
    ("name", "text", "applies"),
    [
        ("verify.sh", "git apply candidate.patch", True),
        ("verify.sh", 'echo "#1 $#"; patch -p1 <"candidate.patch"', True),
        ("verify.sh", "# the runner applied candidate.patch\npytest", False),
        ("verify.sh", "pytest  # it's not candidate.patch", False),
        ("check.py", 'run(["git", "apply", "candidate.patch"])', True),
        ("check.py", '"""Unlike others,\nignores candidate.patch."""\nx = "#"  # candidate.patch', False),
    ],
)
def test_only_code_that_names_candidate_patch_applies_it(name, text, applies):
    assert applies_patch_itself(Verifier(name, text)) is applies


def test_links_stay_links_and_empty_folders_stay(space):
    folder = space.case()
    (folder / "starter/alias.py").symlink_to("app.py")
    (folder / "starter/out").mkdir()
    case = space.load()
    assert (case.starter["alias.py"].link, case.starter["alias.py"].data) == (True, b"app.py")
    assert case.empty_folders == ("starter/out",)


@pytest.mark.parametrize("link", ["starter/leak", "hidden/leak", "leak"])
def test_a_link_cannot_bring_in_a_file_of_the_host(space, tmp_path, link):
    (tmp_path / "private").write_text("private")
    (space.case(files={"hidden/t.py": ""}) / link).symlink_to(tmp_path / "private")
    with pytest.raises(InputError, match="this link leads"):
        space.load()


def test_a_pipe_is_refused_rather_than_waited_on(space):
    os.mkfifo(space.case() / "starter/pipe")
    with pytest.raises(InputError, match="not a plain file"):
        space.load()


def test_a_huge_case_is_refused_before_it_is_read(space):
    with open(space.case() / "starter/dump.sql", "wb") as file:
        file.truncate(100 * limits.CASE_BYTES)
    with pytest.raises(InputError, match=r"dump.sql: .* over the limit of 64 MiB"):
        space.load()


def test_a_case_whose_lines_end_in_cr_reads_as_one_with_lf(space):
    script = "#!/bin/sh\n# a comment\npatch -p1 < candidate.patch\n"
    files = {"verify.sh": script, "setup.sh": script, "hidden/run": script, "origin.md": "One.\nTwo.\n"}
    space.case("lf", files)
    space.case("cr", {path: text.replace("\n", "\r") for path, text in files.items()} | {"data.csv": "a\rb\r"})
    lf, cr = space.load("lf"), space.load("cr")
    assert (cr.verifier, cr.hidden, cr.origin, cr.apply) == (lf.verifier, lf.hidden, lf.origin, Apply.VERIFIER)
    assert cr.helpers["setup.sh"] == lf.helpers["setup.sh"]
    assert cr.helpers["data.csv"].data == b"a\rb\r"


def test_replies_whose_lines_end_in_cr_are_replayed(space):
    space.case()
    space.write("replies/answer.patch", FIX.replace("\n", "\r"))
    lines = space.write("replies.jsonl", "".join(json.dumps({"case": c, "reply": FIX}) + "\r" for c in ("a", "answer")))
    for source in (space.root / "replies", lines):
        assert Replay.open(f"replay:{source}", [space.load()]).ask(Request("answer", ())).text == FIX
