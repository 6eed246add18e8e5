import pytest

from runner.sandbox.docker.buildkit import Transcript, without_logins

TWO_STAGES = """\
#1 [internal] load build definition from Dockerfile
#5 [tools 2/2] RUN make
#6 [stage-1  2/10] RUN pip install nope
#5 0.101 error: a warning of the stage that did not fail
#6 0.235 ERROR: No matching distribution found for nope
#6 ERROR: process "/bin/sh -c pip install nope" did not complete successfully: exit code: 1
#5 ERROR: context canceled
------
 > [stage-1  2/10] RUN pip install nope:
0.235 ERROR: No matching distribution found for nope
------
ERROR: failed to build: failed to solve: process "/bin/sh -c pip install nope" did not complete: exit code: 1
View build details: docker-desktop://dashboard/build/default"""


def test_a_failure_is_put_down_to_its_own_step_among_stages_that_run_side_by_side():
    transcript = Transcript()
    started = [step for line in TWO_STAGES.splitlines() if (step := transcript.add(line))]
    assert started == ["RUN make", "RUN pip install nope"]
    assert transcript.failed_step.instruction == "RUN pip install nope"
    assert list(transcript.failed_step.output) == ["ERROR: No matching distribution found for nope"]
    assert transcript.error == 'process "/bin/sh -c pip install nope" did not complete: exit code: 1'


def test_where_buildx_names_no_error_its_last_line_stands_for_one():
    transcript = Transcript()
    transcript.add("unknown flag: --builder")
    assert (transcript.failed_step.instruction, transcript.error) == ("", "unknown flag: --builder")


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_an_instruction_is_shown_without_the_password_that_was_filled_into_it(scheme):
    arguments = {"http_proxy": f"{scheme}me:p@ss@proxy.test:3128", "no_proxy": "localhost"}
    shown = without_logins(f"RUN curl -x {arguments['http_proxy']} https://site.test/a@b", arguments)
    assert shown == f"RUN curl -x {scheme}***@proxy.test:3128 https://site.test/a@b"
