"""The `package` task: a broken function, and the repository whose tests judge its repair."""

from functools import lru_cache
from typing import Literal

from pydantic import Field, field_validator

from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task, TaskPath
from mendgym.kinds.migration.task import MigrationTask, Side, split_command


class PackageTask(Task):
    kind: Literal["package"] = "package"
    source: TaskPath
    """The working repository."""
    environment: Side
    test_command: str
    tests: tuple[str, ...] = Field(min_length=1)
    """Those that must pass, by name."""
    time_limit: float = Field(default=600, gt=0, le=3600)
    path: str
    function: str
    """With its class, as in `Cart.total`."""
    broken: str
    reference: str
    failure: str
    """What the tests say of the broken function."""

    @field_validator("test_command")
    @classmethod
    def _has_a_known_runner(cls, command: str) -> str:
        split_command(command)
        return command

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def repository(self) -> MigrationTask:
        """As a migration that upgrades nothing, whose verdict it shares."""
        return _repository(
            self.source, self.environment, self.test_command, self.tests, self.time_limit
        )

    @property
    def cluster(self) -> str:
        return f"package:{derive_seed(*self.reference.split()):x}"


@lru_cache(maxsize=64)
def _repository(
    source: TaskPath, side: Side, command: str, tests: tuple[str, ...], time_limit: float
) -> MigrationTask:
    return MigrationTask(
        id=source.name,
        statement="",
        source=source,
        old=side,
        new=side,
        test_command=command,
        tests=tests,
        time_limit=time_limit,
    )
