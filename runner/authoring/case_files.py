"""The files of a cut case."""

import datetime
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import tomli_w

from runner.authoring.draft import Draft, under
from runner.authoring.fix import Fix, listed
from runner.authoring.tried import Original, TriedDraft
from runner.cases.case import CULPRIT
from runner.limits import MIB
from runner.patch import diff_trees
from runner.text import bytes_of, fenced, one_line
from runner.tree import File

CUT_HEADING = "## How it was cut"
_DECIDED = ("source", "date", "timeout", "verdict", "expect_log", "show", "image")
"""An `expect_log` goes with the verifier that it was written for."""


def files_of(tried: TriedDraft, kept_settings: Mapping[str, Any] | None = None) -> dict[str, File]:
    draft = tried.draft
    notes = {"prompt.md": tried.prompt, "origin.md": _origin(tried)}
    for name, text in notes.items():
        tried.scrubber.learn(name, text)
    texts = {
        **{name: tried.scrubber.text(text) for name, text in notes.items()},
        "case.toml": _settings(tried.fix, draft, kept_settings or {}),
        "verify.sh": draft.verifier(),
        "solution.patch": diff_trees(draft.starter, draft.solved),
        CULPRIT: tried.original.patch if tried.original else "",
    }
    return {
        **{name: File(bytes_of(text), name == "verify.sh") for name, text in texts.items() if text},
        **under("starter", draft.starter),
        **under("hidden", draft.hidden),
        **draft.helpers(),
        **draft.dockerfile(),
    }


def _origin(tried: TriedDraft) -> str:
    fix, draft, commit = tried.fix, tried.draft, tried.fix.commit
    facts = f"Cut from commit {commit.id} of {commit.date}. The starter is from {fix.time_of_the_starter.parents[0]}."
    parts = [
        f"# {one_line(commit.subject, 1000) or commit.short}",
        facts,
        "## The commit's message",
        fenced(commit.message),
    ]
    if fix.related:
        parts.append("## What it merged" if len(commit.parents) > 1 else "## What it reverted")
        parts.append("\n".join(f"- {other.short} {one_line(other.subject, 1000)}" for other in fix.related))
    if tried.original:
        parts += ["## The culprit", *_of_the_culprit(tried.original)]
    if draft.notes:
        parts += [CUT_HEADING, "\n".join(f"- {note}" for note in draft.notes)]
    return "\n\n".join(parts) + "\n"


def culprit_named_in(origin: str) -> str | None:
    found = re.search(r"The mistake was made in commit (\w+)", origin)
    return found[1] if found else None


def _of_the_culprit(original: Original) -> Iterator[str]:
    culprit = original.commit
    made_in = f"commit {culprit.id} of {culprit.date}" if culprit else "work that was never committed"
    yield f"The mistake was made in {made_in}, which is {CULPRIT}."
    if culprit:
        yield fenced(culprit.message)
    if original.mistake:
        yield f"It fails: {listed(list(original.mistake))}."


def _settings(fix: Fix, draft: Draft, kept: Mapping[str, Any]) -> str:
    """`kept` is the settings of the case that this one replaces. Those that no cut decides are the user's, and stay."""
    users = {"added": datetime.date.today(), **{key: value for key, value in kept.items() if key not in _DECIDED}}
    lines = [
        f'source = "{fix.commit.id}"',
        f"date = {fix.commit.date}",
        *tomli_w.dumps(users).splitlines(),
        *([] if "family" in users else ['# family = "parsing"  # the kind of incident; reports group by it']),
        f"timeout = {draft.timeout}",
        'verdict = "exit"',
    ]
    if draft.image_name:
        lines.append(f'image = "{draft.image_name}"')
    if draft.memory != Draft.memory and "memory" not in users:
        lines.append(f'memory = "{draft.memory // MIB}m"')
    if (globs := draft.show_globs) is not None:
        lines += ["# One reply is shown the text of these. An agent has the whole starter.", "show = ["]
        lines += [*(f"    {_toml(glob)}," for glob in globs), "]"]
    return "\n".join(lines) + "\n"


def _toml(text: str) -> str:
    text = re.sub("[\ud800-\udfff\x7f]", "?", text)
    return f"'{text}'" if "'" not in text and text.isprintable() else json.dumps(text, ensure_ascii=False)
