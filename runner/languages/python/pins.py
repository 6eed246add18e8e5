"""The versions of a Python project's dependencies as of a commit: from its lock file, or else by the commit's date."""

import datetime
import json
import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from uv import find_uv_bin

from runner.languages.toolchain import DEFAULT_BASE, ProjectFiles
from runner.text import one_line

LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")
DEFAULT_PYTHON = "3.11"
_OLDEST_PYTEST = Version("7")
"""An older one may not run on the default image's Python, so the image's own is used."""
_UV_SECONDS = 120
_MOST_TRIES = 40
_FIRST_DELAY, _LONGEST_DELAY = 90, 3650
"""Days."""


@dataclass(frozen=True)
class LockFile:
    name: str = ""
    versions: Mapping[str, str] = field(default_factory=dict)
    """By package, a specifier. It is a range where the lock has a version for each of several Pythons."""


@dataclass(frozen=True)
class Pins:
    requirements: tuple[str, ...]
    complete: bool
    """They hold the dependencies' dependencies too."""
    note: str
    from_source: tuple[str, ...] = ()
    """Packages that have no wheel, and which pip builds in the image."""

    @property
    def names(self) -> set[str]:
        return {canonicalize_name(Requirement(line).name) for line in self.requirements}

    @property
    def install_steps(self) -> tuple[str, ...]:
        pip = "RUN pip install --no-cache-dir" + (" --no-deps" if self.complete else "")
        steps = [" \\\n    ".join([pip, *map(shlex.quote, self.requirements)])]
        if self.from_source:
            steps.append(f"RUN pip install --no-cache-dir {shlex.join(self.from_source)}")
        return tuple(steps)


def read_lock(tree: ProjectFiles, home: str) -> LockFile:
    """The versions in the project's lock file. Empty if there is none that parses."""
    for path in (folder + name for folder in (home, "") for name in LOCK_FILES):
        found: dict[str, list[Version]] = {}
        try:
            for package, version in _locked(path, tree.text(path)):
                found.setdefault(canonicalize_name(package, validate=True), []).append(Version(version))
        except (ValueError, TypeError, AttributeError, KeyError):
            continue
        if found:
            return LockFile(path, {package: _specifier(versions) for package, versions in found.items()})
    return LockFile()


def _locked(path: str, text: str) -> Iterator[tuple[str, str]]:
    if path.endswith("Pipfile.lock"):
        data = json.loads(text)
        packages = {**data.get("develop", {}), **data.get("default", {})}
        yield from ((name, each["version"].lstrip("=")) for name, each in packages.items() if "version" in each)
    else:
        data = tomllib.loads(text)
        entries = data.get("package") or data.get("packages", ())
        yield from ((each["name"], each["version"]) for each in entries if "version" in each)


def _specifier(versions: list[Version]) -> str:
    oldest, newest = min(versions), max(versions)
    return f"=={oldest}" if oldest == newest else f">={oldest},<={newest}"


def resolve(declared: Sequence[str], lock: LockFile, day: datetime.date, base: str, local: Collection[str]) -> Pins:
    """Pins the packages as of a day, by asking the index. `local` are the repository's own, which are never fetched.

    Only wheels are considered, since reading a source package would run its code here.
    """
    named = re.match(r"python:(3\.\d+)", base)
    python = named[1] if named else DEFAULT_PYTHON
    delays: dict[str, int] = {}
    for _ in range(_MOST_TRIES):
        wheelless = [name for name, days in delays.items() if days > _LONGEST_DELAY]
        try:
            done = _run_uv(declared, lock, day, delays, [*local, *wheelless], python)
        except (OSError, subprocess.TimeoutExpired) as error:
            return unresolved(declared, lock, f"uv failed: {one_line(str(error))}")
        if done.returncode == 0:
            from_source = tuple(name + lock.versions.get(name, "") for name in wheelless)
            return Pins(_to_install(done.stdout, base), True, _note(lock, day, delays, python), from_source)
        package = _lacking_wheels(done.stderr)
        if package is None or package in wheelless:
            break
        delays[package] = 2 * delays[package] if package in delays else _FIRST_DELAY
    return unresolved(declared, lock, f"uv says: {one_line(done.stderr.rpartition('error: ')[2])}")


def _note(lock: LockFile, day: datetime.date, delays: Mapping[str, int], python: str) -> str:
    note = f"Packages are pinned by {lock.name}." if lock.versions else f"Packages are pinned as of {day}."
    if delays:
        note += f" Other versions were taken, for want of wheels for Python {python}, of: {', '.join(delays)}."
    return note


def _lacking_wheels(error: str) -> str | None:
    """Of the packages that uv's hints name, the one that its reasoning starts from."""
    names: list[str] = re.findall(r"Wheels are required for `([\w.-]+)`", error)
    return min(names, key=error.index, default=None)


def _to_install(resolved: str, base: str) -> tuple[str, ...]:
    pins = dict(re.findall(r"(?m)^([\w.-]+)==(\S+)", resolved))
    if base == DEFAULT_BASE and "pytest" in pins and Version(pins["pytest"]) < _OLDEST_PYTEST:
        pins = {name: version for name, version in pins.items() if name not in ("pytest", "pluggy", "py", "attrs")}
    return tuple(f"{name}=={version}" for name, version in pins.items()) or ("pytest",)


def unresolved(declared: Sequence[str], lock: LockFile, why: str) -> Pins:
    """The dependencies as they are declared, each in the lock's version where it has one."""
    names = (canonicalize_name(Requirement(line).name) for line in declared)
    locked = [name + lock.versions[name] for name in names if name in lock.versions]
    return Pins((*declared, *locked), False, f"Not all packages are pinned, as {why}. Pin them in the Dockerfile.")


def _run_uv(
    declared: Sequence[str],
    lock: LockFile,
    day: datetime.date,
    delays: Mapping[str, int],
    without: Collection[str],
    python: str,
) -> "subprocess.CompletedProcess[str]":
    """Runs `uv pip compile`. `delays` frees packages of their versions, and lets each be so many days newer."""
    environment = dict(os.environ)
    if index := os.environ.get("PIP_INDEX_URL"):
        environment.setdefault("UV_DEFAULT_INDEX", index)
    locked = [name + version for name, version in lock.versions.items() if name not in delays]
    overrides = [f"{name}; python_version < '0'" for name in without] + [name for name in delays if name not in without]
    if lock.versions:  # It says what is wanted, and may be younger than a commit that was cherry-picked.
        day += datetime.timedelta(365)
    with tempfile.TemporaryDirectory(prefix="scar-uv-") as folder:
        Path(folder, "locked.txt").write_text("\n".join(locked))
        Path(folder, "overrides.txt").write_text("\n".join(overrides))
        command = [
            *(find_uv_bin(), "pip", "compile", "-", "--constraint=locked.txt", "--override=overrides.txt"),
            *(f"--python={sys.executable}", f"--python-version={python}", f"--python-platform={_platform()}"),
            *(f"--exclude-newer={day}T23:59:59Z", "--only-binary=:all:", "--no-header", "--no-annotate"),
            *(f"--exclude-newer-package={name}={day + datetime.timedelta(days)}" for name, days in delays.items()),
            "--color=never",
        ]
        return subprocess.run(
            command,
            input="\n".join(declared),
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=_UV_SECONDS,
        )


def _platform() -> str:
    """That of the image, which has this machine's architecture."""
    return "aarch64-manylinux_2_36" if platform.machine() in ("arm64", "aarch64") else "x86_64-manylinux_2_36"
