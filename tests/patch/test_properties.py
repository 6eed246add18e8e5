"""Seeded properties, held against real git and GNU patch."""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from runner.patch import Patch, Rejection, diff_objects, diff_trees, protection_for, read_patch, without_each_hunk
from runner.patch.compare import changes_between
from runner.tree import File, folders_of, overlay

NAMES = [
    *("x.py", "y.txt", "a/x.py", "b/y.txt", "pkg/deep/m.py", "pkg", "with space.txt", "end ", "-dash"),
    *("menú.txt", 'quo"te', "tab\there", "new\nline", "back\\slash", "caf\udce9", "x.py.orig", "d b/x"),
]
LINES = [
    *(b"a", b"b", b"c", b"", b"", b" ", b"    x = 1", b"\ty", b"}", b"blank ", b"-- note", b"++ more", b"- item", b"-"),
    *(
        b"--",
        b"- ",
        b"+ plus words here",
        b"```",
        b"```diff",
        b"@@ -1 +1 @@",
        b"diff --git a/x b/x",
        b"...",
        b"--- a/x.py",
    ),
    *(b"</think>", b"<think>", b"</patch>", b"\\ No newline at end of file", b"caf\xe9", "é\u2028".encode(), b"\x0c"),
]
GIT_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def content(rng):
    if rng.random() < 0.08:
        return b"\0" + rng.randbytes(rng.choice([3, 900]))
    end = rng.choice([b"\n", b"\n", b"\r\n"])
    lines = [rng.choice([*LINES, *(b"line %d" % n for n in range(20))]) + end for _ in range(rng.choice([0, 1, 3, 30]))]
    data = rng.choice([b"", b"", b"", b"\xef\xbb\xbf"]) + b"".join(lines)
    return data.removesuffix(end) if rng.random() < 0.25 else data


def edited(rng, data):
    lines = data.splitlines(keepends=True)
    for _ in range(rng.randint(1, 4)):
        at = rng.randint(0, len(lines))
        added = [rng.choice(LINES) + rng.choice([b"\n", b"\n", b"\r\n", b""]) for _ in range(rng.randint(0, 3))]
        lines[at : at + rng.randint(0, 2)] = added
    return b"".join(lines)


def two_trees(rng):
    old = {}
    for name in rng.sample(NAMES, 5):
        file = File(b"nowhere", link=True) if rng.random() < 0.05 else File(content(rng), rng.random() < 0.2)
        old = overlay(old, {name: file})
    new = dict(old)
    for name in rng.sample(sorted(old), rng.randint(1, len(old))):
        file, roll = old[name], rng.random()
        if roll < 0.3:
            new.pop(name, None)
        if roll > 0.1:
            data = file.data if rng.random() < 0.2 else edited(rng, file.data)
            new = overlay(new, {rng.choice(NAMES) if roll < 0.3 else name: File(data, rng.random() < 0.2)})
    if rng.random() < 0.5:
        file = File(b"elsewhere", link=True) if rng.random() < 0.2 else File(content(rng))
        new = overlay(new, {rng.choice(NAMES): file})
    return old, new


def write(tree, root):
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir()
    for name, file in tree.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if file.link:
            path.symlink_to(os.fsdecode(file.data))
        else:
            path.write_bytes(file.data)
            path.chmod(0o755 if file.executable else 0o644)


