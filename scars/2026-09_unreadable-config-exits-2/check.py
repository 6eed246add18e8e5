"""Runs the program as the scheduler does, and looks at its status and both streams."""

import subprocess
import sys
import tempfile
from pathlib import Path

folder = Path(tempfile.mkdtemp())


def config(name, content, mode=0o644):
    path = folder / name
    path.write_bytes(content)
    path.chmod(mode)
    return str(path)


def sweep(*arguments):
    return subprocess.run([sys.executable, "-S", "starter/sweep.py", *arguments], capture_output=True, text=True)


GOOD = {(): 30, (config("good.json", b'{"keep_days": 400}'),): 400, (config("bare.json", b"{}"),): 30}
UNUSABLE = {
    "forbidden": config("forbidden.json", b"{}", mode=0),  # The sandbox's user is never root.
    "missing": str(folder / "missing.json"),
    "a folder": str(folder),
    "cut short": config("short.json", b'{"keep_days": 4'),
    "not UTF-8": config("latin.json", b'{"folder": "/srv/caf\xe9"}'),
    "a list": config("list.json", b"[]"),
}

for arguments, days in GOOD.items():
    done = sweep(*arguments)
    wanted = f"delete from /srv/archive after {days} days\n"
    assert (done.returncode, done.stdout) == (0, wanted), f"with {arguments}: printed {done.stdout!r}\n{done.stderr}"

for what, path in UNUSABLE.items():
    done = sweep(path)
    where = f"a config that is {what}"
    assert done.returncode == 2, f"{where}: status {done.returncode}, wanted 2\n{done.stderr}"
    assert not done.stdout, f"{where}: printed {done.stdout!r} on stdout"
    lines = done.stderr.splitlines()
    assert len(lines) == 1 and path in lines[0], f"{where}: stderr should be one line with the path, not {lines}"

print(f"ok: {len(GOOD) + len(UNUSABLE)} configs")
