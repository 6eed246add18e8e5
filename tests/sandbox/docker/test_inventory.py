import pytest

from runner.sandbox.docker.inventory import ImageState, short_tags, state_of

DEFAULT_ID = "dddddddddddd"


@pytest.mark.parametrize(
    ("tag", "state"),
    [
        ("scar-default:0123456789ab", ImageState.OUTDATED),
        ("scar-default:0123456789ab-old-eeeeeeeeeeee", ImageState.OUTDATED),
        ("scar-case:0123456789ab-old-eeeeeeeeeeee", ImageState.OUTDATED),
        ("scar-case:0123456789ab-on-eeeeeeeeeeee", ImageState.OUTDATED),
        (f"scar-case:0123456789ab-on-{DEFAULT_ID}", ImageState.UNUSED),
        ("scar-case:0123456789ab", ImageState.UNUSED),
        ("scar-base:bookworm", ImageState.BASE),
        ("scar-default:latest", None),
        ("scar-case:mine", None),
        ("example.test/scar-case:0123456789ab", None),
        ("debian:bookworm-slim", None),
    ],
)
def test_only_what_scar_made_and_can_no_longer_use_is_outdated(tag, state):
    assert state_of(tag, DEFAULT_ID) is state


def test_podmans_long_names_are_read_as_dockers_short_ones():
    tags = ["docker.io/library/scar-case:1", "localhost/scar-case:2", "scar-case:3", "example.test/scar-case:4"]
    assert short_tags({"RepoTags": tags}) == ["scar-case:1", "scar-case:2", "scar-case:3", "example.test/scar-case:4"]
    assert short_tags({"RepoTags": None}) == []
