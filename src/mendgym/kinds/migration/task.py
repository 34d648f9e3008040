"""The `migration` task: a repository that an upgrade broke, and an agent's budget to repair it."""

from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from mendgym.core.seeds import derive_seed
from mendgym.kinds.repository.task import RepositoryTask


class MigrationTask(RepositoryTask):
    kind: Literal["migration"] = "migration"
    max_steps: PositiveInt = 30
    max_test_runs: PositiveInt = 10
    research_steps: NonNegativeInt = 0
    template: str | None = None
    change: str | None = None
    """The name, member or keyword that a mined task depends on. Such tasks are split by family."""
    prompt: Literal["compact", "plain"] | None = Field(default=None, exclude=True)
    """Set by a run's `tasks.prompt`. None is the standard one."""
    renaming: int | None = Field(default=None, exclude=True)
    """For a renamed copy, the seed of the names under which the compact episode shows it."""

    @property
    def fingerprint(self) -> int:
        """A released run's tasks had the plain prompt before it had a name."""
        if self.prompt == "plain":
            return self.model_copy(update={"prompt": None}).fingerprint
        return super().fingerprint

    @property
    def cluster(self) -> str:
        return self.origin if self.change else f"{self.origin}:{self.family}"

    @property
    def origin(self) -> str:
        if self.change:
            return f"change:{self.family}"
        if isinstance(self.source, Path):
            return f"repository:{self.template or self.source.name}"
        written = self.source or f"{derive_seed(str(self.files)):x}"
        return f"repository:{self.template or written.partition('==')[0]}"
