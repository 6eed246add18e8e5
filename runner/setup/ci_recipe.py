"""Writes the files that gate a change of model in a CI system, and watch the model every night."""

from dataclasses import dataclass, field
from pathlib import Path

from runner import files
from runner.bundled import bundled
from runner.text import decode, read_bytes

_GITLAB_JOB = "ci/model-gate.gitlab-ci.yml"
_GITLAB_MAIN = ".gitlab-ci.yml"
_RECIPES = {
    "github": (".github/workflows/model-gate.yml", ".github/workflows/model-watch.yml"),
    "gitlab": (_GITLAB_JOB,),
}


@dataclass
class CiFiles:
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)


def write_ci_recipe(root: Path, system: str) -> CiFiles:
    """Writes the files of a CI system's recipe. Overwrites nothing."""
    names = ("ci/gate.sh", *_RECIPES[system])
    contents = {name: read_bytes(bundled("examples/ci") / Path(name).name) for name in names}
    if system == "gitlab":
        contents[_GITLAB_MAIN] = f"include:\n  - local: {_GITLAB_JOB}\n".encode()
    outcome = CiFiles()
    for name, data in contents.items():
        path = root / name
        if path.exists() or path.is_symlink():
            outcome.kept.append(name)
            continue
        with files.writing(path):
            files.create(path, data)
        outcome.written.append(name)
    outcome.to_do = _left_to_do(root, system)
    return outcome


def _left_to_do(root: Path, system: str) -> list[str]:
    steps = []
    if system == "gitlab" and _GITLAB_JOB not in decode(read_bytes(root / _GITLAB_MAIN), "replace"):
        steps.append(f"add `- local: {_GITLAB_JOB}` under `include:` in {_GITLAB_MAIN}")
    if not (root / "MODEL").exists():
        steps.append("commit a file MODEL that names the model in production; a change to it must then pass the gate")
    steps.append("in the CI settings, set the variables SCAR_URL and EVAL_BASE_URL, and the secret EVAL_API_KEY")
    if system == "gitlab":
        steps.append("add a nightly pipeline schedule, which runs `scar watch`")
    whole = root.resolve()
    top = next((folder for folder in (whole, *whole.parents) if (folder / ".git").exists()), whole)
    if top != whole:
        steps.append(
            f"the recipe is for a workspace at the top of its repository: move it to {top}, "
            f"and have it look for MODEL and run its commands in {whole.relative_to(top)}/"
        )
    return steps
