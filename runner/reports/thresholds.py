"""The limits that a user sets on the gate: `[gate]` in scar.toml, and the flags of the same names."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from runner.settings_file import SettingsTable

DURATION = "a time above 0, in seconds or with a unit, such as 30, 2.5s or 800ms"


@dataclass(frozen=True, kw_only=True)
class GateThresholds:
    """None is no limit."""

    max_drop: float | None = None
    """In percentage points."""
    max_regressed: int | None = None
    max_flips: int | None = None
    min_repeats: int | None = None
    latency_budget: float | None = None
    """In seconds."""
    latency_share: float = 0.8

    @classmethod
    def read(cls, settings: SettingsTable, flags: Mapping[str, Any]) -> "GateThresholds":
        """scar.toml's `[gate]`, overruled by the flags that were given."""
        table = settings.table("gate").only(*(entry.name for entry in fields(cls)))
        budget = table.values.get("latency_budget")
        written: dict[str, Any] = {
            "max_drop": table.number("max_drop", most=100),
            "max_regressed": table.integer("max_regressed"),
            "max_flips": table.integer("max_flips"),
            "min_repeats": table.integer("min_repeats", least=1),
            "latency_budget": None
            if budget is None
            else seconds_in(budget) or table.refuse("latency_budget", DURATION),
            "latency_share": table.number("latency_share", least=0.01, most=1),
        }
        given = {name: flags[name] for name in written if flags.get(name) is not None}
        return cls(**{name: value for name, value in (written | given).items() if value is not None})

    @property
    def latency_limit_ms(self) -> float | None:
        return None if self.latency_budget is None else round(1000 * self.latency_budget * self.latency_share, 6)


def seconds_in(value: object) -> float | None:
    """None for anything that is not `DURATION`."""
    found = re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+) ?(ms|s)?", str(value).strip())
    seconds = float(found[1]) / (1000 if found[2] == "ms" else 1) if found else 0
    return seconds if 0 < 1000 * seconds < math.inf else None
