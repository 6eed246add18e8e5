"""The limits that a user sets on the gate: `[gate]` in scar.toml, and the flags of the same names."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

from msgspec import Meta

from runner.declared import Count, Flag, Percent, Whole
from runner.settings_file import SettingsTable, keys_of


class Duration(float):
    """Seconds, from a number or from text with a unit."""

    def __new__(cls, value: object) -> Self:
        found = re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+) ?(ms|s)?", str(value).strip())
        seconds = float(found[1]) if found else 0
        if found and found[2] == "ms":
            seconds /= 1000
        if not 0 < 1000 * seconds < math.inf:
            raise ValueError("a time above 0, in seconds or with a unit, such as 30, 2.5s or 800ms")
        return super().__new__(cls, seconds)


_ShareOfBudget = Annotated[float, Meta(ge=0.01, le=1, description="a number from 0.01 to 1")]


@dataclass(frozen=True, kw_only=True)
class GateThresholds:
    """The gate's limits. None is no limit."""

    latency_budget: Annotated[Duration | None, Flag("How long a reply may take: 30, 2.5s or 800ms", "TIME")] = None
    latency_share: Annotated[_ShareOfBudget, Flag("Of it, for p95", "SHARE")] = 0.8
    max_drop: Annotated[Percent | None, Flag("Hold if the pass rate falls further", "POINTS")] = None
    max_regressed: Annotated[Whole | None, Flag("Hold if more cases than this regress", "N")] = None
    max_flips: Annotated[Whole | None, Flag("Hold if the verdict flips in more cases", "N")] = None
    min_repeats: Annotated[Count | None, Flag("Hold if a case has fewer tries", "N")] = None

    @classmethod
    def read(cls, settings: SettingsTable, flags: Mapping[str, Any]) -> "GateThresholds":
        """scar.toml's `[gate]`, overruled by the flags that were given."""
        written = settings.table("gate").only(*keys_of(cls)).given(cls)
        return cls(**written | {name: flags[name] for name in keys_of(cls) if flags.get(name) is not None})

    @property
    def latency_limit_ms(self) -> float | None:
        return None if self.latency_budget is None else round(1000 * self.latency_budget * self.latency_share, 6)
