"""Writes docs/reference/row.schema.json from the declaration of a row: make docs"""

import json
from pathlib import Path

import msgspec

from runner.results.row import VERSION, Row

FILE = Path(__file__).parent.parent / "docs/reference/row.schema.json"

ALWAYS = [
    *("v", "run", "attempt", "time", "model", "case", "repeat", "kind", "family", "slice", "case_hash", "passed"),
    *("failure_mode", "reason", "error", "diff_size", "repairs", "dropped", "log_tail", "model_ms", "verify_ms"),
]
NULL, TEXT = {"const": None}, {"type": "string"}
OUTCOMES = {
    "a pass": {"passed": {"const": True}, "failure_mode": NULL, "error": NULL},
    "a failure": {"passed": {"const": False}, "failure_mode": TEXT, "reason": TEXT, "error": NULL},
    "an error": {"passed": NULL, "failure_mode": NULL, "error": TEXT},
}


def schema() -> str:
    parts = msgspec.json.schema(Row)["$defs"]
    properties = parts.pop("Row")["properties"] | {"v": {"const": VERSION}}
    properties["feedback"]["items"] = {"$ref": "#"}
    whole = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"A row of scar's results, format {VERSION}",
        "type": "object",
        "required": ALWAYS,
        "properties": properties,
        "oneOf": [{"title": title, "properties": fields} for title, fields in OUTCOMES.items()],
        "$defs": parts,
    }
    return json.dumps(whole, indent=2) + "\n"


if __name__ == "__main__":
    FILE.write_text(schema(), encoding="utf-8")
