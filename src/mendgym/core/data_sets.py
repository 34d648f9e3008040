"""Turning the records of a public data set into tasks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from mendgym.core.errors import InputError, describe_invalid
from mendgym.core.files import read_data_set
from mendgym.core.task import Task

Importer = Callable[[Path], list[Task]]


class Record(BaseModel, ABC):
    """The fields that an importer needs of one format. Others are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @abstractmethod
    def task(self, name: str) -> Task:
        """`name` is an id for records that have none."""


def importer(record_type: type[Record]) -> Importer:
    def read(path: Path) -> list[Task]:
        tasks: dict[str, Task] = {}
        for number, (place, fields) in enumerate(read_data_set(path), start=1):
            try:
                task = record_type.model_validate(fields).task(f"{path.stem}-{number}")
            except ValidationError as error:
                raise InputError(f"{place}: {describe_invalid(error)}") from error
            if tasks.setdefault(task.id, task) is not task:
                raise InputError(f"{place}: the id {task.id!r} is used twice")
        if not tasks:
            raise InputError(f"{path} holds no records")
        return list(tasks.values())

    return read
