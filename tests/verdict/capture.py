"""Runs the programs in programs/*.toml with the real tools, and writes what they print to captures/.

    python tests/verdict/capture.py [LANGUAGE…]

The tests read the captures, so they need none of the tools. This needs each on PATH, JUnit on CLASSPATH,
GoogleTest where g++ finds it, and pytest-timeout.
"""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
HEADING = re.compile(r"^#### (\S+): exit (\d+)\n", re.M)
NEUTRAL = {
    r"(?:/[\w.+-]+)+/lib/(python3\.\d+)/(?!site-)": r"/usr/lib/\1/",
    r"(?:/[\w.+-]+)+/(?:site|dist)-packages": "/usr/lib/python3/dist-packages",
    r"(?:/[\w.+-]+)+/node_modules": "/usr/lib/node_modules",
    r"(?:/[\w.+-]+)+/bin/(python[\d.]*)": r"/usr/bin/\1",
    r"(?:/[\w.+-]+)+/(\.rustup|\.cargo)": r"/home/scar/\1",
}


@dataclass(frozen=True)
class Program:
    name: str
    run: str
    files: dict[str, str]
    reason: str


def programs(language):
    """`files` at the top of a page are in each of its programs, unless one has its own."""
    page = tomllib.loads((HERE / "programs" / f"{language}.toml").read_text())
    files, run = page.pop("files", {}), page.pop("run", None)
    return [
        Program(name, row.get("run", run), files | row.get("files", {}), row["reason"]) for name, row in page.items()
    ]


def captures(language):
    """Each program's name, to its exit status and its output."""
    _, *parts = HEADING.split((HERE / "captures" / f"{language}.txt").read_text())
    return {name: (int(status), log) for name, status, log in zip(*[iter(parts)] * 3, strict=True)}


def languages():
    return sorted(path.stem for path in (HERE / "programs").glob("*.toml"))


def capture(program):
    with tempfile.TemporaryDirectory() as case:
        starter = Path(case, "starter")
        for name, text in {"../verify.sh": f"{program.run}\n", **program.files}.items():
            starter.joinpath(name).parent.mkdir(parents=True, exist_ok=True)
            starter.joinpath(name).write_text(text)
        done = subprocess.run(
            ["bash", f"{case}/verify.sh"],
            cwd=starter,
            env=os.environ | {"LANG": "C.UTF-8", "PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=120,
        )
    log = done.stdout.decode(errors="replace").replace(case, "/case")
    for pattern, neutral in NEUTRAL.items():
        log = re.sub(pattern, neutral, log)
    status = done.returncode if done.returncode >= 0 else 128 - done.returncode
    return f"#### {program.name}: exit {status}\n{log.removesuffix(chr(10))}\n"


if __name__ == "__main__":
    for language in sys.argv[1:] or languages():
        (HERE / "captures" / f"{language}.txt").write_text("".join(map(capture, programs(language))))
