"""What users see and what stored data is keyed by, held to tests/recorded/. Only public interfaces are used."""

import hashlib
import os
import re
import shutil
from pathlib import Path

import pytest

import runner
from tests.support.corpus import samples
from tests.support.endpoint import Endpoint

OLD, NEW = "20261225-113941-6155d0bf#example-old", "20261225-113940-301410f4#example-new"
FORMATS = ("table", "markdown", "json", "csv", "junit", "html")
COMMANDS = {
    **{f"report-{each}": f"report example-old example-new --format {each}" for each in FORMATS},
    **{f"compare-{each}": f"compare {OLD} {NEW} --diff --format {each}" for each in FORMATS},
    "report-unfinished": "report example-cut",
    "report-of-one": "report example-new",
    "list": "list --retired",
    "list-json": "list --json",
    "show-case": "show 2026-04_off-by-one",
    "show-case-json": "show 2026-04_off-by-one --json",
    "show-contract": "show amount",
    "show-attempt": "show ab07c5a6e316",
    "show-attempt-json": "show ab07c5a6e316 --json",
    "review": "review --list --all",
    "review-json": "review --list --all --json",
    "stale": "stale",
    "stale-json": "stale --json",
    "run-dry": "run -m example-new --dry-run",
    "run-dry-json": "run -m example-new --dry-run --json",
    "decide-dry": "decide example-old example-new --dry-run",
    "decide-dry-json": "decide example-old example-new --dry-run --json",
    "retire": "retire answer amount --why solved",
    "restore": "restore old old-record",
}


@pytest.fixture
def stored(space):
    shutil.copytree(Path(__file__).parent / "formats/v1", space.root, dirs_exist_ok=True)
    return space


def steady(done, root):
    """The output, less what differs from one machine or day to the next, and a page's own styles and scripts."""
    text = f"exit {done.returncode}\n{done.stdout}\nstderr:\n{done.stderr}".replace(str(root), "ROOT")
    text = re.sub(r"(?s)<(style|script)>.*?</\1>|sha256-[\w+/=]+", "", text)
    text = re.sub(r"\b(?!20261225-)\d{8}-\d{6}-[0-9a-f]{8}\b", "RUN", text)
    return text.replace("\r\n", "\n")


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_prints_what_was_recorded(stored, recorded, name):
    recorded(f"{name}.txt", steady(stored.scar(*COMMANDS[name].split(), status=None), stored.root))


@pytest.mark.parametrize("format", ["table", "markdown", "csv"])
def test_a_decision_is_as_recorded(space, recorded, format):
    ledger = "".join(f'{{"id": "{name}", "prompt": "{name}", "requires": ["ok"]}}\n' for name in "abcd")
    space.write("failures.jsonl", ledger)
    with Endpoint(lambda it: "{}" if (it["model"], it.text) == ("new", "a") else '{"ok": true}') as endpoint:
        done = space.scar("decide", "old", "new", "--format", format, endpoint=endpoint, status=1)
    lines = [line for line in done.stdout.splitlines() if re.search(r"\b(ok|warn|skip|hold|HOLD|worse)\b", line)]
    recorded(f"decide-{format}.txt", re.sub(r"\b[0-9a-f]{12}\b", "ATTEMPT", "\n".join(lines)) + "\n")


def test_the_bundled_cases_keep_their_hashes(space, recorded):
    space.scar("init")
    recorded("bundled-hashes.txt", "".join(f"{it.name} {it.hash} {it.input_hash}\n" for it in runner.load_cases()))


class Written:
    name = "written"

    def __init__(self, replies):
        self.replies = replies

    def ask(self, request):
        return runner.Reply(self.replies[request.case])


def test_the_corpus_keeps_its_hashes_and_normalised_diffs(sandboxed, recorded):
    """Labels are keyed by both."""
    chosen = [it for it in samples() if it.domain in ("patch", "reply") and it.starter and it.reply and not it.beside]
    for sample in chosen:
        sample.lay_out(sandboxed)
    model = Written({sample.name: sample.reply for sample in chosen})
    options = runner.RunOptions(no_controls=True, sandbox=os.environ["SCAR_SANDBOX"])
    lines = []
    for row in runner.run_cases(runner.load_cases(), model, options=options).rows:
        diff = hashlib.sha256(row.patch.encode(errors="replace")).hexdigest()[:16] if row.patch else "-"
        lines.append(f"{row.case} {row.case_hash} {diff}\n")
    recorded("corpus-diffs.txt", "".join(sorted(lines)))
