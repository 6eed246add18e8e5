"""How many requests a model has in flight: fewer when the endpoint pushes back, and more again when it stops."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from runner.errors import Cancelled
from runner.limiter import Limiter

_CALM_SECONDS = 5.0
"""How long after a rate limit the number starts to climb again."""


class Throttle:
    def __init__(self, ceiling: int | None, clock: Callable[[], float] = time.monotonic) -> None:
        self._ceiling = ceiling
        self._clock = clock
        self._limiter = Limiter(ceiling)
        self._lock = threading.Lock()
        self._turned_away: set[int] = set()
        """Threads that are still in their slots, but no longer in flight."""
        self._peak = self._answered = 0
        self._paused_until = self._calm_from = float("-inf")

    @property
    def limit(self) -> int | None:
        return self._limiter.limit

    @contextlib.contextmanager
    def slot(self, stopping: Callable[[], bool], after: float = 0) -> Iterator[None]:
        """Waits for room for one request, and at least `after` seconds. Raises Cancelled if the run stops first."""
        start = self._clock() + after

        def ready() -> bool:
            if stopping():
                raise Cancelled
            return self._clock() >= max(start, self._paused_until)

        with self._limiter.slot(ready):
            with self._lock:
                self._peak = max(self._peak, self._limiter.in_use)
            try:
                yield
            finally:
                with self._lock:
                    self._turned_away.discard(threading.get_ident())

    def pushed_back(self, pause: float = 0) -> None:
        """Lowers the limit, and starts no request for `pause` seconds. Call it from the slot of the refused request.

        The new limit is the number of others in flight. As a burst's refusals come back one by one, that falls to
        just what the endpoint took.
        """
        with self._lock:
            self._turned_away.add(threading.get_ident())
            self._answered = 0
            self._paused_until = max(self._paused_until, self._clock() + pause)
            self._calm_from = self._paused_until + _CALM_SECONDS
            others = max(1, self._limiter.in_use - len(self._turned_away))
            self._limiter.resize(min(others, self.limit or others))

    def answered(self) -> None:
        """Notes a reply. The limit rises by one for each full round of them, until it is past all that was asked."""
        with self._lock:
            limit = self.limit
            if limit is None or limit == self._ceiling or self._clock() < self._calm_from:
                return
            self._answered += 1
            if self._answered >= limit:
                self._answered = 0
                self._limiter.resize(self._ceiling if limit > self._peak else limit + 1)

    def drain(self) -> None:
        """Wait until nothing is in flight."""
        self._limiter.wait_until_empty()
