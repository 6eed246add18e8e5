"""The user's registry logins, asked for one registry at a time.

The SDK runs every credential helper in Docker's config.json before a build, and fails if any of them does.
"""

import shutil
from typing import Any

from docker import auth
from docker.errors import DockerException

from runner.sandbox.notices import Say
from runner.text import one_line


def login_for(registry: str, say: Say) -> dict[str, Any]:
    """The login for a registry, or an empty one. Most images need none, so a helper that fails is only mentioned."""
    config = auth.load_config()
    helper = config.get_credential_store(registry)
    if helper and not shutil.which(f"docker-credential-{helper}"):
        say(f"  going on with no login for {registry}: docker-credential-{one_line(helper)} is not installed")
        return {}
    try:
        return dict(config.resolve_authconfig(registry) or {})
    except (DockerException, OSError, ValueError, KeyError, TypeError) as error:
        say(f"  going on with no login for {registry}: {one_line(str(error.__cause__ or error), 200)}")
        return {}


def logins_for(dockerfile: str, say: Say) -> auth.AuthConfig:
    """The logins for Docker Hub, and for each registry that has one and that the Dockerfile names."""
    config = auth.load_config()
    known = dict.fromkeys(map(auth.convert_to_hostname, [*config.auths, *config.cred_helpers]))
    named = {registry: login_for(registry, say) for registry in known if f"{registry}/" in dockerfile}
    return auth.AuthConfig({"auths": {auth.INDEX_URL: login_for(auth.INDEX_NAME, say), **named}})
