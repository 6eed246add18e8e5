"""Puts a case that was cut again in the place of the old one, whose folder is set aside whole."""

import datetime
import glob
import re
from pathlib import Path
from typing import Any

from runner import files
from runner.authoring.case_files import CUT_HEADING
from runner.authoring.draft import MORE_TESTS
from runner.authoring.home import write_case
from runner.cases.case import CULPRIT
from runner.cases.folder import Folder
from runner.settings_file import SettingsTable
from runner.tree import File, Tree

_FROM_THE_COMMIT = (
    "starter",
    "hidden",
    "site",
    "deps",
    "verify.sh",
    "check.py",
    MORE_TESTS,
    "Dockerfile",
    "solution.patch",
    "case.toml",
)
_CUT_NOTES = re.compile(rf"^{CUT_HEADING}\r?\n\r?\n(?:- .*\n)+".encode(), re.M)
_OUR_NOTE = re.compile(
    rb"^- (?:Left out|Only Git LFS|Put in hidden/|Replaced what|No Dockerfile|"
    rb"Loose|Doubtful|Debian's|The suite|(?:Not all p|P)ackages are).*\n",
    re.M,
)


def earlier_version(path: Path) -> Path | None:
    """The case itself or, after a kill in the midst of replacing it, the folder that was last set aside."""
    if path.is_dir():
        return path
    return max(path.parent.glob(f".{glob.escape(path.name)}.until-*~"), default=None)


def settings_of(earlier: Path | None) -> dict[str, Any]:
    return dict(SettingsTable.read(earlier / "case.toml").values) if earlier else {}


def replace_case(path: Path, earlier: Path, fresh: Tree) -> Path:
    """Keeps all that does not come from the commit. Gives the place of the old folder."""
    users = {
        name: file
        for name, file in Folder.read(earlier).files.items()
        if name.split("/")[0] not in _FROM_THE_COMMIT and name != CULPRIT
    }
    if "origin.md" in users:
        users["origin.md"] = File(_with_new_notes(users["origin.md"].data, fresh["origin.md"].data))
    aside = earlier
    if earlier == path:
        aside = path.with_name(f".{path.name}.until-{datetime.datetime.now(datetime.UTC):%Y%m%d-%H%M%S-%f}~")

    def set_aside(ready: Path) -> None:
        if earlier == path:
            path.rename(aside)
            files.sync(path.parent)

    write_case(path, {**fresh, **users}, set_aside)
    return aside


def _with_new_notes(old: bytes, fresh: bytes) -> bytes:
    """The notes on how it was cut are brought up to date. Any line of the user's stays."""
    notes = b"".join(_CUT_NOTES.findall(fresh)[-1:])
    heading = f"{CUT_HEADING}\n\n".encode()
    if not (section := _CUT_NOTES.search(old)):
        return old + b"\n" + notes if notes else old
    users = _OUR_NOTE.sub(b"", section[0].split(b"\n", 2)[2])
    new_section = (notes or heading) + users if notes or users else b""
    return old[: section.start()] + new_section + old[section.end() :]
