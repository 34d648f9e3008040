"""A task for a plug-in environment."""

import copy
from functools import cache
from types import SimpleNamespace
from typing import Any, ClassVar

from pydantic import PrivateAttr

from mendgym.core.plugins import ENVIRONMENTS, load_plugin, short_name
from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task


class CustomTask(Task):
    """Its line may have any further fields."""

    played_by: ClassVar[str]
    """Of the class, so that a task file cannot name code to run."""
    _line: dict[str, Any] = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        self._line = context["line"]

    def as_written(self) -> SimpleNamespace:
        """What a plug-in is given. On a task, our own `label` or `origin` would hide its fields."""
        return SimpleNamespace(**copy.deepcopy(self._line))

    @property
    def fingerprint(self) -> int:
        """With the plug-in's name, but not its path, which may move."""
        return derive_seed(super().fingerprint, short_name(self.played_by))

    @property
    def cluster(self) -> str:
        """By content, because ids such as "1" recur in unrelated files."""
        content = sorted(item for item in self._line.items() if item[0] != "id")
        return f"{derive_seed(repr(content)):x}"


@cache
def task_type_for(environment: str) -> type[CustomTask]:
    load_plugin(environment, ENVIRONMENTS)

    class PlayedTask(CustomTask):
        played_by = environment

    return PlayedTask
