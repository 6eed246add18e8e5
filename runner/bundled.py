"""Where the files that ship with scar are: the default image's Dockerfile and the example cases."""

from pathlib import Path


def bundled(name: str) -> Path:
    """A wheel carries them inside the package; a checkout has them at its top level."""
    package = Path(__file__).parent
    inside = package / "_bundled"
    return (inside if inside.is_dir() else package.parent) / name
