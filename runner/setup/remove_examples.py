"""Takes the bundled examples out of a workspace. Only exact copies go, so nothing of the user's is lost."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from runner import files
from runner.bundled import bundled
from runner.cases.contract import CORPUS, LEDGER
from runner.cases.examples import CASE_FOLDERS, example_folders, example_records, is_copy, is_unchanged_example
from runner.cases.find import case_places
from runner.errors import InputError
from runner.jsonl import EditableLines
from runner.retire.folders import links_into
from runner.text import decode, read_bytes, shown
from runner.workspace import Workspace


@dataclass
class Removal:
    removed: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)
    """Why each example or file was kept, by its name."""


def remove_examples(workspace: Workspace) -> Removal:
    places = case_places(workspace)
    examples = [place for place in places if place.name in example_folders() or place.name in example_records()]
    _refuse_originals([workspace.root / LEDGER, *(place.path for place in examples)])
    unchanged = [place for place in examples if is_unchanged_example(place.name, place.path)]
    staying = [place.path for place in places if place not in unchanged and place.path.is_dir()]

    removal = Removal(kept={place.name: "it differs from the example" for place in examples if place not in unchanged})
    # From the last, so that no removal shifts a ledger's line that is still to go.
    for place in reversed(unchanged):
        if link := next(links_into(place.path, staying), None):
            removal.kept[place.name] = f"{shown(link)} is a link to it"
            continue
        with files.writing(place.path):
            if place.line:
                _remove_line(place.path, place.line)
            else:
                _remove_whole(place.path)
        removal.removed.append(place.name)
    _remove_schemas_and_checks(workspace.root, removal)
    return removal


def _refuse_originals(paths: list[Path]) -> None:
    originals = [bundled(name).resolve() for name in (*CASE_FOLDERS, LEDGER, CORPUS)]
    for path in paths:
        if any(path.resolve().is_relative_to(original) for original in originals):
            fix = "keep your cases in a workspace of their own, made with `scar init --empty DIR`"
            raise InputError(f"{shown(path)}: this is scar's own copy, which `scar init` needs; {fix}")


def _remove_line(ledger: Path, number: int) -> None:
    lines = EditableLines(ledger)
    lines.remove(number - 1)
    if not files.edit(ledger.resolve(), lines.original, lines.to_bytes()):
        raise InputError(f"{shown(ledger)}: it changed meanwhile; run the command again")
    if not lines.texts and not ledger.is_symlink():
        ledger.unlink()


def _remove_whole(path: Path) -> None:
    """Removes a file or a folder by way of a hidden folder, so that an interrupt leaves no half of a case."""
    with tempfile.TemporaryDirectory(prefix=".scar-", suffix="~", dir=path.parent) as hidden:
        path.rename(Path(hidden, path.name))


def _remove_schemas_and_checks(root: Path, removal: Removal) -> None:
    """Removes the schemas and checks that came with the examples, unless edited or named by a file that is left."""
    for folder in ("schemas", f"{CORPUS}/checks"):
        for original in sorted(filter(Path.is_file, bundled(folder).glob("*"))):
            path = root / folder / original.name
            if not path.exists() or path.samefile(original):
                continue
            if not is_copy(path, original):
                removal.kept[shown(path)] = "it differs from the example"
            elif user := _file_that_names(path, root):
                removal.kept[shown(path)] = f"{shown(user)} uses it"
            else:
                with files.writing(path):
                    path.unlink()
    for folder in ("schemas", f"{CORPUS}/checks", CORPUS):
        _remove_if_empty(root / folder)


def _file_that_names(path: Path, root: Path) -> Path | None:
    """The first JSON file in the workspace that mentions this one. A fixture or a ledger may lie anywhere."""
    for other in sorted(root.rglob("*.[jJ][sS][oO][nN]*")):
        top = other.relative_to(root).parts[0]
        if other == path or not other.is_file() or top in ("results", "labels", "gate") or top.startswith("."):
            continue
        if path.stem in decode(read_bytes(other), "replace"):
            return other
    return None


def _remove_if_empty(folder: Path) -> None:
    if folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir()):
        with files.writing(folder):
            folder.rmdir()
