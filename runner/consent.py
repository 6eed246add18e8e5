"""Asks before packages are installed on the host.

The set-up scripts run this file by its path before scar is installed, so it imports only the standard library.
"""

import os
import select
import sys
import time

PATIENCE_SECONDS = 30


def may_install(command: str, patience: float = PATIENCE_SECONDS) -> bool:
    """Asks whether to install packages. False only if someone says no, since a set-up must also work unattended."""
    if not _can_ask():
        return True
    deadline = time.monotonic() + patience
    _show(f"scar needs to install packages on this machine, as root:\n    {command}\n")
    while True:
        _show(f"Install them? [Y/n] (yes in {max(0, deadline - time.monotonic()):.0f} s) ")
        answer = _answer_by(deadline)
        if answer is None:
            _show("\nNo answer, so going on.\n")
            return True
        if answer in ("", "y", "yes"):
            return True
        if answer in ("n", "no"):
            return False


def _can_ask() -> bool:
    on_a_terminal = os.isatty(0) and os.isatty(2)
    if os.environ.get("CI") or not on_a_terminal:
        return False
    try:
        # A background job that reads its terminal is stopped until someone brings it back.
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # It is not the controlling terminal, and so stops nobody.
        return True


def _answer_by(deadline: float) -> str | None:
    """The next line of input, in lower case. None if the time runs out or the input ends."""
    seconds = deadline - time.monotonic()
    if seconds <= 0 or not select.select([0], [], [], seconds)[0]:
        return None
    try:
        line = os.read(0, 1024)
    except OSError:
        return None
    return line.decode(errors="replace").strip().lower() if line else None


def _show(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(0 if may_install(sys.argv[1]) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
