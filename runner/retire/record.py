"""Reads what a retirement wrote down."""

from dataclasses import dataclass

from runner.cases.case import Case, ContractCase
from runner.cases.contract import records_in
from runner.retire.folders import RECORD
from runner.retire.ledger_order import KEY
from runner.settings_file import SettingsTable


@dataclass(frozen=True)
class Retirement:
    date: str | None
    why: str | None
    evidence: tuple[str, ...]


def retirement_of(case: Case) -> Retirement | None:
    """The case's record of retirement. None if it is live or has no record. Raises InputError for broken TOML."""
    facts = _facts(case) if case.retired else None
    if isinstance(facts, str):
        facts = {"why": facts}
    if not facts or not isinstance(facts, dict):
        return None
    date, why = (str(facts[key]) if facts.get(key) else None for key in ("date", "why"))
    evidence = facts.get("evidence") or []
    return Retirement(date, why, tuple(map(str, evidence if isinstance(evidence, list) else [evidence])))


def _facts(case: Case) -> object:
    """The retirement record as it is written. Someone who retired it by hand may have written anything."""
    if isinstance(case, ContractCase):
        return next((record.fields.get(KEY) for record in records_in(case.path) if record.line == case.line), None)
    return dict(SettingsTable.read(case.path / RECORD).values)
