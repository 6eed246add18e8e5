"""Draws the README's pictures from what scar really prints in a terminal: make pictures. It needs tmux and a sandbox.

The two models are written replies. Both give each scar's solution, except that new-model gets one case wrong.
"""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

ROOT = Path(__file__).parent.parent
WIDTH = 120
PATIENCE = 600
WRONG_CASE = "2026-08_coupon-pays-the-customer"


def make_workspace(folder: Path) -> None:
    shutil.copytree(ROOT / "scars", folder / "scars")
    settings = ""
    for model in ("old-model", "new-model"):
        (folder / model).mkdir()
        for solution in folder.glob("scars/*/solution.patch"):
            shutil.copy(solution, folder / model / solution.parent.name)
        settings += f"[models.{model}]\ncommand = 'cat \"{folder / model}/$SCAR_CASE\"'\n"
    wrong_fix = min((folder / "scars" / WRONG_CASE / "known-bad").glob("*.patch"))
    shutil.move(wrong_fix, folder / "new-model" / WRONG_CASE)
    (folder / "scar.toml").write_text(settings)


def screen(folder: Path, command: str, height: int, until: str) -> str:
    """The terminal's text and colours, once it shows `until`."""
    tmux = ["tmux", "-u", "-f", os.devnull, "-S", str(folder / f"tmux-{height}")]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    session = ["new-session", "-d", "-x", str(WIDTH), "-y", str(height), "sh", "-c", f"{command}; read line"]
    subprocess.run([*tmux, *session], cwd=folder, env={**os.environ, "PATH": path}, check=True)
    try:
        for _ in range(PATIENCE):
            time.sleep(1)
            shown = subprocess.check_output([*tmux, "capture-pane", "-p", "-e"], text=True)
            if until in Text.from_ansi(shown).plain:
                return shown
        sys.exit(f"`{command}` never showed {until!r}:\n{shown}")
    finally:
        subprocess.run([*tmux, "kill-server"], check=True)


def draw(name: str, command: str, shown: str) -> None:
    console = Console(file=io.StringIO(), record=True, width=WIDTH)
    console.print(Text.from_ansi(shown.rstrip()), no_wrap=True)
    svg = console.export_svg(title=command, theme=MONOKAI, unique_id=name)
    without_web_fonts = re.sub(r"(?s)@font-face \{.*?\}\s*", "", svg)
    (ROOT / f"docs/pictures/{name}.svg").write_text(without_web_fonts, encoding="utf-8")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_workspace(folder)
        decide = "scar decide old-model new-model"
        shown = screen(folder, decide, height=200, until="HOLD new-model")
        from_the_gate_on = shown[re.search(r"(?m)^\S*Gate\b", shown).start() :]
        draw("decide", decide, from_the_gate_on)
        draw("review", "scar review", screen(folder, "scar review", height=20, until="model-wrong"))


if __name__ == "__main__":
    main()
