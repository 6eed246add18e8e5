"""What `scar new` prints: what was made, and what is left for the author."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

from runner.authoring.draft import Draft
from runner.cases.placeholders import MARK
from runner.display.terminal import styled
from runner.hints import hint
from runner.text import counted, one_line, printable, shown
from runner.tree import differing

if TYPE_CHECKING:
    from runner.authoring.from_commit import NewCase


def skeleton_as_text(path: Path) -> str:
    steps = [
        "Put the code as it was in starter/, and its tests in hidden/.",
        f"Write what the {MARK} lines ask for, and delete them: nothing is sent while they stand.",
        "Save the real fix as solution.patch, with paths relative to starter/.",
        f"Run: {_check(path)}",
    ]
    return f"Made {_title(path)}\n\n{_to_do(steps)}"


def as_text(made: "NewCase") -> str:
    from runner.check.view import as_text as findings

    draft = made.draft
    changed = differing(draft.starter, draft.solved)
    facts = {
        "starter": f"{counted(len(draft.starter), 'file')}, {'all' if draft.show is None else len(draft.show)} shown",
        "solution": ", ".join(sorted(changed)) or "none",
        "hidden": ", ".join(draft.hidden) or "nothing",
        "verifier": draft.command or "not written",
        **({"also runs": f"{counted(len(draft.other_tests), 'file')} of other tests"} if draft.other_tests else {}),
        "image": _image(draft),
        **_of_the_tests(made),
    }
    lines = [f"Made {_title(made.path)}", *(f"  {name:<9} {one_line(fact, 200)}" for name, fact in facts.items())]
    parts = ["\n".join(lines), "\n".join(one_line(note, 1000) for note in draft.notes)]
    if made.original and made.original.typed:
        parts.append(f"Taken from the transcript:\n{indent(printable(made.original.typed), '  | ')}")
    if made.set_aside:
        parts.append(f"Your prompt, notes and known patches are kept. The old case is in {shown(made.set_aside)}.")
    if made.report.findings:
        parts.append(findings([made.report]).split("\n\n")[0])
    return "\n\n".join(filter(None, [*parts, _verdict(made), _to_do(_left(made))]))


def _of_the_tests(made: "NewCase") -> dict[str, str]:
    if made.original is None:
        return {"the fix": f"turns {counted(len(made.turned), 'test')} green"} if made.turned else {}
    commit, mistake = made.original.commit, made.original.mistake
    fails = f", which fails {counted(len(mistake), 'test')}: {', '.join(mistake)}" if mistake else ""
    return {"culprit": (commit.short if commit else "your patch") + fails}


def as_json(path: Path, made: "NewCase | None") -> dict[str, object]:
    from dataclasses import asdict

    if made is None:
        return {"case": path.name, "path": shown(path), "status": "skeleton"}
    return {
        "case": path.name,
        "path": shown(path),
        "status": "not-tried" if made.obstacle else made.report.level or "sound",
        "not_tried_because": made.obstacle,
        "command": made.draft.command,
        "turned_green": made.turned,
        "culprit": made.original and made.original.commit and made.original.commit.id,
        "mistake": made.original and made.original.mistake,
        "doubts": made.original and made.original.doubts,
        "typed": made.original and made.original.typed,
        "loose": any(note.startswith("Loose") for note in made.draft.notes),
        "left_out": made.draft.left_out,
        "other_tests": made.draft.other_tests,
        "set_aside": made.set_aside and shown(made.set_aside),
        "notes": made.draft.notes,
        "findings": [asdict(finding) for finding in made.report.findings],
        "to_do": list(_left(made)),
    }


def _image(draft: Draft) -> str:
    if draft.image:
        return f"its own, from {draft.image.base}"
    return draft.image_name or ("the project's Dockerfile" if draft.own_dockerfile else "the default")


def _verdict(made: "NewCase") -> str:
    if made.obstacle:
        return f"{styled('Not checked:', 'cyan', bold=True)} the tests were not run, as {one_line(made.obstacle, 1000)}"
    if made.report.level not in (None, "warning"):
        return f"{styled('Not sound yet:', 'red', bold=True)} see above."
    but = " But see the warnings above." if made.report.level or (made.original and made.original.doubts) else ""
    return f"{styled('Sound:', 'green', bold=True)} the starter fails, and the solution passes.{but}"


def _left(made: "NewCase") -> Iterator[str]:
    rules = {finding.rule for finding in made.report.findings}
    if not made.has_tests and (made.obstacle or "starter-passes" in rules):
        yield "The commit came with no test. Put one that fails on the starter in hidden/, and run it in verify.sh."
    elif made.draft.command is None:
        yield "Write the command that runs the tests in verify.sh, or make the case again with --test CMD."
    elif "starter-passes" in rules:
        yield "The tests do not show the fault here. Add one that does to hidden/, or choose another commit."
    if rules & {"solution-fails", "cannot-judge"}:
        yield (
            "Get the solution to pass: narrow the command in verify.sh, put missing packages in a Dockerfile, "
            "or make the case again with --include for missing files."
        )
    if "survivor-early-exit" in rules:
        yield "Have the tests print a line at their end, and set `expect_log` in case.toml to it."
    if made.original and not made.kept_prompt:
        yield "Read prompt.md: it should ask for all that the culprit did, and say nothing of the mistake."
    elif not made.kept_prompt:
        yield "Rewrite prompt.md where its examples leave the rule unclear, but do not give the fix."
    yield "Add to origin.md what the fix taught, and set `family` in case.toml."
    yield f"Run: {_check(made.path)}" + ("" if made.obstacle else " (this tries mutants of the fix too)")


def _to_do(steps: Iterable[str]) -> str:
    return "\n".join(["Left for you:", *(f"  {number}. {step}" for number, step in enumerate(steps, 1))])


def _title(path: Path) -> str:
    return styled(one_line(shown(path), 1000), bold=True)


def _check(path: Path) -> str:
    return hint("check", path.name)
