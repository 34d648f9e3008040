"""Task files: JSON Lines, with paths relative to the file."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mendgym.core.errors import InputError, describe_invalid
from mendgym.core.files import read_records, write_records
from mendgym.core.task import Task, locator

FORMAT = 1
"""The version of a task line. A line without a `format` field is version 1."""

TypeOfKind = Callable[[object], type[Task]]
"""The class for a line's `kind`. It raises LookupError, with the reason, if there is none."""


def read_tasks(path: Path, task_type: TypeOfKind) -> list[Task]:
    tasks: dict[str, Task] = {}
    locate = locator(path.parent)
    for place, record in read_records(path):
        task = _parse(place, record, task_type, locate)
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
    place: str, record: dict[str, Any], task_type: TypeOfKind, locate: Callable[[Path], Path]
) -> Task:
    if record.get("format", FORMAT) != FORMAT:
        raise InputError(f"{place}: task format {record['format']!r} needs a newer mendgym")
    try:
        model = task_type(record.get("kind"))
    except LookupError as error:
        raise InputError(f"{place}: {error}") from error
    try:
        ours = {"place": place, "set_name": None}
        return model.model_validate(record | ours, context={"locate": locate, "line": record})
    except ValidationError as error:
        raise InputError(f"{place}: {describe_invalid(error)}") from error
