import threading
from types import SimpleNamespace

from runner.runs.attempt import Attempt
from runner.runs.schedule import Schedule


def test_more_attempts_are_under_way_once_the_sandbox_has_grown():
    attempts = [Attempt(SimpleNamespace(name="m"), SimpleNamespace(name="c"), repeat) for repeat in range(12)]
    begun, six_at_once, done = threading.Event(), threading.Barrier(6, timeout=60), []

    def work(attempt):
        begun.set()
        six_at_once.wait()
        done.append(attempt.repeat)

    Schedule(attempts, jobs=1).run(work, lambda: 5 if begun.is_set() else 1)
    assert sorted(done) == list(range(12))
