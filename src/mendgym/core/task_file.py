"""Task files: JSON Lines, with paths relative to the file."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mendgym.core.errors import InputError, describe_invalid
from mendgym.core.files import read_records, write_records
from mendgym.core.task import Task

FORMAT = 1
"""The version of a task line. A line without a `format` field is version 1."""


def read_tasks(path: Path, task_types: Mapping[str, type[Task]]) -> list[Task]:
    """Every task in the file. `task_types` has the class for each value of `kind`."""
    tasks: dict[str, Task] = {}
    for place, record in read_records(path):
        task = _parse(place, record, task_types, path.parent)
        if task.id in tasks:
            raise InputError(
                f"{place}: the id {task.id!r} is already used at {tasks[task.id].place}"
            )
        tasks[task.id] = task
    if not tasks:
        raise InputError(f"{path} holds no tasks")
    return list(tasks.values())


def write_tasks(path: Path, tasks: Iterable[Task]) -> None:
    context = {"folder": path.resolve().parent}
    lines = (
        task.model_dump(mode="json", by_alias=True, exclude_none=True, context=context)
        for task in tasks
    )
    write_records(path, (line | {"format": FORMAT} for line in lines))


def _parse(
    place: str, record: dict[str, Any], task_types: Mapping[str, type[Task]], folder: Path
) -> Task:
    if record.get("format", FORMAT) != FORMAT:
        raise InputError(f"{place}: task format {record['format']!r} needs a newer mendgym")
    kind = record.get("kind")
    if not isinstance(kind, str) or kind not in task_types:
        problem = "'kind' is missing" if kind is None else f"unknown kind {kind!r}"
        raise InputError(f"{place}: {problem}; the kinds are {', '.join(task_types)}")
    try:
        return task_types[kind].model_validate(
            record | {"place": place}, context={"folder": folder}
        )
    except ValidationError as error:
        raise InputError(f"{place}: {describe_invalid(error)}") from error
