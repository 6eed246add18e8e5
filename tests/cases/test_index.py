import gc
import os
import pickle
import shutil
import time
import tracemalloc
from dataclasses import replace

import pytest

from runner.cases import index
from runner.cases.coding import load_coding_case
from runner.cases.find import find_cases
from runner.errors import CaseFault, InputError
from runner.verify.job import spec_of

BIG = {
    "starter/lib/big.txt": "x" * 200_000,
    "hidden/test_it.py": "assert 1\n",
    "case.toml": "show = ['./app.py', 'gone']\ndate = 2026-01-02\nslice = 'frozen'",
    "Dockerfile": "FROM scar-default\nCOPY starter /x\n",
}


@pytest.fixture
def reads(monkeypatch):
    """The cases that are read from their files. No time has to pass for a file to count as settled."""
    read = []
    monkeypatch.setattr(index, "_SETTLED_NS", 0)
    monkeypatch.setattr(index, "load_coding_case", lambda path, home: read.append(path) or load_coding_case(path, home))
    return read


def test_an_unchanged_case_is_not_read_until_its_files_are_used_and_is_the_same_case(space, reads):
    whole = load_coding_case(space.case(files=BIG), space.workspace)
    space.load()
    index._threads.case = None
    case = space.load()
    assert spec_of(case) == spec_of(whole) and len(reads) == 1
    assert case == whole and index.with_files(case) == whole and len(reads) == 2
    assert pickle.loads(pickle.dumps(case.build_context)) == whole.build_context


@pytest.mark.parametrize("settings", ["", "timeout = 7", "timeout = 7.0", "timeout = 0.5\nmemory = '1g'"])
def test_the_index_gives_back_each_setting_as_it_was_written(space, reads, settings):
    """Or what was remembered under the first reading, such as the controls, would not be found under the second."""
    space.case(files={**BIG, "case.toml": settings})
    first, second = (replace(index.with_files(space.load()), build_context=None) for _ in range(2))
    assert len(reads) == 1 and repr(first) == repr(second)


def same_size_and_times(path):
    before = path.stat()
    path.write_text("y" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        lambda case: same_size_and_times(case / "starter/lib/big.txt"),
        lambda case: (case / "starter/app.py").chmod(0o755),
        lambda case: (case / "starter/lib").rename(case / "starter/src"),
        lambda case: (case / "hidden/test_it.py").unlink(),
        lambda case: (case / "starter/empty").mkdir(),
        lambda case: (case / "solution.patch").write_text(""),
        lambda case: (case.parent / "shared.md").write_text("Another origin."),
        lambda case: (case.parents[1] / "scar.toml").write_text("run.timeout = 7"),
    ],
)
def test_every_change_is_seen(space, reads, change):
    folder = space.case(files=BIG)
    space.write("tasks/shared.md", "An origin.")
    (folder / "origin.md").symlink_to("../shared.md")
    before = index.with_files(space.load())
    time.sleep(0.02)  # One tick of the file system's clock.
    change(folder)
    assert index.with_files(space.load()) == load_coding_case(folder, space.workspace) != before


def test_a_case_with_a_new_file_is_not_remembered_since_it_may_change_within_the_same_tick(space, monkeypatch):
    monkeypatch.setattr(index, "_SETTLED_NS", 3600 * 10**9)
    space.case(files=BIG)
    space.load()
    assert not (space.root / ".scar-cache").exists()


def test_a_damaged_or_deleted_index_loses_nothing(space, reads):
    space.case(files=BIG)
    first = space.load().hash
    next((space.root / ".scar-cache/cases").iterdir()).write_text("[1")
    assert space.load().hash == first
    shutil.rmtree(space.root / ".scar-cache")
    assert space.load().hash == first and len(reads) == 3


def test_an_entry_that_is_damaged_but_still_reads_is_not_trusted(space, reads):
    space.case(files=BIG)
    prompt = space.load().prompt
    (entry,) = (space.root / ".scar-cache/cases").iterdir()
    entry.write_text(entry.read_text().replace('"prompt":"', '"prompt":"x'))
    assert space.load().prompt == prompt and len(reads) == 2


def test_an_entry_that_proves_stale_is_dropped_so_that_the_next_command_names_the_cause(space, reads, tmp_path_factory):
    folder = space.case(files=BIG)
    space.write("shared/origin.md", "An origin.")
    (folder / "origin.md").symlink_to("../../shared/origin.md")
    space.load()
    index._threads.case = None
    outside = (space.root / "shared").rename(tmp_path_factory.mktemp("outside") / "shared")
    (space.root / "shared").symlink_to(outside)
    with pytest.raises(CaseFault, match="changed since this command began"):
        index.with_files(space.load())
    with pytest.raises(InputError, match="leads out of the workspace"):
        space.load()


def test_a_case_that_changes_under_a_command_is_never_judged_under_its_old_hash(space, reads):
    folder = space.case(files=BIG)
    case = space.load()
    index._threads.case = None
    (folder / "starter/app.py").write_text("changed")
    with pytest.raises(CaseFault, match="changed since this command began"):
        index.with_files(case)


def test_only_the_cases_in_hand_are_in_memory(space):
    for number in range(20):
        space.case(f"case-{number}", {"starter/big.txt": "x" * 1_000_000})
    tracemalloc.start()
    cases = find_cases(space.workspace)
    assert sum(len(case.starter["big.txt"].data) for case in cases) == 20_000_000
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 5_000_000


def test_a_solutions_size_is_remembered_until_the_solution_changes(space, reads):
    patch = "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1,{count} @@\n"
    path = space.case(files={**BIG, "solution.patch": patch.format(count=1) + "+a\n"})
    assert space.load().solution_size == 1
    index._threads.case = None
    assert space.load().solution_size == 1 and len(reads) == 1
    (path / "solution.patch").write_text(patch.format(count=2) + "+a\n+b\n")
    assert space.load().solution_size == 2
