"""The least that a fresh container for each job can cost: the baseline's work through the SDK, and nothing else.

python bare.py IMAGE TAR COUNT SCRIPT
"""

import os
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from docker.utils.socket import frames_iter

from runner.sandbox.docker.engine import connect

AT_ONCE = 6
LABEL = f"scar.bench.{os.getpid()}"


def run(image: str, archive: bytes, script: str) -> None:
    with connect() as engine:
        host = engine.create_host_config(network_mode="none", auto_remove=True)
        command = ["sh", "-c", f"{script} && echo passed"]
        made = engine.create_container(
            image, command, stdin_open=True, network_disabled=True, host_config=host, labels=[LABEL]
        )
        with engine.attach_socket(made, {"stdin": 1, "stdout": 1, "stream": 1}) as stream:
            engine.start(made)
            stream._sock.sendall(archive)
            stream._sock.shutdown(socket.SHUT_WR)
            assert b"".join(data for _, data in frames_iter(stream, tty=False)) == b"passed\n"


if __name__ == "__main__":
    image, tar, count, script = sys.argv[1:]
    archive = Path(tar).read_bytes()
    with ThreadPoolExecutor(AT_ONCE) as threads:
        list(threads.map(lambda _: run(image, archive, script), range(int(count))))
    # Or the last removals would be charged to whichever contender comes next.
    with connect() as engine:
        while engine.containers(all=True, quiet=True, filters={"label": LABEL}):
            time.sleep(0.02)
