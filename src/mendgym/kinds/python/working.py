"""Working programs, the raw material that the generator breaks."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from mendgym.core.errors import InputError, suggest
from mendgym.core.files import read_text

_REQUIRED = ("statement", "code", "tests")
_KEYS = (*_REQUIRED, "visible_tests", "entry_point")


@dataclass(frozen=True)
class WorkingProgram:
    name: str
    statement: str
    """What the program is meant to do, in words."""
    code: str
    entry_point: str | None
    tests: str
    visible_tests: str | None = None


def read_programs(path: Path) -> list[WorkingProgram]:
    """Read a TOML file with a table for each program. Its name is the default entry point."""
    try:
        tables = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from error
    if not tables:
        raise InputError(f"{path}: holds no programs")
    return [_parse(name, table, f"{path}: program {name!r}") for name, table in tables.items()]


def _parse(name: str, table: object, label: str) -> WorkingProgram:
    if not isinstance(table, dict):
        raise InputError(f"{label} must be a table, begun by a line such as [{name}]")
    for key, value in table.items():
        if key not in _KEYS:
            raise InputError(f"{label}: unknown key {key!r}; {suggest(key, _KEYS)}")
        if not isinstance(value, str):
            raise InputError(f"{label}: {key!r} must be a string")
    for key in _REQUIRED:
        if key not in table:
            raise InputError(f"{label}: {key!r} is missing")
    return WorkingProgram(name=name, **{"entry_point": name, **table})
