"""Resets and steps, whichever transport they came by."""

import logging
from collections.abc import Callable, Coroutine, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar

from mendgym.core.errors import InfrastructureError, InputError
from mendgym.core.task import Task
from mendgym.server.anonymous import AnonymousClients
from mendgym.server.backstage import Backstage
from mendgym.server.catalogue import Catalogue
from mendgym.server.code_arena import family_after, unrouted
from mendgym.server.episode import ServedEpisode
from mendgym.server.protocol import Action, RefusalError, Reset, Result, ServerLimits, State
from mendgym.server.sessions import Sessions

logger = logging.getLogger(__name__)

T = TypeVar("T")

_SEND_AN_ID = "send an x-session-id header with each reset and step"


class Service:
    """A `key` names a session. Without one, a client is anonymous."""

    def __init__(self, catalogue: Catalogue, limits: ServerLimits) -> None:
        self.limits = limits
        self.sessions = Sessions(limits)
        self._catalogue = catalogue
        self._anonymous = AnonymousClients(catalogue.arena, limits.idle_seconds)
        self._backstage = Backstage(limits.waiting)

    async def reset(self, key: Hashable | None, request: Reset) -> Result:
        if (request.max_turns or 1) > self.limits.steps:
            raise RefusalError(422, f"max_turns is over the limit of {self.limits.steps} steps")
        task = self._choose(key, request)
        result = await self._begin(_shared(task) if key is None else key, task, request.max_turns)
        if key is None:
            self._anonymous.began(task)
        return result

    async def step(self, key: Hashable | None, action: Action) -> Result:
        if key is not None:
            return await self._step(key, action)
        if action.proposed_fix is not None:
            return await self._grade_alone(action.proposed_fix, action)
        tasks = self._anonymous.tasks()
        tasks = [task for task in tasks if action.text is not None or task.kind == "sql"]
        if not tasks:
            raise RefusalError(400, "there is no episode, or it is over; reset first")
        if len(tasks) > 1:
            raise RefusalError(400, f"{len(tasks)} tasks are being played; {_SEND_AN_ID}")
        (task,) = tasks
        session = self.sessions.find(_shared(task))
        if session and session.episode and session.episode.last.done:  # By another of its clients.
            await self._begin(_shared(task), task, session.episode.max_turns)
        result = await self._step(_shared(task), action)
        self._anonymous.stepped(task, result.done)
        return result

    def state(self, key: Hashable | None) -> State:
        if key is None and len(tasks := self._anonymous.tasks()) == 1:
            key = _shared(tasks[0])
        session = self.sessions.find(key)
        if session is None or (episode := session.episode) is None:
            return State()
        return State(
            episode_id=episode.id,
            task_id=episode.task.id,
            step_count=episode.steps,
            done=episode.last.done,
        )

    async def listing(self, name: str | None) -> list[dict[str, Any]]:
        async def list_tasks() -> list[dict[str, Any]]:
            return self._catalogue.listing(name)

        return await self._perform(list_tasks)

    def close(self) -> None:
        self._backstage.close()

    def _choose(self, key: Hashable | None, request: Reset) -> Task:
        if request.task_id == "auto":
            return self._catalogue.choose(family_after(self._end_episode(key)), request.seed)
        task = self._catalogue.choose(request.task_id, request.seed)  # A refusal ends nothing.
        self._end_episode(key)
        return task

    def _end_episode(self, key: Hashable | None) -> Sequence[float]:
        """Returns the session's latest rewards, among which the episode's last now counts."""
        if key is None:
            return self._anonymous.rewards
        if (session := self.sessions.find(key)) is None:
            return ()
        if session.episode and session.episode.last.reward is not None:
            session.rewards.append(session.episode.last.reward)
        session.episode = None
        return session.rewards

    async def _begin(self, key: Hashable, task: Task, max_turns: int | None) -> Result:
        self.sessions.open(key)
        async with self.sessions.using(key) as session:
            episode = ServedEpisode(task, max_turns, key if isinstance(key, str) else None)
            result = await self._perform(episode.start)
            session.episode = episode
        return result

    async def _step(self, key: Hashable, action: Action) -> Result:
        async with self.sessions.using(key) as session:
            if (episode := session.episode) is None:
                raise RefusalError(400, "there is no episode; reset first")
            if episode.steps >= self.limits.steps:
                raise RefusalError(400, f"an episode has at most {self.limits.steps} steps")
            return await self._perform(partial(episode.step, action))

    async def _grade_alone(self, fix: str, action: Action) -> Result:
        """Nothing is remembered between an anonymous client's programs."""
        tasks = self._anonymous.candidates_for(fix)
        if len(tasks) != 1:
            return unrouted(
                f"Cannot tell which task this is for, of {len(tasks)} that it could be. "
                f"Keep the name of the task's function, or {_SEND_AN_ID}."
            )
        result = await self._perform(partial(ServedEpisode(tasks[0]).step, action))
        self._anonymous.stepped(tasks[0], result.done)
        self._anonymous.rewards.append(result.reward or 0.0)
        return result

    async def _perform(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        try:
            return await self._backstage.run(work)
        except InfrastructureError as error:
            logger.warning("An episode failed: %s", error)
            raise RefusalError(503, f"no verdict was reached: {error}") from error
        except InputError as error:
            logger.warning("%s", error)  # It may quote a hidden test, so it stays here.
            raise RefusalError(409, "this task cannot be graded; see the server's log") from error


def _shared(task: Task) -> Hashable:
    """The key of the one session that a task's anonymous clients have."""
    return ("anonymous", task.id)
