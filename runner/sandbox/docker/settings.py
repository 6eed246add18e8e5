"""Everything that the engine is told about a container. This is where its isolation is decided."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from runner.sandbox import layout
from runner.sandbox.docker.images import Image
from runner.sandbox.sandbox import Spec

RUN_LABEL = "scar.run"

_SUPERVISOR_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID", "SETPCAP"]
"""To unpack files for two owners, to end the job, and to give all of these up before the job starts."""


@dataclass(frozen=True)
class Template:
    """An image, and the folders that it declares as volumes."""

    image: Image
    volumes: tuple[str, ...]


def container_settings(
    spec: Spec, template: Template, engine: Mapping[str, Any], *, run: str, podman: bool = False
) -> dict[str, Any]:
    """The body of the `containers/create` call. `engine` is the answer to `info`."""
    room = layout.folder_bytes(spec)
    scratch = f"rw,exec,nosuid,nodev,size={room}"
    if podman:
        # Or it would fill each folder with what the image has there.
        scratch += ",notmpcopyup"
    home_owner = "" if podman else f",uid={layout.UID},gid={layout.UID}"
    return {
        "Image": template.image.id,
        # The supervisor comes on stdin: as an argument, each of its words would match a verifier's `pgrep -f`.
        "Entrypoint": ["/bin/sh", "-s"],
        "User": "0:0",
        "WorkingDir": "/",
        "Hostname": layout.HOSTNAME,
        "Env": [f"{name}={value}" for name, value in layout.ENVIRONMENT.items()],
        "Labels": {RUN_LABEL: run},
        "Healthcheck": {"Test": ["NONE"]},
        "AttachStdin": True,
        "AttachStdout": True,
        "AttachStderr": True,
        "OpenStdin": True,
        # The supervisor's stdin ends when our connection does, so the container goes if this process dies.
        "StdinOnce": True,
        # Skipping the engine's network set-up halves the cost of a container, but leaves /etc/hosts empty.
        "NetworkDisabled": not spec.network and template.image.resolves_localhost,
        "HostConfig": {
            "NetworkMode": "default" if spec.network else "none",
            "ReadonlyRootfs": True,
            "Tmpfs": {
                # Left alone, each would be a folder on the engine's disk, with no limit.
                **dict.fromkeys(template.volumes, f"{scratch},mode=1777"),
                layout.CASE: f"{scratch},mode=755",
                layout.HOME: f"{scratch},mode=755{home_owner}",
                **dict.fromkeys(layout.SCRATCH, f"{scratch},mode=1777"),
            },
            "IpcMode": "private",
            "ShmSize": room,
            "CapDrop": ["ALL"],
            "CapAdd": _SUPERVISOR_CAPABILITIES,
            "SecurityOpt": ["no-new-privileges"],
            "Memory": spec.memory,
            "MemorySwap": spec.memory,
            "PidsLimit": layout.MOST_TASKS,
            "NanoCpus": min(engine["NCPU"], layout.MOST_CPUS) * 10**9 if engine.get("CpuCfsQuota") else 0,
            # The supervisor must find the container's own counters at the top of /sys/fs/cgroup.
            "CgroupnsMode": "private" if engine.get("CgroupVersion") == "2" else "",
            "Ulimits": [{"Name": "core", "Soft": 0, "Hard": 0}],
            "LogConfig": {"Type": "none"},
            "Init": False,
            "AutoRemove": True,
        },
    }


def missing_limits(engine: Mapping[str, Any]) -> list[str]:
    """The limits that the engine cannot keep. A rootless one with no cgroups takes them without a word."""
    limits = {"CpuCfsQuota": "CPU", "MemoryLimit": "memory", "PidsLimit": "processes"}
    # Version 1 has none for an ordinary user, although Podman then claims every limit.
    is_rootless_on_v1 = "name=rootless" in (engine.get("SecurityOptions") or ()) and engine.get("CgroupVersion") == "1"
    has_cgroups = engine.get("CgroupDriver") != "none" and not is_rootless_on_v1
    return [limit for key, limit in limits.items() if not (has_cgroups and engine.get(key))]


def cgroup_folder(engine: Mapping[str, Any]) -> str:
    """Where a container finds its own counters of CPU time and memory kills.

    An engine that cannot limit memory may give it no cgroup, and the counters in the usual place are then the host's.
    """
    return "/nonexistent" if "memory" in missing_limits(engine) else "/sys/fs/cgroup"
