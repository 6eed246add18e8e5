"""What a job finds in its sandbox, and what it does not. Every test runs against both back ends."""

import socket
import threading

import pytest

from runner.errors import SandboxFault
from runner.sandbox.sandbox import Job, Spec
from runner.tree import File
from tests.support.sandboxes import opened, python, shell


def passes(sandbox, job):
    outcome = sandbox.run(job)
    assert outcome.exit_code == 0, outcome.log
    return outcome.log


def test_the_outcome_has_the_exit_code_and_both_streams_in_order(sandbox):
    outcome = sandbox.run(shell("echo a; echo b >&2; echo c >/dev/stderr; echo d >/dev/stdout; printf e; exit 3"))
    assert (outcome.exit_code, outcome.log, outcome.out_of_memory) == (3, "a\nb\nc\nd\ne", False)
    assert outcome.sandbox in (sandbox.name, "podman")
    assert (outcome.image is None) == (sandbox.name == "bwrap")


@pytest.mark.parametrize(
    ("script", "code"),
    [("kill -SEGV $$", 139), ("kill -INT $$", 130), ("kill -KILL $$", 137), ("kill 0", 143), ("exit 127", 127)],
)
def test_a_command_that_dies_gives_the_code_a_shell_would_and_no_words_of_ours(sandbox, script, code):
    outcome = sandbox.run(shell(script))
    assert (outcome.exit_code, outcome.log, outcome.out_of_memory) == (code, "", False)


def test_a_job_that_kills_all_it_can_still_has_an_outcome(sandbox):
    outcome = sandbox.run(shell("sleep 60 & { kill -9 -1; kill -9 1; wait; } 2>/dev/null; sleep 0.5; echo on; exit 4"))
    assert (outcome.exit_code, outcome.log) == (4, "on\n")


def test_output_that_looks_like_a_report_is_only_output(sandbox):
    outcome = sandbox.run(shell("echo scar exit 0 0 >&2; echo scar fault x >&2; exit 5"))
    assert (outcome.exit_code, outcome.log) == (5, "scar exit 0 0\nscar fault x\n")


def test_arguments_arrive_as_they_are(sandbox):
    arguments = ("", "two\nlines\n", 'it\'s "$HOME" `x` \\n \\', " naïve ✓ ", "-n", "x" * 20_000)
    assert passes(sandbox, Job(("printf", "[%s]", *arguments))) == "".join(f"[{each}]" for each in arguments)


@pytest.mark.parametrize("extra", [0, 2000], ids=["few-files", "many-files"])
def test_files_keep_their_names_bytes_links_and_modes(sandbox, extra):
    long = "/".join(["d" * 200] * 3) + "/naïve ✓.txt"
    tree = {
        long: File(bytes(range(256))),
        "-rf\n'x'": File(b""),
        "tool": File(b"#!/bin/sh\necho ran\n", executable=True),
        "link": File(long.encode(), link=True),
        "dangling": File(b"/no/such/file", link=True),
        **{f"data/{number}": File(b"%d" % number) for number in range(extra)},
    }
    code = f"""
        import os, subprocess, time
        assert os.getcwd() == "/case/starter"
        for top in ("/case", "/case/starter"):
            os.chdir(top)
            assert open("link", "rb").read() == bytes(range(256)) and os.readlink("link") == {long!r}
            assert os.readlink("dangling") == "/no/such/file"
            assert os.stat("-rf\\n'x'").st_mode & 0o777 == 0o644
            assert subprocess.check_output("./tool") == b"ran\\n"
            assert 0 <= time.time() - os.stat("tool").st_mtime < 3600
            assert os.listdir("empty/too") == []
            assert all(open(f"data/{{n}}").read() == str(n) for n in range({extra}))
            print(os.access("tool", os.W_OK), os.access("empty", os.W_OK))
    """
    folders = ("empty/too", "starter/empty/too")
    job = python(code, fixed=tree, starter=tree, empty_folders=folders, folder="/case/starter")
    assert passes(sandbox, job) == "False False\nTrue True\n"


