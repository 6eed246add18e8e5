"""Where this host gets Debian's packages. A machine that reaches no registry often reaches only its own mirror."""

import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field

_PUBLIC = "http://deb.debian.org/debian"
_PUBLIC_SECURITY = "http://deb.debian.org/debian-security"
_CARRIED_OVER = ("Acquire::Check-Valid-Until", "Acquire::Check-Date")
"""A frozen mirror works only with these. No other setting is copied into an image, since some hold passwords."""


@dataclass(frozen=True)
class Mirror:
    main: str = _PUBLIC
    security: str | None = _PUBLIC_SECURITY
    settings: tuple[str, ...] = ()
    proxies: Mapping[str, str] = field(default_factory=dict)
    """As environment variables, which leave no trace in an image."""

    def sources(self, suite: str) -> list[str]:
        security = [f"deb {self.security} {suite}-security main"] if self.security else []
        return [f"deb {self.main} {suite} main", *security]


def of_host() -> Mirror:
    """Debian's public mirror, unless the host's apt knows another."""
    listing = ("apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)", "Created-By: Packages")
    # Origins are known only once `apt-get update` has run. Until then, the mirror's usual folder name must do.
    targets = _output(*listing, "Origin: Debian") or "\n".join(
        re.findall(r"(?m)^\S+/debian(?:-security)?/? \S+$", _output(*listing, "Component: main", "--no-release-info"))
    )
    return parse(targets, _output("apt-config", "dump"))


def parse(targets: str, config: str) -> Mirror:
    """Reads the mirror from lines of `URL SUITE`, and the output of `apt-config dump`."""
    # A login in a URL would end up in the image's sources.list, where model-written code can read it.
    found = re.findall(r"(?m)^(https?://)(?:[^/\s]*@)?(\S+?)/? (\S+)$", targets)
    mains = [scheme + place for scheme, place, suite in found if "-" not in suite]
    security = [scheme + place for scheme, place, suite in found if suite.endswith("-security")]
    values = {name.lower(): value for name, value in re.findall(r'(?m)^(\S+) "(.*)";$', config)}
    proxies = {f"{scheme}_proxy": values.get(f"acquire::{scheme}::proxy", "") for scheme in ("http", "https")}
    return Mirror(
        main=mains[0] if mains else _PUBLIC,
        security=next(iter(security), None) if mains else _PUBLIC_SECURITY,
        settings=tuple(f'{name} "{values[name.lower()]}"' for name in _CARRIED_OVER if name.lower() in values),
        proxies={name: url for name, url in proxies.items() if "://" in url},
    )


def _output(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, errors="replace", timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
