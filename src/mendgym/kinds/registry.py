"""Every kind of task, and the task sets that they ship."""

from pathlib import Path
from typing import Any

from mendgym.core.errors import InputError, suggest
from mendgym.core.kind import Kind
from mendgym.core.task import Task
from mendgym.core.task_file import read_tasks
from mendgym.kinds.sql.kind import SqlKind

KINDS: dict[str, Kind[Any]] = {"sql": SqlKind()}
BUILTIN_SETS = {name: path for kind in KINDS.values() for name, path in kind.builtin_sets.items()}


def kind_of(task: Task) -> Kind[Task]:
    return KINDS[task.kind]


def load_tasks(source: str | Path) -> list[Task]:
    """The tasks of a built-in set, or of a JSON Lines file."""
    path = BUILTIN_SETS.get(str(source), Path(source))
    if not path.exists():
        is_name = path.name == str(source) and not path.suffix
        hint = f" or built-in set; {suggest(path.name, BUILTIN_SETS)}" if is_name else ""
        raise InputError(f"{source}: no such task file{hint}")
    return read_tasks(path, {name: kind.task_type for name, kind in KINDS.items()})
