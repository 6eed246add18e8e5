"""An exported task's verifier: judges /case/starter as scar judges an agent's tree, and writes Harbor's reward.

It runs as root in the task's own container. Where there can be no fair verdict it writes no reward, which Harbor takes
as an error.
"""

import json
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from runner.cases.case import Apply, CodingCase
from runner.cases.folder import Folder
from runner.cases.parts import case_of
from runner.errors import ScarError
from runner.export.container import ThisContainer
from runner.failures import Reason
from runner.models.model import Reply
from runner.sandbox.layout import CASE, STARTER
from runner.solvers.snapshot import TreeTooLarge, as_diff, unpacked
from runner.text import lossy_bytes
from runner.verdict.verdict import Verdict
from runner.verify.controls import run_controls
from runner.verify.judge import judge

CASE_FOLDER = "case"
SETTINGS_FILE = "settings.json"
"""The fields of the case that its files alone do not give, as scar read them."""
_TESTS = Path("/tests")
_REWARDS = Path("/logs/verifier")


def main() -> None:
    if not Path(CASE, STARTER).is_dir():
        sys.exit(f"no verdict: the agent's {CASE}/{STARTER} did not arrive")
    # The code under test may neither read the solution nor write a reward, which Harbor lets anyone do.
    modes = {folder: folder.stat().st_mode for folder in (_TESTS, _REWARDS)}
    for folder in modes:
        folder.chmod(0o700)
    try:
        verdict = _verdict(_case())
    except ScarError as error:
        sys.exit(f"no verdict: {error}")
    finally:
        for name in ("reward.json", "reward.txt"):
            (_REWARDS / name).unlink(missing_ok=True)
        for folder, mode in modes.items():
            folder.chmod(mode)
    ending = "passed" if verdict.passed else f"failed: {verdict.mode} ({verdict.reason})"
    sys.stdout.buffer.write(lossy_bytes(f"{verdict.log}\n{ending}\n"))
    (_REWARDS / "reward.txt").write_text(f"{int(verdict.passed)}\n")


def _case() -> CodingCase:
    (_TESTS / CASE_FOLDER / STARTER).mkdir(exist_ok=True)
    stored = json.loads((_TESTS / SETTINGS_FILE).read_bytes())
    settings: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
    }
    settings["apply"] = Apply(settings["apply"])
    return replace(case_of(Folder.read(_TESTS / CASE_FOLDER), {}, CodingCase.timeout), **settings)


def _verdict(case: CodingCase) -> Verdict:
    with tempfile.TemporaryFile() as packed:
        with tarfile.open(fileobj=packed, mode="w") as tar:
            tar.add(Path(CASE, STARTER), ".")
        packed.seek(0)
        try:
            diff, _ = as_diff(unpacked(packed, case.starter), case.starter)
        except TreeTooLarge:
            return Verdict(Reason.TOO_LARGE)
    if not diff:
        return Verdict(Reason.NO_CHANGE, "the agent changed nothing")
    sandbox = ThisContainer()
    return judge(case, Reply(diff), sandbox, run_controls(case, sandbox)).verdict
