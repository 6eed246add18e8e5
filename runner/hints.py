"""The `scar` commands that scar suggests. Pasted into a shell, each does just what it says."""

import shlex
from collections.abc import Sequence

from runner.text import bytes_of, printable


def hint(command: str, *targets: str, options: Sequence[str] = ()) -> str:
    """A `scar` command line to suggest. A target that could be taken for an option goes last, after `--`."""
    needs_dashes = any(target.startswith("-") for target in targets)
    words = [*options, "--", *targets] if needs_dashes else [*targets, *options]
    return " ".join(["scar", command, *map(quoted, words)])


def quoted(word: str) -> str:
    """Quotes a word for the shell. One that cannot be shown as it is, on one line, is spelled as `$'…'`."""
    if printable(word) == word and "\n" not in word and "\t" not in word:
        return shlex.quote(word)
    return "$'" + "".join(map(_spelled, bytes_of(word))) + "'"


def _spelled(byte: int) -> str:
    char = chr(byte)
    is_plain = char.isascii() and char.isprintable() and char not in "\\'"
    return char if is_plain else f"\\{byte:03o}"
