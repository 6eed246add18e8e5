"""Keep one-line notes. Usage: jot.py add TEXT | jot.py list"""

import getpass
import sys
from pathlib import Path


def notes_file():
    return Path("/home") / getpass.getuser() / ".local/share/jot/notes.txt"


def show():
    if notes_file().exists():
        print(notes_file().read_text(encoding="utf-8"), end="")


def add(text):
    with notes_file().open("a", encoding="utf-8") as notes:
        notes.write(text + "\n")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["add", text]:
            add(text)
        case ["list"]:
            show()
        case _:
            sys.exit(__doc__)
