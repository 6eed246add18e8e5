"""Runs attempts side by side. Model calls have one limit, and sandboxes their own."""

import contextlib
import math
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator

from runner.errors import Cancelled, StorageError
from runner.limiter import Limiter
from runner.models.model import Model
from runner.runs.attempt import Attempt
from runner.sandbox.sandbox import Sandbox
from runner.text import counted

_GRACE_SECONDS = 3
"""How long an interrupted run waits for replies on their way, when nobody is there to press Ctrl-C again."""


class Schedule:
    def __init__(
        self, attempts: Iterable[Attempt], jobs: int, would_wait: Callable[[Attempt], bool] = lambda attempt: False
    ) -> None:
        """Queues the attempts. One that `would_wait`, for its case's controls, lets others go first."""
        self._would_wait = would_wait
        self.stop = threading.Event()
        self.stopped_by: str | None = None
        """Why no further attempt is started, if it was not an interrupt."""
        self._is_closed = False
        self._jobs = jobs
        self._waiting: dict[str, deque[Attempt]] = {}
        self._begun = Counter[str]()
        self._calls = Limiter(jobs)
        self._calls_of: dict[str, Limiter] = {}
        self._lock = threading.Lock()
        self._workers = 0
        self._idle = threading.Event()
        self._failure: BaseException | None = None
        self.add(attempts)

    def add(self, attempts: Iterable[Attempt]) -> None:
        """Queues more attempts. Call it before `run`, or from an attempt that is under way."""
        with self._lock:
            for attempt in attempts:
                self._waiting.setdefault(attempt.model.name, deque()).append(attempt)
                self._calls_of.setdefault(attempt.model.name, Limiter(self._jobs))

    @property
    def asking(self) -> int:
        """How many model calls are under way."""
        return self._calls.in_use

    def run(self, work: Callable[[Attempt], None], others: Callable[[], int]) -> None:
        """Calls `work` on each attempt, in threads, and returns when all is done.

        `others` says how many attempts may be at another step than asking while all calls are in use. It grows with a
        cluster.
        """
        # A signal may be delivered to any thread, and Python acts on it only when this one wakes.
        while self._start_workers(work, self._jobs + others()):
            self._idle.wait(0.1)
        if self._failure:
            raise self._failure

    def start_no_more(self, why: str) -> None:
        """Starts no further attempt. Those under way go on, and may still call their models."""
        with self._lock:
            if not self._is_closed:
                self.stopped_by = why
            self._is_closed = True

    def halt(self, why: str | None = None) -> None:
        """Start no further attempt or model call. What is under way goes on."""
        with self._lock:
            if not self.stop.is_set():
                self.stopped_by = why
            self._is_closed = True
            self.stop.set()
            for limiter in (self._calls, *self._calls_of.values()):
                limiter.shut()

    def wind_down(self, sandbox: Sandbox | None, say: Callable[[str], None]) -> None:
        """After Ctrl-C. Verifiers end now, as they cost nothing to run again; replies on their way are awaited."""
        self.halt()
        with contextlib.suppress(KeyboardInterrupt):
            patient = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
            if calls := self.asking:
                how = "Ctrl-C again gives up on that" if patient else f"for {_GRACE_SECONDS} s at most"
                say(f"stopping: waiting to store {counted(calls, 'reply', 'replies')} on the way ({how})")
            if sandbox:
                sandbox.close()
            self.wait(math.inf if patient else _GRACE_SECONDS)

    def wait(self, seconds: float) -> None:
        """After `halt`: wait for the attempts under way, but no longer than this."""
        deadline = time.monotonic() + seconds
        while self._workers and time.monotonic() < deadline:
            self._idle.wait(0.1)

    @contextlib.contextmanager
    def call(self, model: Model) -> Iterator[None]:
        """Waits for room to call the model. Raises Cancelled if the run stops first."""
        own = self._calls_of[model.name]
        own.resize(self._limit(model))
        with own.slot(), self._calls.slot():
            try:
                yield
            finally:
                own.resize(self._limit(model))  # A model changes its own limit during its calls.

    def _start_workers(self, work: Callable[[Attempt], None], most: int) -> int:
        """Starts threads for the waiting attempts, up to `most` in all. Returns how many there are."""
        with self._lock:
            waiting = 0 if self._is_closed else sum(map(len, self._waiting.values()))
            for _ in range(min(most - self._workers, waiting)):
                self._workers += 1
                # Daemons, so that a second Ctrl-C can leave a silent endpoint behind.
                threading.Thread(target=self._serve, args=(work,), daemon=True).start()
            return self._workers

    def _limit(self, model: Model) -> int:
        own: int | None = getattr(model, "concurrency", None)
        return min(own or self._jobs, self._jobs)

    def _load(self, model: Model) -> float:
        return self._begun[model.name] / self._limit(model)

    def _serve(self, work: Callable[[Attempt], None]) -> None:
        attempt = None
        try:
            while attempt := self._next(attempt):
                with contextlib.suppress(Cancelled):
                    work(attempt)
        except StorageError as error:
            self.halt(str(error))
        except BaseException as error:
            self._failure = error
            self.halt(repr(error))
        finally:
            with self._lock:
                self._workers -= 1
                if not self._workers:
                    self._idle.set()

    def _next(self, ended: Attempt | None) -> Attempt | None:
        """Takes the next attempt, of the model with most room, so that a slow one does not hold up the others."""
        with self._lock:
            if ended:
                self._begun[ended.model.name] -= 1
            queues = [queue for queue in self._waiting.values() if queue]
            if self._is_closed or not queues:
                return None
            queue = min(queues, key=lambda queue: (self._load(queue[0].model), -len(queue)))
            self._begun[queue[0].model.name] += 1
            first_ready = next((at for at, attempt in enumerate(queue) if not self._would_wait(attempt)), 0)
            attempt = queue[first_ready]
            del queue[first_ready]
            return attempt
