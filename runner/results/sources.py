"""Where replies were first given: a rescoring, and a replay of one of our own runs, only copy them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.results.read import Run, originals

REPLAY = "replay:"
_REFERENCE = "reference"


@dataclass(frozen=True)
class ReplySource:
    run: str
    model: str


def reply_sources(runs: Sequence[Run]) -> dict[tuple[str, str], ReplySource]:
    """Where the replies first came from, by run and model. `runs` are oldest first, so a source precedes its copies."""
    original = originals(runs)
    sources: dict[tuple[str, str], ReplySource] = {}
    for at, run in enumerate(runs):
        for model in run.models:
            copied = (original[run.id], model)
            if not run.rescored_from and model.startswith(REPLAY):
                copied = next(_replayed(run.of(model), model, runs[:at]), copied)
            sources[run.id, model] = sources.get(copied) or ReplySource(*copied)
    return sources


def replayed_models(runs: Sequence[Run]) -> dict[tuple[str, str], str]:
    """By run and model, for each replay of one of our own runs: the model that first gave the replies."""
    sources = reply_sources(runs)
    return {(run, model): source.model for (run, model), source in sources.items() if source.model != model}


def _replayed(replay: Run, name: str, previous_runs: Sequence[Run]) -> Iterator[tuple[str, str]]:
    """The runs and models whose results file, or a copy of it, this replay may have read. The latest come first."""
    file, is_file, wanted = name.removeprefix(REPLAY).partition(".jsonl")
    rows = [row for row in replay.rows if row.passed is not None]
    if not is_file or not rows:
        return
    for run in reversed(previous_runs):
        named = os.path.basename(file) in (run.path.stem, run.id)
        for model in run.models:
            # Files that people write may well agree with each other, or with the solutions, and are no copies.
            asked = model != _REFERENCE and not model.startswith(REPLAY) and rows[0].reply is not None
            if wanted in ("", f"#{model}") and (named or asked):
                replies = {(row.case, row.repeat, row.reply) for row in run.of(model).rows}
                if all((row.case, row.repeat, row.reply) in replies for row in rows):
                    yield run.id, model
