"""What only the bubblewrap back end has to see to: it shows the machine's own /usr, and has no engine to trust."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from runner.errors import SandboxFault
from runner.sandbox.choose import open_sandbox
from runner.sandbox.sandbox import Build, Job, Spec
from runner.tree import File
from tests.support.sandboxes import eventually, opened, python, shell, sleeper

pytestmark = pytest.mark.bwrap


@pytest.mark.parametrize("image", ["node:20", Build.of({"Dockerfile": File(b"FROM x")})], ids=["named", "built"])
def test_a_case_with_its_own_image_is_never_run_without_it(bwrap_sandbox, image):
    for call, argument in ((bwrap_sandbox.prepare, Spec(image)), (bwrap_sandbox.run, Job(("true",), Spec(image)))):
        with pytest.raises(SandboxFault, match="needs a Docker engine") as raised:
            call(argument)
        assert not raised.value.fatal


@pytest.mark.parametrize("setpriv", [None, "/bin/false"], ids=["as found", "with a setpriv that does not work"])
def test_the_job_is_not_root_on_the_host_and_shares_no_namespace(monkeypatch, setpriv):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **more: (name == "setpriv" and setpriv) or which(name, **more))
    job, pids = sleeper()
    with ThreadPoolExecutor() as threads, opened("bwrap") as sandbox:
        threads.submit(sandbox.run, job)
        process = Path(f"/proc/{eventually(pids)[0]}")
        status = (process / "status").read_text().splitlines()
        ids = [line for line in status if line.startswith(("Uid", "Gid", "Groups"))]
        assert "0" not in " ".join(ids).split()
        for kind in ("user", "mnt", "net", "pid", "ipc", "uts"):
            assert os.readlink(process / "ns" / kind) != os.readlink(f"/proc/self/ns/{kind}")


def test_only_system_folders_are_shown(bwrap_sandbox):
    top, settings = bwrap_sandbox.run(shell("echo /* /home/* /opt/*; echo /etc/*")).log.splitlines()
    assert {name for name in top.split() if not name.startswith("/lib")} == {
        *(
            "/bin",
            "/sbin",
            "/usr",
            "/etc",
            "/dev",
            "/proc",
            "/tmp",
            "/case",
            "/home",
            "/home/scar",
            "/opt",
            "/opt/scar",
        ),
        *("/run", "/var"),
    }
    assert bwrap_sandbox.run(shell("find /run /var | sort")).log.split() == [
        "/run",
        "/run/lock",
        "/var",
        "/var/lock",
        "/var/tmp",
    ]
    assert not {"/etc/shadow", "/etc/hostname", "/etc/resolv.conf", "/etc/ssh"} & set(settings.split())


def test_a_workspace_under_usr_is_hidden(bwrap_sandbox, monkeypatch):
    job = shell("find /usr/share/zoneinfo/Europe /usr/share/zoneinfo/Asia -mindepth 1 | grep -c .")
    assert int(bwrap_sandbox.run(job).log) > 0
    monkeypatch.chdir("/usr/share/zoneinfo/Europe")
    with closing(open_sandbox("bwrap", run="x", say=print, private=[Path("/usr/share/zoneinfo/Asia")])) as sandbox:
        assert sandbox.run(job).log == "0\n"


def test_a_workspace_that_cannot_be_hidden_gets_a_warning(monkeypatch):
    monkeypatch.chdir("/usr/bin")
    said = []
    with opened("bwrap", say=said.append):
        assert any("jobs can read /usr/bin" in line for line in said)


def test_the_keyring_and_unusual_kinds_of_socket_are_refused(bwrap_sandbox):
    code = """
        import ctypes, errno, platform, socket
        libc = ctypes.CDLL(None, use_errno=True)
        libc.syscall({"x86_64": 250, "aarch64": 219}[platform.machine()], 0, -1, 1)
        print(errno.errorcode[ctypes.get_errno()])
        libc.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        print(errno.errorcode[ctypes.get_errno()])
    """
    assert bwrap_sandbox.run(python(code)).log.split() == ["EPERM", "EAFNOSUPPORT"]


def test_a_case_that_may_use_the_network_reaches_it_with_a_warning():
    said = []
    with socket.create_server(("127.0.0.1", 0)) as listener, opened("bwrap", say=said.append) as sandbox:
        job = python(f"import socket; socket.create_connection({listener.getsockname()})", spec=Spec(network=True))
        assert [sandbox.run(job).exit_code for _ in range(2)] == [0, 0]
    assert len([line for line in said if "shares this machine's" in line]) == 1


@pytest.mark.parametrize(
    ("tool", "file", "code", "command"),
    [
        ("node", "a.js", "setTimeout(() => console.log(42), 100)", "node a.js"),
        (
            "javac",
            "A.java",
            "class A { public static void main(String[] a) { System.out.println(42); } }",
            "java A.java",
        ),
        ("go", "a.go", "package main\nfunc main() { println(42) }", "go run a.go"),
        ("cc", "a.c", '#include <stdio.h>\nint main() { puts("42"); }', "cc a.c && ./a.out"),
    ],
    ids=["node", "java", "go", "c"],
)
def test_the_limits_leave_other_languages_working(bwrap_sandbox, tool, file, code, command):
    if not Path("/usr/bin", tool).exists() or not Path("/usr/bin", tool).resolve().is_relative_to("/usr"):
        pytest.skip(f"needs {tool} in /usr")
    job = shell(command, starter={file: File(code.encode())}, folder="/case/starter", spec=Spec(memory=512 << 20))
    outcome = bwrap_sandbox.run(job)
    assert (outcome.log, outcome.exit_code, outcome.out_of_memory) == ("42\n", 0, False)


def test_it_works_for_an_ordinary_user_who_cannot_reach_home(tmp_path):
    (tmp_path / "locked").mkdir(mode=0)  # As after a `su` that keeps the environment.
    code = """if True:
        import os
        from runner.sandbox.bwrap.sandbox import BwrapSandbox
        from runner.sandbox.sandbox import Job, Spec
        from runner.tree import File
        BwrapSandbox(slots=1, say=len).close()  # Loads all that it needs while that can still be read.
        if os.geteuid() == 0:
            import ctypes
            os.setgroups([]), os.setgid(12345), os.setuid(12345), os.chdir("/")
            ctypes.CDLL(None).prctl(4, 1)  # PR_SET_DUMPABLE, as after a login.
        sandbox = BwrapSandbox(slots=1, say=len)
        many = {str(number): File(b"") for number in range(100)}
        hog = ("python3", "-c", "import time; kept = b'x' * 300_000_000; time.sleep(30)")
        print(sandbox.run(Job(("sh", "-c", "id -u >/dev/stderr; ! chmod 777 1 2>/dev/null"), fixed=many)).log)
        print(sandbox.run(Job(hog, Spec(memory=64 << 20))).out_of_memory)
        print(sandbox.run(Job(("sleep", "30"), timeout=0.3)).timed_out)
    """
    env = {**os.environ, "HOME": str(tmp_path / "locked/home")}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=env)
    assert done.stdout.split() == ["65534", "True", "True"], done.stderr


def test_a_bubblewrap_that_is_too_old_is_refused(monkeypatch, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho bubblewrap 0.4.1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxFault, match=r"too old.*0\.5 or later"):
        opened("bwrap")


def test_one_that_cannot_size_folders_says_so_and_the_memory_limit_bounds_them(monkeypatch):
    monkeypatch.setattr("runner.sandbox.bwrap.host._version", lambda program: (0, 6))
    said = []
    with opened("bwrap", say=said.append) as sandbox:
        assert sandbox.run(
            shell("head -c 200000000 /dev/zero >/tmp/x; sleep 30", spec=Spec(memory=64 << 20))
        ).out_of_memory
    assert any("cannot limit a folder's size" in line for line in said)


def test_where_no_namespace_can_be_made_it_refuses_with_the_mend():
    code = "from runner.sandbox.choose import open_sandbox; open_sandbox('bwrap', run='x', say=len)"
    if b"--disable-userns" not in subprocess.check_output(["bwrap", "--help"]):
        pytest.skip("needs bubblewrap 0.8")
    closed = [shutil.which("bwrap"), "--unshare-user", "--disable-userns", "--uid", "1000", "--dev-bind", "/", "/"]
    done = subprocess.run([*closed, sys.executable, "-c", code], capture_output=True, text=True)
    assert "SandboxFault" in done.stderr
    assert "user namespaces" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("setting", "value", "mend"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", "1", "AppArmor profile"),
        ("kernel/unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"),
        ("user/max_user_namespaces", "0", "max_user_namespaces=15000"),
        ("user/max_user_namespaces", "9", "seccomp=unconfined"),
    ],
)
def test_the_mend_fits_the_kernels_settings(tmp_path, setting, value, mend):
    from runner.sandbox.bwrap.host import why_it_fails

    (tmp_path / setting).parent.mkdir()
    (tmp_path / setting).write_text(f"{value}\n")
    assert mend in why_it_fails("bwrap: no", tmp_path)


def test_a_python_built_for_an_old_c_library_runs_and_limits_jobs(bwrap_sandbox, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    monkeypatch.delattr(signal, "pidfd_send_signal", raising=False)
    greedy = python("import time; kept = b'x' * 400_000_000; time.sleep(30)", spec=Spec(memory=128 << 20))
    outcome = bwrap_sandbox.run(greedy)
    assert (outcome.exit_code, outcome.out_of_memory) == (137, True)


def test_where_bwrap_cannot_run_inside_bwrap_many_files_are_still_fixed(bwrap_sandbox, monkeypatch):
    monkeypatch.setattr("runner.sandbox.bwrap.command.can_nest", lambda program: False)
    files = {f"data/{number}": File(b"x") for number in range(1490)}
    outcome = bwrap_sandbox.run(Job(("sh", "-c", "! rm data/7 2>/dev/null && cat data/* | wc -c"), fixed=files))
    assert outcome.log.strip() == "1490"
    with pytest.raises(SandboxFault, match="over 1,500 files outside starter/"):
        bwrap_sandbox.run(Job(("true",), fixed={str(number): File(b"") for number in range(1501)}))
