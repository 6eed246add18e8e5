"""A real git repository to build a history in, and keys that look real but are made up as the tests run."""

import hashlib
import os
import random
import string
import subprocess
from dataclasses import dataclass

BUGGY = "def pages(items, size):\n    return items // size\n"
FIXED = "def pages(items, size):\n    return (items + size - 1) // size\n"
OLD_TEST = "from shop.pager import pages\n\n\ndef test_full_pages():\n    assert pages(10, 5) == 2\n"
NEW_TEST = OLD_TEST + "\n\ndef test_a_last_short_page_counts():\n    assert pages(11, 5) == 3\n"
PROJECT = {
    "src/shop/__init__.py": "",
    "src/shop/pager.py": BUGGY,
    "src/shop/unrelated.py": "VALUE = 1\n",
    "tests/test_pager.py": OLD_TEST,
    "tests/test_unrelated.py": "def test_nothing():\n    pass\n",
    "CHANGES.md": "# Changes\n",
}
THE_FIX = {"src/shop/pager.py": FIXED, "tests/test_pager.py": NEW_TEST, "CHANGES.md": "# Changes\n- Round up\n"}


@dataclass(frozen=True)
class Link:
    target: str


class Repo:
    def __init__(self, root, *options):
        self.root = root
        root.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main", *options)

    def git(self, *args, date="2026-03-04", input=None):
        who = {"NAME": "Author", "EMAIL": "author@example.com", "DATE": f"{date}T12:00:00+00:00"}
        variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        variables |= {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in who.items()}
        variables |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(["git", *args], cwd=self.root, env=variables, input=input, text=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, message, files=(), **options):
        """None deletes a file. Gives the commit's id."""
        for name, content in dict(files).items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if isinstance(content, Link):
                path.symlink_to(content.target)
            elif content is not None:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all", "--force")
        self.git("commit", "--quiet", "--allow-empty", "--message", message, **options)
        return self.git("rev-parse", "HEAD")

    def fixed(self, before=(), after=(), message="Fix the page count by rounding up"):
        """The usual project and its fix, each with more files laid over it."""
        self.commit("Start", {**PROJECT, **dict(before)})
        return self.commit(message, {**THE_FIX, **dict(after)})

    def state(self):
        paths = sorted(self.root.rglob("*"))
        return [
            (path, path.lstat().st_mtime_ns, path.is_file() and hashlib.sha256(path.read_bytes()).digest())
            for path in paths
        ]


def noise(length, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(f"{length}/{seed}").choices(alphabet, k=length))


def github_token(seed=0):
    return "gh" + "p_" + noise(36, seed=seed)


def private_key(kind="RSA "):
    body = "\n".join(noise(64, seed=line) for line in range(6))
    return f"-----BEGIN {kind}PRIVATE " + f"KEY-----\n{body}\n-----END {kind}PRIVATE " + "KEY-----\n"
