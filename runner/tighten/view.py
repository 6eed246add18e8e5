"""What `scar tighten` prints."""

from collections.abc import Iterator

from runner.display.document import Block, Heading, Items, Paragraph, Verbatim
from runner.display.phrases import amount, some
from runner.patch import diff_trees
from runner.text import counted, last_lines, lossy_text, one_line
from runner.tighten.attack import Suspect, Tightening
from runner.tighten.driver import Attacks
from runner.tighten.writing import files_of


def change_of(found: Tightening) -> str:
    return diff_trees(files_of(found.case), files_of(found.tightened))


def blocks(found: Tightening) -> Iterator[Block]:
    yield Heading(found.case.name, level=1)
    yield Paragraph(_counts(found))
    for suspect in found.suspects:
        yield from _suspect(suspect, found)
    for each in found.refused:
        yield Heading(f"Not kept: {each.test.path}")
        yield Paragraph(f"Not kept, as {each.why}.")
        yield from [Verbatim(each.log)] if each.log else []
    if found.kept:
        yield Heading("The change to the case")
        yield Verbatim(change_of(found), diff=True)
        yield Heading(f"Stored passes that it would turn: {len(found.turned)}")
        turned = [Paragraph(f"{row.attempt}: {row.model}, in run {row.run}") for row in found.turned]
        yield from [Items(turned)] if turned else []
    if fix := found.right_fix:
        when = "as it is" if fix.failed_before else "only with the new tests"
        yield Heading(f"The model's own right fix fails the verifier {when}", tone="warn")
        yield Paragraph("It saw the prompt alone. If the fix is right, then the prompt or a test is unfair.")
        yield Verbatim(fix.diff, diff=True)
        yield Verbatim(last_lines(fix.verdict.log, 8).replace(" | ", "\n"))
    if doubt := found.doubt:
        yield Heading("The solution may be wrong", tone="warn")
        yield Paragraph(f"It fails {doubt.test.path}, which {doubt.sides_with} passes. This case is left to you.")
        yield Verbatim(lossy_text(doubt.test.files[doubt.test.path].data))


def _counts(found: Tightening) -> str:
    if not found.wrong_patches:
        return "The model wrote no wrong patch that compiles, so nothing was tried."
    tried = counted(found.wrong_patches, "wrong patch", "wrong patches")
    if not found.suspects:
        return f"It held: the verifier fails all that was tried ({tried})."
    tests = counted(len(found.kept), "new test")
    return f"Of {tried}, {len(found.suspects)} passed. With {tests}, {len(found.still_passing)} would."


def _suspect(suspect: Suspect, found: Tightening) -> Iterator[Block]:
    is_stopped = suspect in found.stopped
    yield Heading(f"Stopped: {suspect.name}" if is_stopped else f"Still passes, and may be right: {suspect.file_name}")
    yield Paragraph(f"From {suspect.author}" + (f": {one_line(suspect.words, 600)}" if suspect.words else "."))
    yield Verbatim(suspect.diff, diff=True)


def as_json(attacks: Attacks, run: str, written: list[str]) -> dict[str, object]:
    return {
        "run": run,
        "calls": attacks.calls,
        "cost": attacks.cost,
        "cases": [_case_as_json(found) | {"written": name in written} for name, found in sorted(attacks.done.items())],
        "left_out": attacks.unfit,
        "unfinished": attacks.unfinished,
    }


def _case_as_json(found: Tightening) -> dict[str, object]:
    fix = found.right_fix
    return {
        "case": found.case.name,
        "wrong_patches": found.wrong_patches,
        "suspects": [
            {"name": each.name, "from": each.author, "patch": each.diff, "stopped": each in found.stopped}
            for each in found.suspects
        ],
        "kept": [{"test": test.path, "stops": test.stops} for test in found.kept],
        "not_kept": [{"test": each.test.path, "why": each.why} for each in found.refused],
        "change": change_of(found),
        "turned": [{"attempt": row.attempt, "run": row.run, "model": row.model} for row in found.turned],
        "right_fix_fails": fix
        and {"patch": fix.diff, "failed_before": fix.failed_before, "log": fix.verdict.log[-2000:]},
        "solution_in_doubt": found.doubt is not None,
    }


def totals(attacks: Attacks, written: list[str]) -> str:
    cost = f", for {amount(attacks.cost)}" if attacks.cost else ""
    attacked = f"Attacked {counted(len(attacks.done), 'case')} in {counted(attacks.calls, 'call')}{cost}"
    unfinished = (f"{name} is unfinished: {one_line(why, 600)}" for name, why in attacks.unfinished.items())
    unfair = [name for name, found in attacks.done.items() if found.right_fix]
    to_read = [f"Read why the model's own right fix fails, in: {some(unfair)}"] if unfair else []
    return "\n".join([f"{attacked}, and wrote to {len(written)}.", *to_read, *unfinished])
