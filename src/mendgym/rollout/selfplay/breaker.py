"""The breaker's episode: see working code, and reply with one move."""

import asyncio
from collections.abc import Mapping, Sequence

from mendgym.core.breaking import Break, Breakage, InvalidMoveError, Move
from mendgym.core.environment import Environment, Observation, Outcome
from mendgym.core.errors import InputError
from mendgym.core.grade import Grade, Verdict
from mendgym.core.task import Task
from mendgym.kinds.registry import kind_of

_OPENING = '{"primitive_type": "'


def breakage_of(task: Task) -> Breakage[Task]:
    if (breakage := kind_of(task).breakage) is None:
        raise InputError(f"{task.label}: a breaker needs drift, python or sql tasks")
    return breakage


def originals(tasks: Sequence[Task]) -> list[Task]:
    """One task for each working script, program or query."""
    distinct: dict[str, Task] = {}
    for task in tasks:
        breakage_of(task)
        if not kind_of(task).reference_replies(task):
            raise InputError(f"{task.label}: a breaker needs a reference to break")
        distinct.setdefault(task.cluster, task)
    return list(distinct.values())


def brief(task: Task) -> Observation:
    breakage = breakage_of(task)
    return Observation(breakage.describe(task), breakage.rules, _OPENING, stop=("}}",))


class BreakerEnvironment(Environment):
    """It is solved by a valid break. The reward comes later, from the repairer's attempts."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self.move: Move | None = None
        self.made: Break | None = None

    async def start(self) -> Observation:
        return brief(self._task)

    async def step(self, reply: str) -> Outcome:
        try:
            self.move = Move.read(reply)
            self.made = await self._apply(self.move)
        except InvalidMoveError as error:
            verdict = Verdict.WRONG if self.move else Verdict.UNPARSABLE
            return Outcome(Grade(verdict, f"Not a valid break: {error}"), {})
        return Outcome(Grade(Verdict.SOLVED, "A valid break."), {})

    def details(self) -> Mapping[str, str | int]:
        return {"role": "breaker"} | ({"made": self.made.task.id} if self.made else {})

    async def _apply(self, move: Move) -> Break:
        apply = breakage_of(self._task).apply
        if kind_of(self._task).sandboxed:
            return await asyncio.to_thread(apply, self._task, move)
        return apply(self._task, move)
