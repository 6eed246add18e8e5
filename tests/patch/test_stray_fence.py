import pytest

from runner.failures import Reason
from runner.patch import read_patch
from runner.tree import File

STARTER = {"a.py": File(b"a = 1\nb = 2\nc = 3\n")}
HUNK = [" a = 1", "-b = 2", "+b = 5", " c = 3", "+d = 7"]
START = ["*** Begin Patch", "*** Update File: a.py", "@@"]


@pytest.mark.parametrize("fence", ["```", "```diff"])
@pytest.mark.parametrize("at", range(len(HUNK)))
def test_half_of_a_hunk_that_a_fence_cuts_is_not_applied(fence, at):
    reply = "\n".join([*START, *HUNK[:at], fence, *HUNK[at:], "*** End Patch"])
    assert read_patch(reply, STARTER).reason is Reason.MALFORMED_DIFF


def test_a_list_after_an_envelope_that_is_never_closed_is_prose():
    reply = "\n".join(["```", *START, *HUNK, "```", "- b is now 5"])
    assert read_patch(reply, STARTER).tree["a.py"].data == b"a = 1\nb = 5\nc = 3\nd = 7\n"
