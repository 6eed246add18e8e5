import json

import pytest

from tests.support.endpoint import Endpoint, Step


@pytest.fixture
def doctor(space, tmp_path):
    """With no sandbox to be had, which keeps these quick. Gives the findings by check."""

    def run(env=(), **options):
        env = {"DOCKER_HOST": f"unix://{tmp_path}/none", **dict(env)}
        done = space.scar("doctor", "--sandbox", "docker", "--json", env=env, status=1, **options)
        return {finding["check"]: finding for finding in json.loads(done.stdout)}

    return run


def test_a_sound_machine_passes_and_having_no_endpoint_is_only_a_note(space, sandbox_kind):
    space.case()
    lines = space.scar("doctor", "--sandbox", sandbox_kind).stdout.splitlines()
    found = {tuple(line.split()[:2]) for line in lines}
    assert {("ok", check) for check in ("workspace", "sandbox", "tools", "user", "network", "timeout")} <= found
    assert ("note", "endpoint") in found
    assert lines[-1] == "No check failed."


@pytest.mark.bwrap
def test_under_bubblewrap_a_case_with_its_own_image_is_a_failure(space):
    space.case(files={"case.toml": 'image = "scar-test:absent"'})
    assert "its own image: answer" in space.scar("doctor", "--sandbox", "bwrap", status=1).stdout


def test_one_failure_hides_no_other_and_each_has_its_mend(space, doctor):
    space.case()
    space.case("half", {"check.py": None})
    space.write("results", "a file in the folder's place")
    with Endpoint("", get=Step(status=401, body={"error": {"message": "bad key"}})) as endpoint:
        findings = doctor(endpoint=endpoint, env={"EVAL_API_KEY": "key-that-must-not-show"})
    failed = {check: finding for check, finding in findings.items() if finding["status"] == "fail"}
    assert set(failed) == {"case", "results", "sandbox", "endpoint"}
    assert all(finding["mend"] for finding in failed.values())
    assert "key-that-must-not-show" not in json.dumps(findings)


def test_the_endpoint_is_tried_without_buying_a_reply(doctor):
    with Endpoint("") as endpoint:
        findings = doctor(endpoint=endpoint)
    assert findings["endpoint"]["status"] == "ok"
    assert findings["workspace"]["status"] == "note"
    assert (len(endpoint.gets), endpoint.requests) == (1, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[run]\njbos = 2\n", 'did you mean "jobs"'),
        ("[secrets]\ndeny = ['re:(']\n", "is not a regex"),
        ("[gate]\nmin_repeat = 2\n", 'did you mean "min_repeats"'),
        ("[stale]\nmodels = 0\n", '"stale.models"'),
    ],
)
def test_a_bad_scar_toml_is_a_finding(space, doctor, text, message):
    space.write("scar.toml", text)
    findings = doctor()
    assert findings["workspace"]["status"] == "fail"
    assert message in findings["workspace"]["message"]
    assert "sandbox" in findings
