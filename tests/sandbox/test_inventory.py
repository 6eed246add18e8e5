import pytest

from runner.sandbox.inventory import State, state_of

DEFAULT_ID = "dddddddddddd"


@pytest.mark.parametrize(
    ("tag", "state"),
    [
        ("scar-default:0123456789ab", State.OUTDATED),
        ("scar-default:0123456789ab-old-eeeeeeeeeeee", State.OUTDATED),
        ("scar-case:0123456789ab-old-eeeeeeeeeeee", State.OUTDATED),
        ("scar-case:0123456789ab-on-eeeeeeeeeeee", State.OUTDATED),
        (f"scar-case:0123456789ab-on-{DEFAULT_ID}", State.UNUSED),
        ("scar-case:0123456789ab", State.UNUSED),
        ("scar-base:bookworm", State.BASE),
        ("scar-default:latest", None),
        ("scar-case:mine", None),
        ("example.test/scar-case:0123456789ab", None),
        ("debian:bookworm-slim", None),
    ],
)
def test_only_what_scar_made_and_can_no_longer_use_is_outdated(tag, state):
    assert state_of(tag, DEFAULT_ID) is state
