"""What `scar mine` prints."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from runner.authoring.mine import Candidate, Mined
from runner.display.terminal import styled
from runner.hints import hint
from runner.text import counted, one_line, shown

if TYPE_CHECKING:
    from runner.authoring.many import CutCandidate


def as_text(mined: Mined, repository: Path) -> str:
    return "\n\n".join(_entry(rank, candidate, repository) for rank, candidate in enumerate(mined.candidates, 1))


def as_json(mined: Mined, repository: Path) -> list[dict[str, object]]:
    return [
        {
            "commit": candidate.commit.id,
            "date": candidate.commit.date.isoformat(),
            "subject": candidate.subject,
            "score": candidate.score,
            "why": candidate.why,
            "but": candidate.but,
            "lines": candidate.lines,
            "source": candidate.source,
            "tests": candidate.tests,
            "name": candidate.name,
            "culprit": candidate.culprit and candidate.culprit.id,
            "command": _command(candidate, repository),
        }
        for candidate in mined.candidates
    ]


def dropped_as_text(mined: Mined) -> str:
    return "\n".join(f"fix {each.commit.short} dropped: {one_line(why, 300)}" for each, why in mined.dropped)


def summary(mined: Mined) -> str:
    among = f"the newest {mined.looked_at:,} commits" if mined.cut_short else counted(mined.looked_at, "commit")
    parts = [f"The best {len(mined.candidates)} of {among}."]
    if mined.dropped:
        parts.append(f"Dropped {counted(len(mined.dropped), 'fix', 'fixes')} with no culprit that will do.")
    elif not mined.candidates:
        parts = [f"Of {among}, none is {'another' if mined.already else 'a'} revert or small fix with a test."]
    if mined.already:
        parts.append(f"Skipped {counted(mined.already, 'commit')} that a case names as its source.")
    if mined.cut_short:
        parts.append("--since goes further back.")
    return " ".join(parts)


def cut_as_text(cut: "CutCandidate") -> str:
    commit = styled(cut.candidate.commit.short, "yellow")
    if cut.path is None:
        heading = f"{commit} {styled('dropped', 'red')} {one_line(cut.candidate.subject, 70)}"
        return "\n".join([heading, f"    {cut.dropped_because}", *(f"    | {it}" for it in cut.log_end.splitlines())])
    notes = (f"    {one_line(note, 300)}" for note in cut.notes)
    return "\n".join([f"{commit} {styled('made', 'green')}    {shown(cut.path)}", *notes])


def cuts_as_json(cuts: "Sequence[CutCandidate]") -> list[dict[str, object]]:
    return [
        {
            "commit": cut.candidate.commit.id,
            "subject": cut.candidate.subject,
            "culprit": cut.candidate.culprit and cut.candidate.culprit.id,
            "path": cut.path and shown(cut.path),
            "dropped_because": cut.dropped_because,
            "log_end": cut.log_end,
            "notes": cut.notes,
        }
        for cut in cuts
    ]


def cuts_summary(made: int, tried: int, wanted: int) -> str:
    summary = f"Made {counted(made, 'sound and fair case')} from {counted(tried, 'commit')}."
    if made < wanted:
        summary += f" {wanted} were asked for, but the candidates ran out; --limit and --since give more."
    return summary + (" Read each prompt.md, then run: scar check" if made else "")


def _entry(rank: int, candidate: Candidate, repository: Path) -> str:
    commit = candidate.commit
    subject = styled(one_line(candidate.subject, 100), bold=True)
    but = [*candidate.but, *(["add --test CMD"] if candidate.needs_command and candidate.tests else [])]
    lines = [
        f"{rank:>2}. {styled(commit.short, 'yellow')} {commit.date} {subject}",
        *([f"    culprit: {candidate.culprit.short} {candidate.culprit.date}"] if candidate.culprit else []),
        *([f"    why: {one_line('; '.join(candidate.why))}"] if candidate.why else []),
        *([f"    but: {one_line('; '.join(but))}"] if but else []),
        f"    {styled(_command(candidate, repository), 'cyan')}",
    ]
    return "\n".join(lines)


def _command(candidate: Candidate, repository: Path) -> str:
    """Of the commit's own text, only the letters and digits in the name get here."""
    culprit = ("--culprit", candidate.culprit.id[:12]) if candidate.culprit else ()
    options = ("--from-commit", candidate.commit.id[:12], *culprit, "--repo", shown(repository))
    return hint("new", candidate.name, options=options)
