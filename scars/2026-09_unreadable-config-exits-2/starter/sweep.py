"""Print the plan for sweeping old archives away. Usage: sweep.py [CONFIG]"""

import json
import sys

DEFAULTS = {"folder": "/srv/archive", "keep_days": 30}


def load(path):
    try:
        with open(path, encoding="utf-8") as file:
            return DEFAULTS | json.load(file)
    except Exception:
        return DEFAULTS


def main(arguments):
    settings = load(arguments[0]) if arguments else DEFAULTS
    print(f"delete from {settings['folder']} after {settings['keep_days']} days")


if __name__ == "__main__":
    main(sys.argv[1:])
