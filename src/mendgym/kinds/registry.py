"""Every kind of task, and the task sets that they ship."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from mendgym.core.errors import InputError, suggest
from mendgym.core.kind import Kind
from mendgym.core.task import Task
from mendgym.core.task_file import read_tasks
from mendgym.kinds.math.kind import MathKind
from mendgym.kinds.python.kind import PythonKind
from mendgym.kinds.sql.kind import SqlKind
from mendgym.sandbox.pool import in_parallel

T = TypeVar("T")

KINDS: dict[str, Kind[Any]] = {"sql": SqlKind(), "python": PythonKind(), "math": MathKind()}
BUILTIN_SETS = {name: path for kind in KINDS.values() for name, path in kind.builtin_sets.items()}


def kind_of(task: Task) -> Kind[Task]:
    return KINDS[task.kind]


def for_each(function: Callable[..., T], tasks: Sequence[Task], *more: Sequence[Any]) -> list[T]:
    """As map(), but on every core where the work is done in sandboxes."""
    rows = list(zip(tasks, *more, strict=True))
    if all(kind_of(task).sandboxed for task in tasks):
        return in_parallel(lambda row: function(*row), rows)
    return [function(*row) for row in rows]


def load_tasks(source: str | Path) -> list[Task]:
    """The tasks of a built-in set, or of a JSON Lines file."""
    path = BUILTIN_SETS.get(str(source), Path(source))
    if not path.exists():
        is_name = path.name == str(source) and not path.suffix
        hint = f" or built-in set; {suggest(path.name, BUILTIN_SETS)}" if is_name else ""
        raise InputError(f"{source}: no such task file{hint}")
    return read_tasks(path, {name: kind.task_type for name, kind in KINDS.items()})