def read(root):
    return {
        path.relative_to(root).as_posix(): File(os.fsencode(os.readlink(path)), link=True)
        if path.is_symlink()
        else File(path.read_bytes(), bool(path.stat().st_mode & 0o100))
        for path in root.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def run(command, folder, text=""):
    env = {**GIT_ENV, "GIT_CEILING_DIRECTORIES": str(folder.parent)}
    done = subprocess.run(command, cwd=folder, env=env, input=os.fsencode(text), capture_output=True)
    assert done.returncode == 0, (done.stdout, done.stderr, text)
    return os.fsdecode(done.stdout)


class Git:
    def __init__(self, root: Path):
        self.work = root / "work"
        self.git = ["git", f"--git-dir={root / 'repo'}", "--work-tree=."]
        run(["git", "init", "-q", "--bare", "repo"], root)

    def store(self, tree):
        write(tree, self.work)
        for command in (["read-tree", "--empty"], ["add", "-A"]):
            run([*self.git, *command], self.work)
        return run([*self.git, "write-tree"], self.work).strip()

    def diff(self, old, new, *flags):
        return run([*self.git, "diff", "--binary", *flags, self.store(old), self.store(new)], self.work)


def scrambled(rng, diff):
    def header(match):
        old, new = rng.randint(1, 12), rng.randint(1, 12)
        return f"@@ -{match[1]},{0 if match[2] == ',0' else old} +{match[3]},{new} @@"

    return re.sub(r"(?m)^@@ -(\d+)(,\d+)? \+(\d+)(,\d+)? @@", header, diff)


def outcome(reply, starter):
    result = read_patch(reply, starter)
    return result.tree if isinstance(result, Patch) else result


SEEDS = range(int(os.environ.get("SCAR_TEST_SEEDS", "40")))


@pytest.mark.parametrize("seed", SEEDS)
def test_gits_diff_gives_the_second_tree_however_it_is_dressed(seed, tmp_path):
    rng = random.Random(seed)
    old, new = two_trees(rng)
    new["always"] = File(b"new\n")
    diff = Git(tmp_path).diff(old, new, *rng.choice([(), ("-U1",), ("--no-renames",), ("-C", "-C")]))

    patch = read_patch(diff, old)
    assert patch == Patch(new, diff_trees(old, new), getattr(patch, "size", None))
    for body in (diff, scrambled(rng, diff)):
        assert outcome(body, old) == new
        assert outcome(f"Here is the fix.\n\n```diff\n{body}```\n\n- one thing\n- another thing\n", old) == new
        assert outcome(f"<think>\nHm.\n</think>\nThe fix:\n{body}\nThat should do it.", old) == new


@pytest.mark.parametrize("seed", SEEDS)
def test_git_and_patch_turn_the_normalised_diff_into_the_tree(seed, tmp_path):
    old, new = two_trees(random.Random(seed))
    new["always"] = File(b"new\n")
    diff = diff_trees(old, new)

    patch = read_patch(diff, old)
    assert (patch.tree, patch.diff, patch.repairs) == (new, diff, ())
    objects = diff_objects(diff)
    assert objects.added + objects.removed == patch.size
    commands = [["git", "apply"], ["patch", "-p1", "--batch"]]
    # GNU patch puts off deletions to the end, so no diff makes it swap a file for a folder of the same name.
    swaps = any(
        folder in other for one, other in ((old, new), (new, old)) for path in one for folder in folders_of(path)
    )
    for command in commands[: 1 if swaps else 2]:
        write(old, tmp_path / "work")
        run(command, tmp_path / "work", diff)
        assert read(tmp_path / "work") == new, command


@pytest.mark.parametrize("seed", range(10))
def test_no_mangled_reply_raises_or_leaves_the_starter(seed):
    rng = random.Random(seed)
    pieces = [
        "../",
        "/",
        ".git/",
        "\0",
        "\ud800",
        "\r",
        "\n",
        '"',
        "\\",
        "@@",
        "```",
        "/dev/null",
        "9" * 5000,
        " ",
        "-",
    ]
    pieces += ["\nrename to ../x\n", "\nnew mode 120000\n", "\nGIT binary patch\ndelta 3\nAx\n", "\n*** Move to: x\n"]
    for _ in range(100):
        old, new = two_trees(rng)
        reply = diff_trees(old, new)
        for _ in range(rng.randint(1, 5)):
            at, other = rng.randint(0, len(reply)), rng.randint(0, len(reply))
            put = rng.choice([rng.choice(pieces), reply[other : other + 200], ""])
            reply = reply[:at] + put + reply[at + rng.choice([0, 0, 1, 30]) :]
        result = read_patch(reply, old, protection=protection_for(old, None, None), cut_off=rng.random() < 0.1)
        if isinstance(result, Rejection):
            assert result.detail.encode() and "\n" not in result.detail
            continue
        for path in result.tree:
            assert not {"", ".", "..", ".git"} & set(path.split("/")) and "\0" not in path
            assert not any(folder in result.tree for folder in folders_of(path))
        assert not result.diff or outcome(result.diff, old) == result.tree


def test_changes_are_as_few_as_can_be():
    rng = random.Random(0)
    for _ in range(300):
        old, new = (rng.choices("abc", k=rng.randint(0, 14)) for _ in range(2))
        row = [0] * (len(new) + 1)
        for line in old:
            above = row[:]
            for at, other in enumerate(new):
                row[at + 1] = above[at] + 1 if line == other else max(above[at + 1], row[at])
        changes, rebuilt = changes_between(old, new), old[:]
        for start, end, new_start, new_end in reversed(changes):
            rebuilt[start:end] = new[new_start:new_end]
        assert rebuilt == new
        assert sum(change.size for change in changes) == len(old) + len(new) - 2 * row[-1]


def test_leaving_a_hunk_out_always_gives_another_sound_tree():
    for seed in range(100):
        old, new = two_trees(random.Random(seed))
        trees = [tree for _, tree in without_each_hunk(old, new)]
        assert bool(trees) == (old != new)
        for tree in trees:
            assert tree != new
            assert not any(folder in tree for path in tree for folder in folders_of(path))
