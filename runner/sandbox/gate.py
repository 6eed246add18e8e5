"""Bounds how many jobs are in one stage at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from runner.errors import Cancelled


class Gate:
    """A semaphore that can be shut, which turns away all who wait."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._inside = 0
        self._changed = threading.Condition()
        self.is_shut = False

    @contextmanager
    def entered(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self.is_shut or self._inside < self._room)
            self.check()
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()

    @property
    def is_empty(self) -> bool:
        return not self._inside

    def resize(self, room: int) -> None:
        with self._changed:
            self._room = room
            self._changed.notify_all()

    def check(self) -> None:
        if self.is_shut:
            raise Cancelled

    def shut(self) -> None:
        with self._changed:
            self.is_shut = True
            self._changed.notify_all()

    def wait_until_empty(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.is_empty, seconds)
