"""Makes a new workspace."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from runner import files
from runner.bundled import bundled
from runner.cases.contract import CORPUS, LEDGER, records_in
from runner.cases.examples import CASE_FOLDERS
from runner.cases.folder import is_litter
from runner.errors import InputError
from runner.text import shown

SETTINGS = """\
# Everything here is optional. Flags beat the environment, which beats this file.
# It holds the name of a key's variable, never a key.

# [run]
# models = ["local"]
# repeat = 3
# jobs = 4

# Where a model's id is sent, if EVAL_BASE_URL is not set.
# [endpoint]
# base_url = "https://api.openai.com/v1"
# key_env = "OPENAI_API_KEY"

# A named model: scar run -m local
# [models.local]
# id = "qwen3:8b"
# base_url = "http://localhost:11434/v1"

# Limits of your own, for `scar decide` and `scar compare`.
# [gate]
# min_repeats = 3
# latency_budget = 30

# When `scar stale` proposes a case.
# [stale]
# max_age_days = 365

# Words that must never reach a model, such as customers' names and internal hosts.
# [secrets]
# deny = ["db.internal.example"]
"""


@dataclass
class Scaffold:
    added: list[str] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)
    """Those of `added` that `scar list` leaves out."""
    kept: list[str] = field(default_factory=list)


def make_workspace(root: Path, *, examples: bool) -> Scaffold:
    made = Scaffold()
    try:
        for name in (*CASE_FOLDERS, "results"):
            (root / name).mkdir(parents=True, exist_ok=True)
        if (root / "scar.toml").exists():
            made.kept.append("scar.toml")
        else:
            files.create(root / "scar.toml", SETTINGS.encode())
        if examples:
            _add_coding_cases(root, made)
            _add_contracts(root, made)
    except OSError as error:
        raise InputError(f"{shown(Path(error.filename or root))}: {error.strerror}; choose another folder") from None
    return made


def _add_coding_cases(root: Path, made: Scaffold) -> None:
    for folder in CASE_FOLDERS:
        for case in sorted(bundled(folder).iterdir()):
            if not case.is_dir() or is_litter(case.name):
                continue
            # An example that the user has moved, or retired, must not come back as its own twin.
            if any((root / other / case.name).exists() for other in CASE_FOLDERS):
                made.kept.append(case.name)
                continue
            _copy_whole(case, root / folder / case.name)
            made.added.append(case.name)
            if folder == "retired":
                made.retired.append(case.name)


def _add_contracts(root: Path, made: Scaffold) -> None:
    """Adds the example contract cases with their schemas, or none if the user has a ledger, a corpus or schemas."""
    names = (LEDGER, CORPUS, "schemas")
    if present := [name for name in names if (root / name).exists()]:
        made.kept += present
        return
    for name in reversed(names):
        _copy_whole(bundled(name), root / name)
    for path in (root / LEDGER, *(root / CORPUS).glob("*.json")):
        made.added += [record.name for record in records_in(path)]


def _copy_whole(source: Path, target: Path) -> None:
    """Copies a file or a folder in one step, so that an interrupt leaves no half of a case for `init` to skip."""
    if not source.is_dir():
        files.create(target, source.read_bytes())
        return
    with files.new_folder(target) as draft:
        shutil.copytree(source, draft, symlinks=True, ignore=_litter_among, dirs_exist_ok=True)


def _litter_among(_folder: str, names: list[str]) -> list[str]:
    return [name for name in names if is_litter(name)]
