"""Migration as a kind of task."""

from collections.abc import Mapping, Sequence
from random import Random

from mendgym.core.data_sets import Importer
from mendgym.core.environment import Environment
from mendgym.core.errors import BrokenTaskError, InputError
from mendgym.core.fixing import FixRequest, FixTarget
from mendgym.core.grade import Grade
from mendgym.core.kind import Kind
from mendgym.core.making import MakeRequest, NewTasks
from mendgym.core.task import Prompt
from mendgym.kinds.migration import grader
from mendgym.kinds.migration.agent.environment import MigrationEnvironment
from mendgym.kinds.migration.agent.lines import LineEnvironment
from mendgym.kinds.migration.agent.renaming import RenamedEnvironment
from mendgym.kinds.migration.agent.teacher import reference_calls, reference_line
from mendgym.kinds.migration.builtin import SETS
from mendgym.kinds.migration.cheats import cheats
from mendgym.kinds.migration.task import MigrationTask


class MigrationKind(Kind[MigrationTask]):
    task_type = MigrationTask
    builtin_sets = SETS
    has_generator = True
    sandboxed = True

    def environment(self, task: MigrationTask, max_turns: int) -> Environment:
        if task.prompt != "compact":
            if task.renaming is not None:
                raise InputError("renamed copies of migration tasks need tasks.prompt=compact")
            return MigrationEnvironment(task, max_turns)
        lines = LineEnvironment(task, max_turns)
        return lines if task.renaming is None else RenamedEnvironment(lines, task.renaming)

    def grade(self, task: MigrationTask, answer: str) -> Grade:
        return grader.grade_diff(task, self.reply_format(task).read(answer))

    def reference_replies(self, task: MigrationTask) -> Sequence[str]:
        return reference_line(task) if task.prompt == "compact" else reference_calls(task)

    def require_playable(self, task: MigrationTask) -> None:
        try:
            grader.require_broken(task)
        except BrokenTaskError as cause:
            raise BrokenTaskError(f"{task.label}: {cause}") from cause

    def flaw(self, task: MigrationTask) -> str | None:
        return grader.flaw(task)

    def cheats(self, task: MigrationTask) -> Mapping[str, str]:
        return cheats(task)

    def caveats(self, task: MigrationTask) -> Sequence[str]:
        return grader.caveats(task)

    def with_research(self, task: MigrationTask, steps: int) -> MigrationTask:
        return task.model_copy(update={"research_steps": steps})

    def with_prompt(self, task: MigrationTask, prompt: Prompt) -> MigrationTask:
        return task.model_copy(update={"prompt": None if prompt == "standard" else prompt})

    def renamed(self, task: MigrationTask, randomness: Random) -> MigrationTask:
        return task.model_copy(update={"renaming": randomness.getrandbits(32)})

    def claims_make(self, request: MakeRequest) -> bool:
        return bool(request.repository or request.upgrade or request.since)

    def make_tasks(self, request: MakeRequest) -> NewTasks:
        from mendgym.kinds.migration.making import from_library, from_repository, from_templates

        if request.repository:
            return from_repository(request.repository, request)
        return from_library(request) if self.claims_make(request) else from_templates(request)

    def importers(self) -> Mapping[str, Importer]:
        from mendgym.kinds.migration.importers import IMPORTERS

        return IMPORTERS

    def claims_fix(self, request: FixRequest) -> bool:
        return bool(request.upgrade)

    def fix_targets(self, request: FixRequest) -> Sequence[FixTarget]:
        from mendgym.kinds.migration.fixing import RepositoryTarget

        return [RepositoryTarget.of(request)]
