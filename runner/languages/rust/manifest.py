"""The settings in Cargo.toml that say which tests are built and run."""

import re
import tomllib

from runner.languages.settings import SettingsFormat, take

_TARGET_KEYS = ("test", "doctest", "harness", "required-features")
_KEYS = {"[package]": ("autotests",), "[lib]": _TARGET_KEYS, "[[bin]]": _TARGET_KEYS, "[[example]]": _TARGET_KEYS}
_BEFORE_HEADER = re.compile(r"^(?=[ \t]*\[\[?[^\n=,]+\][ \t]*(?:#.*)?\r?$)", re.M)
_NAME = re.compile(r"""^[ \t]*name[ \t]*=[ \t]*["'](.*?)["']""", re.M)


def _parts(text: str) -> tuple[object, object]:
    data = tomllib.loads(text)
    settings = {"test": take(data, ("test",)), "autotests": take(data, ("package", "autotests"))}
    for key in _TARGET_KEYS:
        settings[f"lib.{key}"] = take(data, ("lib", key))
        for kind in ("bin", "example"):
            for target in data.get(kind, []):
                settings[f"{kind}.{target.get('name')}.{key}"] = target.pop(key, None)
    if data.get("lib") == {}:
        del data["lib"]
    return {key: value for key, value in settings.items() if value is not None}, data


def _put_back(old: str, new: str) -> str:
    old_tables = _BEFORE_HEADER.split(old)
    kept = {_identity(table): _split(table)[0] for table in old_tables}
    tables = []
    for table in _BEFORE_HEADER.split(new):
        if _header(table) != "[[test]]":
            header, newline, body = _split(table)[1].partition("\n")
            tables.append(header + newline + kept.pop(_identity(table), "") + body)
    if settings := kept.get(("[lib]", "")):
        tables.append(f"\n[lib]\n{settings}")
    tables += [f"\n{table}" for table in old_tables if _header(table) == "[[test]]"]
    return "".join(tables)


def _header(table: str) -> str:
    return "".join(table.partition("\n")[0].partition("#")[0].split())


def _identity(table: str) -> tuple[str, str]:
    """What tells a table from the others. Those of an array share a header, and differ by name."""
    header, name = _header(table), _NAME.search(table)
    return header, name[1] if name and header.startswith("[[") else ""


def _split(table: str) -> tuple[str, str]:
    """The lines of its settings, and the others."""
    keys = _KEYS.get(_header(table))
    if keys is None:
        return "", table
    setting = re.compile(rf"^[ \t]*(?:{'|'.join(keys)})[ \t]*=[ \t]*(?:\[[^]]*\])?.*\n?", re.M)
    lines = [line.removesuffix("\n") + "\n" for line in setting.findall(table)]
    return "".join(lines), setting.sub("", table)


MANIFEST = SettingsFormat(_parts, _put_back, ("autotests", "[[test]]", "harness"))
