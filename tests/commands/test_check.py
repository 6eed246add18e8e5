import json
import re
import shlex
import shutil
import signal

from tests.support.sandboxes import sleeper
from tests.support.workspace import WRONG, finish, wait_until

LOOSE = {"check.py": "import sys\nsys.path.insert(0, 'starter')\nimport app\nassert (app.answer() or 0) >= 42\n"}


def test_a_sound_case_exits_0_with_progress_on_stderr_and_writes_nothing(sandboxed):
    sandboxed.case()
    before = sorted(sandboxed.root.rglob("*"))
    done = sandboxed.scar("check", "--strict")
    assert re.search(r"answer +sound +wrong-output +1/1 +- +5/5 +never", done.stdout)
    assert done.stdout.endswith("1 case: 1 sound. Not yet held against `scar tighten`: 1 of the sound ones.\n")
    assert "[1/1] sound    answer" in done.stderr
    assert sorted(sandboxed.root.rglob("*")) == before


def test_every_case_is_looked_at_though_another_does_not_load(sandboxed):
    sandboxed.case("a-typo", {"case.toml": "timout = 3"})
    sandboxed.case("b-wrong", {"solution.patch": WRONG})
    sandboxed.case("c-sound")
    reports = json.loads(sandboxed.scar("check", "--json", "--mutants", 0, status=1).stdout)
    assert [(report["case"], report["status"], [f["rule"] for f in report["findings"]]) for report in reports] == [
        ("a-typo", "unsound", ["does-not-load"]),
        ("b-wrong", "unsound", ["solution-fails"]),
        ("c-sound", "sound", []),
    ]
    assert "not 42" in reports[1]["findings"][0]["log"]
    assert reports[2]["trials"][0].items() >= {"role": "starter", "failure_mode": "wrong-output"}.items()


def test_static_needs_no_sandbox_and_the_full_check_says_so(space, tmp_path):
    space.case(files={"solution.patch": None})
    no_engine = {"DOCKER_HOST": f"unix://{tmp_path}/none.sock", "SCAR_SANDBOX": "docker"}
    assert "No verifier was run." in space.scar("check", "--static", env=no_engine).stdout
    assert "[no-solution]" in space.scar("check", "--static", "--strict", env=no_engine, status=1).stdout
    (line,) = space.scar("check", env=no_engine, status=2).stderr.splitlines()
    assert "scar check --static" in line


def test_a_survivor_warns_fails_under_strict_and_can_be_accepted(sandboxed):
    sandboxed.case(files=LOOSE)
    shown = sandboxed.scar("check").stdout
    assert "      -    return 42\n      +    return 43\n" in shown
    sandboxed.scar("check", "--strict", status=1)

    sandboxed.scar(*shlex.split(re.search(r"scar (check .* --accept \w+)", shown)[1]), "--strict")
    (kept,) = (sandboxed.root / "tasks/answer/known-good").iterdir()
    assert "-    return 41\n+    return 43\n" in kept.read_text()


def test_an_unknown_id_is_refused_and_nothing_is_written(space):
    folder = space.case()
    assert '"abc"' in space.scar("check", "--static", "--accept", "abc", status=2).stderr
    assert not (folder / "known-good").exists()


def test_a_case_that_wants_the_network_is_not_tried_without_consent(sandboxed):
    sandboxed.case(files={"case.toml": "network = true"})
    assert "--allow-network" in sandboxed.scar("check", status=3).stdout


def test_a_log_can_do_nothing_to_the_terminal(sandboxed):
    sandboxed.case(files={"check.py": r"print('\x1b]0;title\x07\x1b[2J[red]\x08'); assert False"})
    shown = sandboxed.scar("check", status=1).stdout
    assert "| [red]\\x08" in shown
    assert "\x1b" not in shown


def test_ctrl_c_ends_the_check_and_every_verifier(space, sandbox_kind):
    job, pids = sleeper()
    space.case(files={"check.py": None, "verify.sh": shlex.join(job.command), "case.toml": "timeout = 9000"})
    process = space.start("check", "--sandbox", sandbox_kind)
    wait_until(pids)
    process.send_signal(signal.SIGINT)
    assert finish(process, 130).stdout == ""
    wait_until(lambda: not pids())


def test_changed_checks_a_sound_case_again_when_more_counts_as_a_secret(sandboxed):
    sandboxed.case(files={"starter/conf.py": "HOST = 'db.acme.internal'\n"})
    sandboxed.scar("check", "--changed", "--mutants", "0")
    sandboxed.write("scar.toml", "secrets.deny = ['db.acme.internal']")
    assert "secret-in-prompt" in sandboxed.scar("check", "--changed", "--mutants", "0", status=1).stdout


def test_changed_leaves_out_a_sound_case_until_a_patch_of_it_changes(sandboxed):
    path = sandboxed.case()
    assert "Left out" not in sandboxed.scar("check", "--changed", "--mutants", "0").stderr
    assert "Left out 1 case" in sandboxed.scar("check", "--changed", "--mutants", "0").stderr
    (path / "solution.patch").write_text(WRONG)
    for _ in range(2):
        sandboxed.scar("check", "--changed", "--mutants", "0", status=1)


def test_changed_remembers_a_sound_case_in_a_workspace_that_has_moved(sandboxed, tmp_path_factory, monkeypatch):
    sandboxed.case()
    sandboxed.scar("check", "--changed", "--mutants", "0")
    sandboxed.root = shutil.copytree(sandboxed.root, tmp_path_factory.mktemp("elsewhere") / "suite")
    monkeypatch.chdir(sandboxed.root)
    assert "Left out 1 case" in sandboxed.scar("check", "--changed", "--mutants", "0").stderr


def test_changed_is_refused_with_static_and_not_ignored(space):
    space.case()
    assert "cannot go with --static" in space.scar("check", "--static", "--changed", status=2).stderr


def test_a_secret_in_a_file_that_two_cases_share_is_found_in_both(space):
    space.write("scar.toml", "secrets.deny = ['db.acme.internal']")
    for name in "ab":
        space.case(name, {"starter/conf.py": "HOST = 'db.acme.internal'\n"})
    assert space.scar("check", "--static", status=1).stdout.count("secret-in-prompt") == 2
