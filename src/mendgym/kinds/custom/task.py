"""A task for a plug-in environment."""

from functools import cache
from typing import ClassVar

from pydantic import ConfigDict

from mendgym.core.plugins import ENVIRONMENTS, load_plugin
from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task


class CustomTask(Task):
    """Every further field of its line is an attribute."""

    model_config = ConfigDict(extra="allow")

    played_by: ClassVar[str]
    """Of the class, so that a task file cannot name code to run."""

    @property
    def cluster(self) -> str:
        """By content, because ids such as "1" recur in unrelated files."""
        fields = sorted((self.model_extra or {}).items())
        return f"{self.kind}:{derive_seed(self.statement, repr(fields)):x}"


@cache
def task_type_for(environment: str) -> type[CustomTask]:
    load_plugin(environment, ENVIRONMENTS)

    class PlayedTask(CustomTask):
        played_by = environment

    return PlayedTask
