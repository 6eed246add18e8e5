"""Warnings that every job would repeat."""

import threading
from collections.abc import Callable

Say = Callable[[str], None]


def once(say: Say) -> Say:
    """Wraps `say` so that each line is said only the first time."""
    said: set[str] = set()
    lock = threading.Lock()

    def say_once(line: str) -> None:
        with lock:
            if line in said:
                return
            said.add(line)
        say(line)

    return say_once
