"""The one rollout function, for training and evaluation alike."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass

from mendgym.core.environment import Environment, Observation, Outcome
from mendgym.core.errors import InfrastructureError
from mendgym.core.phases import phase
from mendgym.core.policy import Conversation, Finish, Message, Policy, Request, Sampling, Turn
from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.core.trajectory import Ending, Trajectory


@dataclass(frozen=True)
class Episode:
    """An episode that has yet to be played."""

    task: Task
    environment: Environment
    seed: int


Player = Callable[[Sequence[Episode]], Coroutine[None, None, list[Trajectory]]]
"""Whatever plays episodes to their ends, as `play` does with a policy."""


async def play(policy: Policy, episodes: Sequence[Episode], sampling: Sampling) -> list[Trajectory]:
    """Plays all episodes to their ends, and returns their trajectories in order.

    They advance turn by turn together, so the policy's batches never depend on timing.
    """
    games = [_Game(episode) for episode in episodes]
    await asyncio.gather(*(game.start() for game in games))
    while waiting := [game for game in games if game.result is None]:
        grading = []
        async for index, turn in policy.replies([game.request() for game in waiting], sampling):
            grading.append(asyncio.create_task(waiting[index].take(turn)))
            with phase("grading"):
                await asyncio.sleep(0)  # Sets the grader going while the policy samples on.
        with phase("grading"):
            await asyncio.gather(*grading)
    return [game.result for game in games if game.result is not None]


class _Game:
    """An episode in progress."""

    def __init__(self, episode: Episode) -> None:
        self._episode = episode
        self._conversation = Conversation(())
        self._turns: list[Turn] = []
        self._transcript: list[Message] = []
        self.result: Trajectory | None = None

    async def start(self) -> None:
        try:
            self._conversation = Conversation.starting_with(await self._episode.environment.start())
            self._transcript += self._conversation.messages
        except InfrastructureError as error:
            self._end(Ending.INFRASTRUCTURE, str(error))

    def request(self) -> Request:
        return Request(self._conversation, derive_seed(self._episode.seed, len(self._turns)))

    async def take(self, turn: Turn) -> None:
        self._turns.append(turn)
        self._transcript.append(Message("assistant", turn.text))
        if turn.finish is Finish.FAILED:
            self._end(Ending.INFRASTRUCTURE, turn.failure)
        elif turn.finish is Finish.NO_ROOM:
            self._end(Ending.OUT_OF_CONTEXT, "The conversation outgrew the model's context.")
        elif turn.finish is Finish.LENGTH:
            # Never graded: half a reply can be a valid answer that the policy did not mean.
            self._end(Ending.TRUNCATED, "The reply reached the token limit.")
        else:
            try:
                self._advance(turn, await self._episode.environment.step(turn.text))
            except InfrastructureError as error:
                self._end(Ending.INFRASTRUCTURE, str(error))

    def _advance(self, turn: Turn, response: Observation | Outcome) -> None:
        if isinstance(response, Observation):
            self._conversation = self._conversation.continued(turn.text, response)
            self._transcript += self._conversation.messages[0 if response.restarts else -1 :]
        else:
            ending = (
                Ending.OUT_OF_TURNS if response.out_of_turns else Ending(response.grade.verdict)
            )
            self._end(ending, response.grade.feedback, **response.rewards)

    def _end(self, ending: Ending, feedback: str, /, **rewards: float) -> None:
        task, details = self._episode.task, self._episode.environment.details()
        self.result = Trajectory(
            task, tuple(self._turns), ending, rewards, feedback, tuple(self._transcript), details
        )
