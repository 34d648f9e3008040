"""Migration as a kind of task."""

from collections.abc import Mapping, Sequence

from mendgym.core.environment import Environment
from mendgym.core.errors import BrokenTaskError
from mendgym.core.grade import Grade
from mendgym.core.kind import Kind
from mendgym.kinds.migration.agent.environment import MigrationEnvironment
from mendgym.kinds.migration.agent.teacher import reference_calls
from mendgym.kinds.migration.builtin import SETS
from mendgym.kinds.migration.cheats import cheats
from mendgym.kinds.migration.judging import grader
from mendgym.kinds.migration.task import MigrationTask


class MigrationKind(Kind[MigrationTask]):
    task_type = MigrationTask
    builtin_sets = SETS
    sandboxed = True

    def environment(self, task: MigrationTask, max_turns: int) -> Environment:
        return MigrationEnvironment(task, max_turns)

    def grade(self, task: MigrationTask, answer: str) -> Grade:
        return grader.grade_diff(task, answer)

    def reference_reply(self, task: MigrationTask) -> None:
        """It takes several calls."""

    def reference_replies(self, task: MigrationTask) -> Sequence[str]:
        return reference_calls(task)

    def require_playable(self, task: MigrationTask) -> None:
        try:
            grader.require_broken(task)
        except BrokenTaskError as cause:
            raise BrokenTaskError(f"{task.label}: {cause}") from cause

    def flaw(self, task: MigrationTask) -> str | None:
        return grader.flaw(task)

    def cheats(self, task: MigrationTask) -> Mapping[str, str]:
        return cheats(task)