@pytest.mark.parametrize("extra", [0, 100], ids=["few-files", "many-files"])
def test_nothing_but_the_starter_and_scratch_folders_can_be_changed(sandbox, extra):
    code = """
        import os
        def refused(action, *arguments):
            try:
                action(*arguments)
            except OSError:
                return True
        for path in ("check.py", "data/expected"):
            assert refused(os.chmod, path, 0o666) and refused(open, path, "a") and refused(os.remove, path), path
        for folder in ("/case", "/case/data", "/", "/usr", "/usr/bin", "/etc", "/dev", "/home"):
            assert refused(os.chmod, folder, 0o777) and refused(open, folder + "/new", "w"), folder
        assert refused(os.rename, "starter", "other") and refused(open, "starter/out", "w")
        open("starter/app.py", "a").close(), os.remove("starter/app.py")
    """
    fixed = {name: File(b"42") for name in ("check.py", "data/expected", *map(str, range(extra)))}
    passes(sandbox, python(code, fixed=fixed, starter={"app.py": File(b""), "out": File(b"../check.py", link=True)}))


def test_the_job_has_no_privileges_and_cannot_gain_any(sandbox):
    log = passes(sandbox, shell("id -u; id -un; grep -E '^(Cap|NoNewPrivs|SigIgn)' /proc/$$/status; ulimit -c"))
    uid, name, *status, core = log.splitlines()
    assert (uid, name, core) == ("65534", "nobody", "0")
    flags = {key: int(value, 16) for key, value in map(str.split, status)}
    flags["SigIgn:"] &= ~(0b11 << 31)  # Signals 32 and 33 are glibc's own, and its posix_spawn leaves them ignored.
    assert {key: value for key, value in flags.items() if value} == {"NoNewPrivs:": 1}
    assert len(status) >= 6


def test_the_job_cannot_make_a_user_namespace(sandbox):
    assert passes(sandbox, python("import ctypes; print(ctypes.CDLL(None).unshare(0x10000000))")) == "-1\n"


