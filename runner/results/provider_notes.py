"""What the provider did to a model's requests, in the same words at the end of a run and in its reports."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from runner.display.phrases import amount
from runner.results.row import Row
from runner.text import counted, one_line


def settings_not_applied(model: str, rows: Sequence[Row]) -> Iterator[str]:
    attempts: Counter[str] = Counter()
    for row in rows:
        if isinstance(not_applied := row.settings.get("not_applied"), dict):
            attempts.update(f"{name} = {json.dumps(value)}" for name, value in not_applied.items())
    for setting, number in attempts.items():
        yield one_line(
            f"{model}: your setting {setting} was dropped in {counted(number, 'attempt')}, "
            "since the endpoint does not take it."
        )


def cache_use(model: str, rows: Sequence[Row]) -> Iterator[str]:
    tries = [one for row in rows for one in row.tries]
    cached = sum(one.tokens_cached or 0 for one in tries)
    saving = sum(one.cache_saving or 0 for one in tries)
    if not cached and not saving:
        return
    tokens_in = sum(one.tokens_in or 0 for one in tries)
    note = f"{one_line(model)}: {cached:,} of {tokens_in:,} input tokens came from the prompt cache"
    if saving > 0:
        note += f", which saved {amount(saving)}"
    elif saving < 0:
        note += f", and writing to it cost {amount(-saving)} more than it saved"
    yield f"{note}."
