"""Where a new case goes, and putting it there whole or not at all."""

import datetime
import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

from runner.cases.find import Selection, survey
from runner.cases.folder import is_litter
from runner.cases.parts import PARTS
from runner.errors import InputError
from runner.files import new_folder
from runner.text import lossy_bytes, one_line, shown
from runner.tree import Tree
from runner.workspace import Workspace

_LONGEST_NAME = 100
_DATED = r"\d{4}-(?:0[1-9]|1[0-2])(?!\d)"
_FOLDERS = ("scars", "tasks", "retired")


def slug(text: str, most: int = 48) -> str:
    """A name made of any text. Empty if that has no letter or digit."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = "-".join(re.findall(r"[a-z0-9]+", plain.lower().replace("'", "")))
    return name if len(name) <= most else name[: most + 1].rpartition("-")[0] or name[:most]


def check_name(name: str) -> None:
    fits = re.fullmatch(r"\w(?:[\w.+-]*\w)?", name) and len(lossy_bytes(name)) <= _LONGEST_NAME
    if not fits or is_litter(name) or name.lower() in (*PARTS, *_FOLDERS):
        better = slug(name) if slug(name) not in ("", name.lower()) else "dst-cent-drift"
        raise InputError(
            f'"{one_line(name, 120)}" cannot be the name of a case; use up to {_LONGEST_NAME} letters, digits, '
            f"- and _, as in {better}"
        )


def home_for(workspace: Workspace, name: str, date: datetime.date, *, task: bool, force: bool = False) -> Path:
    """A scar's name gets the month in front, unless it has one. Raises InputError if the name is unsafe or taken."""
    check_name(name)
    dated = name if task or re.match(_DATED, name) else f"{date.year:04}-{date.month:02}_{name}"
    path = workspace.root / ("tasks" if task else "scars") / dated
    twin = taken_names(workspace).get(dated.casefold())
    if twin is None:
        return path
    is_retired = twin.is_relative_to(workspace.retired)
    if force and twin.name == dated and twin.is_dir() and not twin.is_symlink() and not is_retired:
        return twin
    retired = ", or bring that one back with `scar restore`" if is_retired else ""
    raise InputError(f'{shown(twin)}: the name "{dated}" is taken; choose another{retired}')


def taken_names(workspace: Workspace) -> dict[str, Path]:
    """In one letter case, since two names that differ only in that are one folder on macOS."""
    try:
        cases = {entry.name: entry.path for entry in survey(workspace, Selection(retired=True))}
    except InputError:  # There are none yet.
        cases = {}
    folders = {path.name: path for name in _FOLDERS for path in (workspace.root / name).glob("*")}
    return {name.casefold(): path for name, path in {**folders, **cases}.items()}


def write_case(path: Path, files: Tree, when_ready: Callable[[Path], None] = lambda folder: None) -> None:
    """`when_ready` gets the whole case before it takes its place. If that raises, nothing is written."""
    try:
        with new_folder(path) as folder:
            (folder / "starter").mkdir()
            _lay_out(folder, files)
            when_ready(folder)
    except FileExistsError:
        raise InputError(f"{shown(path)}: this has been made in the meantime; choose another name") from None
    except OSError as error:
        raise InputError(f"{shown(path)}: cannot write it: {error.strerror}; nothing was written") from None


def _lay_out(folder: Path, files: Tree) -> None:
    """Every folder before any link, so that nothing can be written through one."""
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name, file in files.items():
        if file.link:
            os.symlink(os.fsdecode(file.data), folder / name)
            continue
        mode = 0o777 if file.executable else 0o666
        with open(os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
            stream.write(file.data)