def test_none_of_the_hosts_environment_or_files_is_there(sandbox_kind, monkeypatch, tmp_path):
    monkeypatch.setenv("EVAL_API_KEY", "not-for-the-job")
    (tmp_path / "private").touch()
    with opened(sandbox_kind) as sandbox:
        log = passes(sandbox, shell(f"! ls {tmp_path} {__file__} && cat /proc/*/environ /proc/*/cmdline; env"))
        names = {line.partition("=")[0] for line in passes(sandbox, Job(("env",))).splitlines()}
    assert log.count("No such file") >= 2
    assert "not-for-the-job" not in log
    assert names - {"HOSTNAME", "PWD", "SHLVL", "_", "container"} == {
        *("HOME", "USER", "LOGNAME", "LANG", "PATH", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")
    }


def test_the_job_holds_only_an_empty_stdin_and_its_output(sandbox):
    assert passes(sandbox, shell("cat; readlink /proc/$$/fd/0; ls /proc/$$/fd")).split() == ["/dev/null", "0", "1", "2"]


def test_a_listener_on_the_host_cannot_be_reached(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        outcome = sandbox.run(python(f"import socket; socket.create_connection({listener.getsockname()}, 5)"))
        assert "ConnectionRefusedError" in outcome.log
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert passes(sandbox, shell("tail -n +2 /proc/net/route")) == ""


def test_what_ordinary_programs_need_is_there(sandbox):
    code = """
        import getpass, multiprocessing, os, pathlib, pty, pwd, socket, subprocess, tempfile, time, zoneinfo
        for host in ("localhost", socket.gethostname()):
            server = socket.create_server((host, 0))
            socket.create_connection((host, server.getsockname()[1]))
        for folder in (pathlib.Path.home(), tempfile.mkdtemp(), "/case/starter"):
            tool = pathlib.Path(folder, "tool")
            tool.write_text("#!/bin/sh\\n"), tool.chmod(0o755), subprocess.check_call(tool)
        assert pwd.getpwuid(os.getuid()).pw_dir == os.environ["HOME"]
        multiprocessing.Lock(), pty.openpty(), zoneinfo.ZoneInfo("America/New_York")
        subprocess.check_call("python -c pass && git init -q . && git status -s >/dev/null", shell=True, cwd="starter")
        print(getpass.getuser(), time.timezone, "naïve ✓")
    """
    assert passes(sandbox, python(code)) == "nobody 0 naïve ✓\n"


@pytest.mark.parametrize("collect", [(), ("/tmp/report",)], ids=["plain", "collecting"])
def test_a_verifier_that_looks_for_a_leaked_process_finds_only_that(sandbox, collect):
    script = b"""
        look() { pgrep -a "$1"; pgrep -af "$1"; }
        for word in sleep python worker job listen parent 3600; do look $word; done
        sleep 77 & until pgrep -xf 'sleep 77' >/dev/null; do :; done
        look sleep | cut -d' ' -f2-
    """
    job = Job(("bash", "/case/verify.sh"), fixed={"verify.sh": File(script), "worker.py": File(b"")}, collect=collect)
    assert passes(sandbox, job) == "sleep 77\nsleep 77\n"


def test_orphans_are_reaped(sandbox):
    passes(
        sandbox, shell("pid=$(sleep 0.1 & echo $!); while kill -0 $pid 2>/dev/null; do sleep 0.05; done", timeout=20)
    )


def test_a_background_child_does_not_hold_the_job_up(sandbox):
    assert passes(sandbox, shell("sleep 300 & setsid sleep 300 & echo ok", timeout=30)) == "ok\n"


@pytest.mark.parametrize("script", ["{late} & {filtered}", "{filtered}; {late} &"])
def test_a_filter_may_finish_the_log_and_nothing_else_adds_to_it(sandbox, script):
    script = script.format(late="(sleep 600 & wait; echo late)", filtered="exec > >(sleep 0.3; cat; echo end)")
    outcome = sandbox.run(Job(("bash", "-c", f"{script}\nseq 100000; exit 3"), awaits_filters=True))
    assert outcome.exit_code == 3 and outcome.log.endswith("\n100000\nend\n")


def test_a_filter_that_never_ends_is_not_awaited_for_ever(sandbox):
    assert sandbox.run(Job(("bash", "-c", "exec > >(sleep 600); exit 3"), awaits_filters=True)).exit_code == 3


def test_no_output_is_lost_at_the_end_even_from_a_non_blocking_writer(sandbox):
    code = "import os, sys; sys.stdout.write('x' * 900_000 + 'end'); os.set_blocking(1, False); os._exit(0)"
    assert passes(sandbox, python(code)) == "x" * 900_000 + "end"


def test_jobs_see_nothing_of_each_other(sandbox):
    job = shell('find /tmp /dev/shm "$HOME" starter -mindepth 1; touch /tmp/x /dev/shm/x "$HOME/x" starter/x')
    sandbox.expect(job.spec)
    assert [passes(sandbox, job) for _ in range(2)] == ["", ""]


def test_each_of_many_callers_gets_its_own_outcome(sandbox):
    outcomes = {}

    def call(number):
        outcomes[number] = sandbox.run(shell(f"cat starter/n; exit {number}", starter={"n": File(b"%d" % number)}))

    threads = [threading.Thread(target=call, args=[number]) for number in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert {n: (each.exit_code, each.log) for n, each in outcomes.items()} == {n: (n, str(n)) for n in range(8)}


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (Job(("no-such-program",)), "no-such-program is not installed"),
        (Job(("true",), folder="/case/nowhere"), "no folder /case/nowhere"),
        (Job(("true",), starter={"../../x": File(b"")}), "not a plain relative path"),
        (Job(("true",), starter={"x" * 256: File(b"")}), "255 bytes"),
        (Job(("true",), fixed={"starter": File(b"/tmp", link=True)}), "both a file and a folder"),
        (Job(("true",), starter={"link": File(b"x" * 5000, link=True)}), "could not be unpacked"),
        (Job(("true",), Spec(memory=16 << 20), starter={"big": File(bytes(9 << 20))}), "raise `memory`"),
    ],
)
def test_a_job_that_cannot_start_is_a_fault_and_never_an_exit_code(sandbox, job, words):
    with pytest.raises(SandboxFault, match=words) as raised:
        sandbox.run(job)
    assert not raised.value.fatal


@pytest.mark.parametrize("more", [0, 100], ids=["few", "many"])
def test_a_job_that_may_add_files_beside_the_fixed_ones_still_cannot_touch_those(sandbox, more):
    fixed = {"check.py": File(b"1"), "data/deep/want": File(b"2"), **{f"data/{n}": File(b"") for n in range(more)}}
    code = """
        import os
        os.mkdir("out")
        os.close(os.open("out/made", os.O_CREAT))
        os.close(os.open("starter/made", os.O_CREAT))
        for path in ("check.py", "data", "data/deep", "data/deep/want"):
            moves = (os.chmod, path, 0o777), (os.rename, path, "gone"), (os.remove, path), (os.rename, "out/made", path)
            for action, *arguments in (*moves, (open, path, "a"), (open, path + "/new", "w")):
                try:
                    action(*arguments)
                    print("could", action.__name__, arguments)
                except OSError:
                    pass
        print(open("check.py").read() + open("data/deep/want").read(), sorted(os.listdir()))
    """
    outcome = sandbox.run(python(code, fixed=fixed, adds_files=True))
    assert outcome.log == "12 ['check.py', 'data', 'out', 'starter']\n"
