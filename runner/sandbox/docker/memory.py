"""Asking the engine about a container whose supervisor cannot tell us itself.

Files in memory outlive their writer, so a job can leave even the supervisor with none. Then either the kernel
kills that too, or everything crawls, as programs are dropped from memory and read back without end.
"""

from datetime import datetime

from docker import APIClient
from docker.errors import APIError
from docker.utils import version_gte

from runner.limits import MIB

_ROOM_TO_RUN = 4 * MIB


def memory_is_full(engine: APIClient, id: str) -> bool:
    try:
        stats = engine.stats(id, stream=False, one_shot=version_gte(engine.api_version, "1.41") or None)
    except APIError:
        return False
    memory = stats.get("memory_stats") or {}
    if not memory.get("limit") or not memory.get("stats"):
        return False
    droppable = sum(memory["stats"].get(kind, 0) for kind in ("active_file", "inactive_file"))
    return bool(memory["limit"] - memory["usage"] + droppable < _ROOM_TO_RUN)


def had_a_memory_kill(engine: APIClient, id: str) -> bool:
    """Whether the container had a memory kill. It may be gone by now, but the engine remembers its latest events."""
    # By the engine's own clock, since the call waits for the end of the span.
    now = datetime.fromisoformat(engine.info()["SystemTime"]).timestamp()
    return bool(list(engine.events(since=1, until=int(now) + 1, filters={"container": id, "event": "oom"})))
