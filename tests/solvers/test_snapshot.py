import pytest

from runner.patch import diff_trees, read_patch
from runner.sandbox.sandbox import Job
from runner.sandbox.session import open_session
from runner.solvers.snapshot import as_diff, snapshot_of
from runner.tree import File

STARTER = {
    ".gitignore": File(b"*.log\n/out/\n"),
    "sub/.gitignore": File(b"local.txt\n"),
    "kept.log": File(b"old\n"),
    "gone.txt": File(b"going\n"),
    "run.sh": File(b"true\r\n"),
    "link": File(b"run.sh", link=True),
}
WORK = r"""
git init -q . 2>/dev/null; mkdir -p out sub/out __pycache__ target/debug env node_modules/a
touch out/a new.log sub/local.txt __pycache__/a.pyc target/CACHEDIR.TAG target/debug/a env/pyvenv.cfg node_modules/a/b
ln -s /usr/bin/python3 env/python; printf 'a\0b' >out/data; cp /bin/true built; mkfifo pipe
echo new >>kept.log; rm gone.txt; chmod +x run.sh; echo mine.py >>.gitignore
echo code >mine.py; ln mine.py twin.py; printf 'a\0b' >sub/out/data; echo x >local.txt; printf '<think>' >'é
 name'
"""


def test_litter_is_left_out_and_the_rest_survives_the_way_through_a_diff(sandbox):
    with open_session(sandbox, Job((), starter=STARTER, timeout=600)) as session:
        assert session.run(WORK, 60).output == ""
        snapshot = snapshot_of(session, STARTER, 10**8)
    tree = snapshot.tree
    assert snapshot.dropped == {"out/data"}
    assert tree == {
        ".gitignore": File(b"*.log\n/out/\nmine.py\n"),
        "sub/.gitignore": STARTER["sub/.gitignore"],
        "kept.log": File(b"old\nnew\n"),
        "run.sh": File(b"true\r\n", executable=True),
        "link": STARTER["link"],
        "mine.py": File(b"code\n"),
        "twin.py": File(b"code\n"),
        "sub/out/data": File(b"a\0b"),
        **dict.fromkeys(("out/a", "new.log", "sub/local.txt"), File(b"")),
        "local.txt": File(b"x\n"),
        "é\n name": File(b"<think>"),
    }
    patch = read_patch(diff_trees(STARTER, tree), STARTER)
    assert (patch.tree, patch.repairs) == (tree, ())


LONG = "/".join(["n" * 250] * 5)
LEFTOVERS = {
    "a large log": ("seq 900000 >trial.log", ["trial.log"]),
    "a log that is large only as a diff": ("yes | head -c 3000000 >trial.log", ["trial.log"]),
    "a large database": ("head -c 5000000 /dev/urandom >app.db", ["app.db"]),
    "a sparse database": ("truncate -s 20G app.db", ["app.db"]),
    "a log of the starter's": ("seq 900000 >>kept.log", ["kept.log"]),
    "a link that leads out": ("ln -s /tmp scratch; ln -s ../.. up; ln -s loop loop", ["loop", "scratch", "up"]),
    "a file that became such a link": ("ln -sf /etc/passwd gone.txt", ["gone.txt"]),
    "names that cannot be kept": (
        f"mkdir -p '\\x' .GIT starter {LONG}; touch '\\x/a' .GIT/a starter/run.sh {LONG}/a",
        [".GIT/a", "\\x/a", f"{LONG}/a", "starter/run.sh"],
    ),
    "a virtual environment among the code": ("python3 -m venv --without-pip . sub", []),
}


def patch_after(sandbox, command):
    with open_session(sandbox, Job((), starter=STARTER, timeout=600)) as session:
        assert session.run(f"mkdir lib; echo fix >lib/fix.py; {command}", 120).exit_code == 0
        diff, dropped = as_diff(snapshot_of(session, STARTER, 10**9), STARTER)
    return read_patch(diff, STARTER), list(dropped)


@pytest.mark.parametrize("name", LEFTOVERS)
def test_a_leftover_is_dropped_and_named_and_the_fix_stays(any_sandbox, name):
    command, names = LEFTOVERS[name]
    patch, dropped = patch_after(any_sandbox, command)
    assert (patch.tree, dropped) == ({**STARTER, "lib/fix.py": File(b"fix\n")}, names)


def test_the_fix_outlasts_a_folder_of_very_many_files(any_sandbox):
    patch, dropped = patch_after(any_sandbox, "mkdir cache; cd cache; seq 25000 | xargs touch")
    assert (patch.tree["lib/fix.py"], dropped) == (File(b"fix\n"), ["cache/"])


def test_a_link_into_the_tree_is_kept_though_it_is_absolute(any_sandbox):
    patch, dropped = patch_after(any_sandbox, 'ln -s "$PWD/run.sh" lib/run')
    assert (patch.tree["lib/run"], dropped) == (File(b"../run.sh", link=True), [])
