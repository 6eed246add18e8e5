"""Which images a set of cases runs in, and making them ready ahead of a run."""

from collections.abc import Callable, Iterable

import docker

from runner.cases.case import Case, CodingCase
from runner.errors import SandboxFault
from runner.sandbox.docker.images import ensure_image, is_default
from runner.sandbox.docker.inventory import Wanted
from runner.sandbox.sandbox import Build
from runner.text import shown
from runner.verify.job import spec_of


def images_of(cases: Iterable[Case]) -> Wanted:
    """The cases' names, by the image that they need. The default is always there, and first: others may build on it."""
    wanted: dict[str | Build | None, list[str]] = {None: []}
    for case in cases:
        if isinstance(case, CodingCase):
            image = spec_of(case).image
            wanted.setdefault(None if is_default(image) else image, []).append(case.name)
    return wanted


def make_ready(client: docker.APIClient, cases: list[Case], say: Callable[[str], None], *, rebuild: bool) -> list[str]:
    """Builds or pulls the cases' images. Goes on past one that fails, and returns a line for each that did."""
    paths = {case.name: case.path for case in cases}
    problems = []
    for image, names in images_of(cases).items():
        try:
            ensure_image(client, image, say, rebuild=rebuild)
        except SandboxFault as fault:
            if fault.fatal or image is None:
                raise
            file = "Dockerfile" if isinstance(image, Build) else "case.toml"
            problems.append(f"{shown(paths[names[0]] / file)}: {fault}")
    return problems
