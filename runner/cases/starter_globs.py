"""The globs of `show` and `protect`: lines of a .gitignore in starter/, however the author spelt the way there."""

import re
from collections.abc import Collection

from runner.globs import is_glob, matches_any

_HERE = re.compile(r"^(?:\./+)+")
_STARTER = re.compile(r"^/?starter(?:/+|$)")


def from_starter(glob: str, paths: Collection[str]) -> str:
    """The first reading of the glob that matches one of the starter's `paths`, or else the likeliest."""
    negation = "!" if glob.startswith("!") else ""
    pattern = glob.removeprefix("!")
    readings = list(dict.fromkeys([*_readings(pattern), *_readings(pattern.replace("\\", "/"))]))
    if len(readings) == 1:
        return negation + readings[0]
    for reading in readings:
        if is_glob(reading) and matches_any(reading, paths):
            return negation + reading

    # It can still match a file that a patch adds.
    as_written, without_folder = _readings(pattern)
    has_own_starter_folder = matches_any("/starter/", paths)
    return negation + (as_written if has_own_starter_folder else without_folder)


def _readings(pattern: str) -> tuple[str, str]:
    """The glob as seen from starter/, and as seen from the case's folder."""
    anchored = _HERE.sub("/", pattern)
    without_folder = _STARTER.sub("/", anchored)
    return anchored, "**" if without_folder == "/" else without_folder
