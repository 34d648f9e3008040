"""Whatever a plug-in environment plays, as a kind of task."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

from mendgym.core.blocking import wait_for
from mendgym.core.environment import Environment, Outcome
from mendgym.core.errors import InfrastructureError
from mendgym.core.grade import Grade
from mendgym.core.kind import Kind
from mendgym.kinds.custom.environment import CheckedEnvironment
from mendgym.kinds.custom.task import CustomTask


class CustomKind(Kind[CustomTask]):
    task_type = CustomTask
    builtin_sets = MappingProxyType({})

    def environment(self, task: CustomTask, max_turns: int) -> Environment:
        return CheckedEnvironment(task, max_turns)

    def grade(self, task: CustomTask, answer: str) -> Grade:
        environment = self.environment(task, max_turns=1)

        async def play() -> Grade:
            await environment.start()
            outcome = await environment.step(answer)
            assert isinstance(outcome, Outcome)  # Its one turn is over.
            return replace(outcome.grade, parts=outcome.rewards)

        return wait_for(play())

    def reference_reply(self, task: CustomTask) -> str | None:
        reference = getattr(task.as_written(), "reference", None)
        return reference if isinstance(reference, str) else None

    def require_playable(self, task: CustomTask) -> None:
        try:
            wait_for(self.environment(task, max_turns=1).start())
        except InfrastructureError as error:
            raise InfrastructureError(f"{task.label} did not start: {error}") from error

    def flaw(self, task: CustomTask) -> str | None:
        reference = self.reference_reply(task)
        if reference is not None and not (grade := self.grade(task, reference)).solved:
            return f"the reference does not pass: {grade.feedback}"
        return None

    def cheats(self, task: CustomTask) -> Mapping[str, str]:
        return {"is empty": "", "repeats the statement": task.statement}
