from dataclasses import replace
from pathlib import Path

import pytest

from runner.cases.case import CodingCase, Verifier
from runner.patch import Patch
from runner.tree import File
from runner.verdict.baseline import Baseline, hold_to
from runner.verdict.early_exits import with_early_exit
from runner.verify.job import job_for, sources_of
from runner.verify.recording import recorders_for
from runner.verify.verification import verify
from tests.support.sandboxes import why_missing


@pytest.fixture
def run_tests(request, tmp_path):
    """Verifies a starter in a real sandbox, as its own control. With `compare`, recording must change no output."""
    usable = not why_missing("bwrap") and any(Path("/usr/lib/python3/dist-packages").glob("pytest"))
    sandbox = request.getfixturevalue("bwrap_sandbox" if usable else "docker_sandbox")

    def run_tests(script, files, *, verifier="verify.sh", compare=False):
        starter = {path: File(text.encode()) for path, text in files.items()}
        case = CodingCase(name="case", path=tmp_path, prompt="", starter=starter, verifier=Verifier(verifier, script))
        patch = Patch(starter, "", 0)
        control = verify(case, patch, "", sandbox, None)
        verdict = with_early_exit(control.verdict, control.early_exits, ())
        result = replace(control, verdict=hold_to(Baseline(starter=control.tests), verdict, control.tests)[0])
        if compare:
            assert recorders_for(sources_of(case, starter))
            plain = sandbox.run(job_for(case, patch, "", ""))
            assert (result.outcome.exit_code, result.outcome.log) == (plain.exit_code, plain.log)
        return result

    return run_tests
