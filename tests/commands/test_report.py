import csv
import io
import json
import os
from xml.etree import ElementTree

import pytest

from tests.support.rows import run_of, save
from tests.support.workspace import FIX, WRONG

FORMATS = ("table", "json", "markdown", "csv", "junit", "html")
FIXED_FIELDS = {
    "v": 1,
    "run": "r",
    "attempt": "x1",
    "time": "2026-01-01T00:00:00Z",
    "model": "m",
    "case": "a",
    "repeat": 1,
    "kind": "coding",
    "family": None,
    "slice": None,
    "case_hash": "h",
    "passed": False,
    "failure_mode": "crash",
    "reason": None,
    "error": None,
    "diff_size": None,
    "repairs": [],
    "dropped": [],
    "log_tail": "",
    "model_ms": None,
    "verify_ms": None,
}
ODD_FILES = {
    "errors only": [FIXED_FIELDS | {"passed": None, "failure_mode": None, "error": "down"}],
    "fixed fields only": [FIXED_FIELDS, FIXED_FIELDS | {"repeat": 2, "passed": True, "model_ms": 0}],
    "the least": [{"run": "", "model": "", "case": "", "passed": True}],
    "an older script's": [{"model": "m", "case": "a", "ok": ok, "sec": 2, "log": "x"} for ok in (True, False)],
}


def test_a_real_run_is_reported_with_its_origin_and_reference(sandboxed):
    sandboxed.case("good")
    sandboxed.case("bad", {"origin.md": "It broke."}, folder="scars")
    sandboxed.write("replies/good.patch", f"```diff\n{FIX}```\n")
    sandboxed.write("replies/bad.patch", WRONG)
    sandboxed.scar("run", "-m", "replay:replies")
    report = json.loads(sandboxed.scar("report", "--json").stdout)
    (model,) = report["models"]
    assert (model["rate"], model["diff_to_reference"], model["clean_diffs"]["rate"]) == (0.5, 1, 0.5)
    assert (model["modes"]["wrong-output"], report["complete"], report["notices"]) == (1, True, [])
    signal = report["signals"][0]
    assert signal["rule"] == "lone-failure" and "scars/bad/origin.md" in signal["move"]
    assert "not 42" in sandboxed.scar(*signal["command"].split()[1:]).stdout


def test_it_says_which_runs_it_took_and_first_of_all_what_is_left_out(space):
    save(space, run_of({"a": "PE"}, "r1"))
    save(space, run_of({"a": "w"}, "r2", planned=2))
    first, second, rest = space.scar("report").stdout.split("\n\n", 2)
    assert first.startswith("Incomplete: m in run r1: 1 attempt ended in an error")
    assert "newer run, r2, which is unfinished" in second
    assert "m: run r1, 2026-01-01 00:00 UTC" in rest and "the endpoint is down" in rest


@pytest.mark.parametrize("kind", ODD_FILES)
def test_odd_rows_are_reported_and_compared_in_every_format_with_no_workspace(tmp_path, monkeypatch, kind):
    from click.testing import CliRunner

    from runner.commands import cli, compare, report

    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.jsonl").write_text("\n".join(map(json.dumps, ODD_FILES[kind])))
    for format in FORMATS:
        for command, names, status in ((report, ["f.jsonl"], 0), (compare, ["f.jsonl", "f.jsonl", "--diff"], 3)):
            result = CliRunner().invoke(
                command.command, [*names, "-f", format], catch_exceptions=False, **cli.context_settings
            )
            assert (result.exit_code, "None" in result.stdout) == (status, False), (format, result.stdout)


def test_csv_has_a_line_an_attempt_and_junit_a_test(space):
    save(space, run_of({"a": "Pw", "b": "E"}, planned=4, cost=0.5))
    done = space.scar("report", "--format", "csv")
    lines = [(line["case"], line["passed"], line["cost"]) for line in csv.DictReader(io.StringIO(done.stdout))]
    assert lines == [("a", "true", "0.5"), ("a", "false", "0.5"), ("b", "", "0.5")] and "Incomplete" in done.stderr
    root = ElementTree.fromstring(space.scar("report", "--format", "junit").stdout.encode())
    assert [test.get("name") for test in root.iter("testcase")] == ["the run is complete", "a [1]", "a [2]", "b"]
    assert (root.get("failures"), root.get("errors")) == ("1", "2")
    assert all(each.text.startswith(each.get("message")) for each in (*root.iter("failure"), *root.iter("error")))


def test_damaged_lines_are_named_once_and_the_rest_is_read(space):
    path = save(space, run_of({"a": "P"}))
    path.write_bytes(b'{"torn\n' * 60 + path.read_bytes())
    done = space.scar("report", "r1", "m")
    assert done.stderr.count("results/r1.jsonl:1: ") == 1 and "and 10 more damaged lines" in done.stderr
    assert done.stdout.startswith("Skipped 60 damaged lines of r1.jsonl") and "100%" in done.stdout


def test_prices_come_from_the_settings_file(space):
    space.write("scar.toml", "[models.m]\nprices = { input = 2, output = 10 }\n")
    save(space, run_of({"a": "P"}, tokens_in=1000, tokens_out=100))
    assert json.loads(space.scar("report", "--json").stdout)["models"][0]["cost"] == 0.003


def test_a_model_in_an_agent_has_its_prices_too(space):
    space.write("scar.toml", "[models.m]\nprices = { input = 2, output = 10 }\n")
    save(space, run_of({"a": "P"}, model="m+shell", agent="shell", tokens_in=1000, tokens_out=100))
    assert json.loads(space.scar("report", "--json").stdout)["models"][0]["cost"] == 0.003


def test_suggested_commands_find_a_file_outside_results(space):
    save(space, run_of({"a": "w"}), path="ci.jsonl")
    command = json.loads(space.scar("report", "ci.jsonl", "--json").stdout)["signals"][0]["command"]
    assert "log of w" in space.scar(*command.split()[1:]).stdout


def test_the_suffix_of_out_chooses_the_format_whatever_the_locale(space):
    save(space, run_of({"é": "P"}))
    ascii_only = {"LC_ALL": "C", "PYTHONIOENCODING": "ascii", "PYTHONUTF8": "0"}
    assert space.scar("report", "--out", "out/r.html", env=ascii_only).stdout == ""
    page = (space.root / "out/r.html").read_text(encoding="utf-8")
    assert "é" in page and page == space.scar("report", "-f", "html", env=ascii_only, encoding="utf-8").stdout


@pytest.mark.parametrize("out", ["results/r1.jsonl", "link.html", "rows.txt", "new.jsonl", "results/r1.journal"])
def test_out_never_writes_over_results(space, out):
    files = [save(space, run_of({"a": "P"})), save(space, run_of({"a": "P"}), path="rows.txt")]
    os.link(files[0], space.root / "link.html")
    before = [file.read_bytes() for file in files]
    assert "where results belong" in space.scar("report", "--out", out, status=2).stderr
    assert [file.read_bytes() for file in files] == before


def test_with_no_runs_it_says_how_to_make_one(space):
    assert "no runs yet; make one with `scar run" in space.scar("report", status=2).stderr


def test_a_long_table_keeps_to_the_failures_and_counts_the_rest(space):
    save(space, run_of({f"case-{number:03}": "c" if number % 2 else "P" for number in range(130)}))
    out = space.scar("report").stdout
    assert "case-001" in out and "case-002" not in out
    assert "And 5 more cases with a failure" in out and "Not listed: 65 cases" in out
