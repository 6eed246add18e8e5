"""Reads a repository without writing to it, and without running anything that it holds or configures.

Git obeys a repository's configuration, which can name programs to run. So the repository itself is only asked where its
objects are and what a revision means. All else is read through an empty repository of ours that borrows those objects.
"""

import contextlib
import datetime
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.errors import InputError
from runner.text import lossy_text, one_line, shown

_INERT = {
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # For a git that is too old to know the line above.
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_KEPT = ("GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CEILING_DIRECTORIES")
_SETTINGS = ("GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")
"""CI services give `safe.directory` this way."""
_ASKING = ("-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
_ABSENT = "000000"
MARKER_SIZE = 31
"""Of a conflict's marks. No file is likely to hold such a line of its own."""


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    date: datetime.date
    message: str
    committed: datetime.date
    """A rebase leaves `date`, which is the author's, as it was."""
    written_at: float = 0
    """The author's time, in seconds since 1970."""

    @property
    def short(self) -> str:
        return self.id[:10]

    @property
    def subject(self) -> str:
        """For a pull request's merge, the request's title: the first line only names a branch."""
        first, *rest = [line for line in self.message.splitlines() if line.strip()] or [""]
        merged = len(self.parents) > 1 and re.match(r"Merge (pull request|branch .* into)", first)
        return (rest[0] if merged and rest and not rest[0].startswith(("#", "Conflicts")) else first).strip()

    @property
    def is_revert(self) -> bool:
        return bool(re.match(r"(?i)revert|roll ?back", self.subject) or "This reverts commit" in self.message)


@dataclass(frozen=True)
class TreeEntry:
    mode: str
    id: str


@dataclass(frozen=True)
class FileChange:
    path: str
    old: TreeEntry | None
    new: TreeEntry | None


@dataclass(frozen=True)
class Blamed:
    commit: str
    path: str
    """As that commit had it."""


class Repository:
    def __init__(self, path: Path, borrowed: Path) -> None:
        self.path = path
        found = _git(["-C", str(path), *_ASKING, "rev-parse", "--show-object-format", "--git-common-dir"])
        if found.returncode:
            raise InputError(f"{shown(path)}: git cannot read this as a repository ({_cause(found)}); name a clone")
        hashing, _, common = os.fsdecode(found.stdout).removesuffix("\n").partition("\n")
        home = (path / common).absolute()
        self._shallow = (home / "shallow").read_text().split() if (home / "shallow").is_file() else []
        _make_empty(borrowed, hashing, self._shallow)
        self._variables = {
            "GIT_DIR": str(borrowed),
            "GIT_OBJECT_DIRECTORY": str(home / "objects"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "0",
            "GIT_CONFIG_GLOBAL": os.devnull,
        }
        self._reader = subprocess.Popen(
            ["git", "cat-file", "--batch"],
            env=_environment(self._variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: Path) -> Iterator["Repository"]:
        if not path.is_dir():
            raise InputError(f"{path}: no such folder; name a git repository on this machine (clone it first)")
        with tempfile.TemporaryDirectory(prefix="scar-git-") as borrowed:
            repository = cls(path, Path(borrowed))
            with contextlib.suppress(BrokenPipeError), repository._reader:
                yield repository

    def resolve(self, revision: str) -> str | None:
        """The id of the commit that a revision names."""
        for suffix in ("", "^{commit}"):  # In two steps, since `:/TEXT` would take the suffix for more text.
            asked = ["-C", str(self.path), *_ASKING, "rev-parse", "--verify", "--quiet", revision + suffix]
            found = None if revision.startswith("-") else _git(asked)
            revision = lossy_text(found.stdout).strip() if found and not found.returncode else ""
            if not re.fullmatch("[0-9a-f]{40,64}", revision):
                return None
        return revision

    def commit(self, revision: str) -> Commit:
        found = self.resolve(revision)
        if found is None:
            raise InputError(f'{shown(self.path)}: there is no commit "{revision}"; `git log --oneline` lists them')
        return self.commits("--max-count=1", found)[0]

    def is_cut_off(self, commit: Commit) -> bool:
        """Whether a shallow clone ends here, so that the commit only seems to have no parent."""
        return commit.id in self._shallow

    def commits(self, *choice: str, paths: Sequence[str] = ()) -> list[Commit]:
        """Newest first. `choice` is arguments of `git rev-list`, in which revisions are ids."""
        output = self._read("rev-list", "--format=%x00%H%x00%P%x00%ai%x00%B%x00%ci%x00%at%x00", *choice, "--", *paths)
        texts = [lossy_text(field) for field in output.split(b"\0")]
        commits = []
        for at in range(1, len(texts) - 6, 7):
            id, parents, date, message, committed, seconds = texts[at : at + 6]
            commits.append(
                Commit(id, tuple(parents.split()), _date(date), message.strip(), _date(committed), float(seconds or 0))
            )
        return commits

    def entries(self, commit: str) -> dict[str, TreeEntry]:
        records = (record.partition(b"\t") for record in self._read("ls-tree", "-r", "-z", commit).split(b"\0")[:-1])
        return {os.fsdecode(path): TreeEntry(*about.decode().split()[::2]) for about, _, path in records}

    def changes(self, commits: Sequence[Commit]) -> dict[str, list[FileChange]]:
        """Of each commit against its first parent. Only trees are compared, so no file is read."""
        pairs = "".join(f"{commit.id} {commit.parents[0]}\n" for commit in commits if commit.parents)
        output = self._read("diff-tree", "--stdin", "-r", "-z", "--no-renames", feed=pairs.encode())
        changes: dict[str, list[FileChange]] = {}
        current: list[FileChange] = []
        fields = iter(output.split(b"\0")[:-1])
        for field in fields:
            if not field.startswith(b":"):
                current = changes.setdefault(field.decode().split()[0], [])
                continue
            old_mode, new_mode, old, new, _ = field[1:].decode().split()
            current.append(FileChange(os.fsdecode(next(fields)), _entry(old_mode, old), _entry(new_mode, new)))
        return changes

    def blame(self, commit: str, path: str, lines: Sequence[int], *flags: str) -> list[Blamed]:
        """Finds who wrote each of these lines, through changes of spacing and moves within and between files."""
        ranges = (f"-L{line},{line}" for line in lines)
        output = self._read("blame", "--line-porcelain", "-w", "-M", "-C", *flags, *ranges, commit, "--", path)
        found = re.findall(r"(?ms)^([0-9a-f]{40,64}) \d.*?^filename (.*?)$", os.fsdecode(output))
        return [Blamed(*each) for each in found]

    def path_then(self, path: str, old: str, new: str) -> str:
        """The path that a file of the new commit had at the old one. It is followed through each rename."""
        renames = ("--follow", "--diff-filter=R", "--name-status", "--format=", "-z")
        fields = self._read("log", *renames, new, f"^{old}", "--", path).split(b"\0")
        return os.fsdecode(fields[-3]) if len(fields) > 3 else path

    def is_ancestor(self, old: str, new: str) -> bool:
        return old != new and not _git(["merge-base", "--is-ancestor", old, new], self._variables).returncode

    def merged(self, ours: bytes, base: bytes, theirs: bytes, *flags: str) -> bytes:
        """Merges three versions of a text. Conflicts are marked, with the base's lines too.

        `git merge-tree` would write objects, and set the times of the user's own that it meets again.
        """
        with tempfile.TemporaryDirectory(prefix="scar-merge-") as folder:
            paths = [Path(folder, name) for name in ("ours", "base", "theirs")]
            for path, data in zip(paths, (ours, base, theirs), strict=True):
                path.write_bytes(data)
            style = ("--diff3", f"--marker-size={MARKER_SIZE}")
            done = _git(["merge-file", "--stdout", *style, *flags, *map(str, paths)], self._variables)
        if done.returncode > 127:  # Up to that, it is the number of conflicts.
            raise InputError(f"{shown(self.path)}: git cannot merge a file ({_cause(done)})")
        return done.stdout

    def blob(self, id: str) -> bytes | None:
        """None if this clone lacks it, as a partial one may."""
        assert self._reader.stdin and self._reader.stdout
        try:
            os.write(self._reader.stdin.fileno(), f"{id}\n".encode())
            header = self._reader.stdout.readline().split()
        except BrokenPipeError:
            header = []
        if not header:
            raise InputError(f"{shown(self.path)}: git cannot read the object {id}; try `git fsck` there")
        return self._reader.stdout.read(int(header[2]) + 1)[:-1] if len(header) == 3 else None

    def sizes(self, ids: Sequence[str]) -> dict[str, int]:
        """Of those that this clone has."""
        listing = self._read("cat-file", "--batch-check", feed="".join(f"{id}\n" for id in ids).encode())
        return {row[0]: int(row[2]) for row in map(str.split, listing.decode().splitlines()) if len(row) == 3}

    def _read(self, *arguments: str, feed: bytes = b"") -> bytes:
        done = _git(arguments, self._variables, feed)
        if done.returncode:
            raise InputError(f"{shown(self.path)}: git cannot read it ({_cause(done)}); use a complete clone")
        return done.stdout


def _make_empty(folder: Path, hashing: str, shallow: list[str]) -> None:
    (folder / "refs").mkdir()
    (folder / "HEAD").write_text("ref: refs/heads/none\n")
    newer = "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n" if hashing == "sha256" else ""
    (folder / "config").write_text(f"[core]\n\tbare = true\n\tquotepath = false\n{newer}")
    if shallow:
        (folder / "shallow").write_text("".join(f"{id}\n" for id in shallow))


def _environment(variables: dict[str, str]) -> dict[str, str]:
    """Inside a hook or `git rebase --exec`, GIT_DIR and its like point at some other repository."""
    inherited = {name: value for name, value in os.environ.items() if _is_kept(name)}
    return {**inherited, **_INERT, **variables}


def _is_kept(variable: str) -> bool:
    return not variable.startswith("GIT_") or variable in _KEPT or variable.startswith(_SETTINGS)


def _git(
    arguments: Sequence[str], variables: dict[str, str] | None = None, feed: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *arguments], env=_environment(variables or {}), input=feed, capture_output=True)
    except OSError as error:
        raise InputError(f"git does not start: {error.strerror}; install git") from None


def _cause(done: subprocess.CompletedProcess[bytes]) -> str:
    return one_line(lossy_text(done.stderr).replace("fatal: ", ""))


def _entry(mode: str, id: str) -> TreeEntry | None:
    return None if mode == _ABSENT else TreeEntry(mode, id)


def _date(text: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(text[:10])
    except ValueError:  # Importers from other systems have written all sorts.
        return datetime.date(1970, 1, 1)
