"""A served episode, which answers each action in the dialect that it came in."""

import uuid
from typing import Any, Protocol

from mendgym.core.environment import Observation, Outcome
from mendgym.core.task import Task
from mendgym.kinds.python.task import PythonTask
from mendgym.kinds.registry import kind_of
from mendgym.kinds.sql.task import SqlTask
from mendgym.server.code_arena import CodeArena
from mendgym.server.protocol import Action, RefusalError, Result, Seen
from mendgym.server.sql_debugging import SqlDebugging


class Dialect(Protocol):
    async def start(self) -> Result: ...

    async def step(self, action: Action) -> Result: ...


class ServedEpisode:
    def __init__(self, task: Task, max_turns: int | None = None, name: str | None = None) -> None:
        self.id = name or uuid.uuid4().hex
        self.task = task
        self.max_turns = max_turns
        self.steps = 0
        self.last = Result(observation={})
        self._dialects: dict[str, Dialect] = {"text": _Text(task, max_turns or 1)}
        if max_turns is None and isinstance(task, PythonTask):
            self._dialects["proposed_fix"] = CodeArena(task)
        if max_turns is None and isinstance(task, SqlTask):
            self._dialects["action_type"] = SqlDebugging(task)

    async def start(self) -> Result:
        """With the fields of every dialect, since the client has not yet shown which it speaks."""
        seen: dict[str, Any] = {}
        for dialect in self._dialects.values():
            seen |= (await dialect.start()).observation
        return Result(observation=seen)

    async def step(self, action: Action) -> Result:
        if self.last.done:
            raise RefusalError(400, "the episode is over; reset to start another")
        if action.dialect not in self._dialects:
            known = " or ".join(map(repr, self._dialects))
            raise RefusalError(422, f"this episode takes {known}, not {action.dialect!r}")
        self.last = await self._dialects[action.dialect].step(action)
        self.steps += 1
        return self.last


class _Text:
    """The very environment that training plays."""

    def __init__(self, task: Task, max_turns: int) -> None:
        self._task = task
        self._max_turns = max_turns

    async def start(self) -> Result:
        self._environment = kind_of(self._task).environment(self._task, self._max_turns)
        return self._result(await self._environment.start(), reward=None)

    async def step(self, action: Action) -> Result:
        return self._result(await self._environment.step(action.text or ""), reward=0.0)

    def _result(self, response: Observation | Outcome, reward: float | None) -> Result:
        if isinstance(response, Observation):
            seen = Seen(task_id=self._task.id, **vars(response))
            return Result(observation=seen.model_dump(), reward=reward)
        seen = Seen(
            task_id=self._task.id,
            text=response.grade.feedback,
            solved=response.grade.solved,
            verdict=response.grade.verdict,
            rewards=dict(response.rewards),
            out_of_turns=response.out_of_turns,
            details=dict(self._environment.details()),
        )
        return Result(observation=seen.model_dump(), reward=sum(seen.rewards.values()), done=True)
