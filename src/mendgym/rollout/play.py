"""Playing episodes, in groups of the same task, for training and evaluation alike."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from mendgym.core.blocking import wait_for
from mendgym.core.environment import Environment, Observation, Outcome
from mendgym.core.errors import InfrastructureError
from mendgym.core.phases import phase
from mendgym.core.policy import Conversation, Finish, Message, Policy, Request, Sampling, Turn
from mendgym.core.ranks import shared_out
from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.core.trajectory import Ending, Trajectory
from mendgym.kinds.registry import kind_of
from mendgym.rollout.rewards import Rewarder
from mendgym.rollout.settings import RolloutSettings


@dataclass(frozen=True)
class Episode:
    """An episode that has yet to be played."""

    task: Task
    environment: Environment
    seed: int


Player = Callable[[Sequence[Episode]], Coroutine[None, None, list[Trajectory]]]
"""Whatever plays episodes to their ends, as `play` does with a policy."""

_GRADER_ALONE = Rewarder()
_IN_TRANSIT = Task(id="-", kind="", statement="")
"""Every rank has the tasks already, and a plug-in's cannot be sent."""


def play_groups(
    policy: Policy,
    tasks: Sequence[Task],
    sampling: Sampling,
    *,
    size: int,
    max_turns: int,
    seed: int,
    rewarder: Rewarder = _GRADER_ALONE,
) -> list[list[Trajectory]]:
    """`size` episodes of each task. One that is listed twice gets new episodes the second time."""
    player = model_player(policy, sampling)
    return groups_by(player, tasks, size=size, max_turns=max_turns, seed=seed, rewarder=rewarder)


def groups_by(
    player: Player,
    tasks: Sequence[Task],
    *,
    size: int,
    max_turns: int,
    seed: int,
    rewarder: Rewarder = _GRADER_ALONE,
) -> list[list[Trajectory]]:
    """Ranks share out the groups, and each gets them all."""
    samples: defaultdict[str, Iterator[int]] = defaultdict(count)
    seeds = [[derive_seed(seed, t.id, next(samples[t.id])) for _ in range(size)] for t in tasks]

    def play_share(numbers: Sequence[int]) -> list[list[Trajectory]]:
        episodes = [
            Episode(
                tasks[number], kind_of(tasks[number]).environment(tasks[number], max_turns), own
            )
            for number in numbers
            for own in seeds[number]
        ]
        played = wait_for(player(episodes))
        groups = (played[start : start + size] for start in range(0, len(played), size))
        return [_of_task(_IN_TRANSIT, rewarder.of_group(group)) for group in groups]

    groups = shared_out(play_share, range(len(tasks)))
    return rewarder.of_batch(list(map(_of_task, tasks, groups)))


def _of_task(task: Task, group: Sequence[Trajectory]) -> list[Trajectory]:
    return [replace(each, task=task) for each in group]


def play_greedily(
    policy: Policy,
    tasks: Sequence[Task],
    rollout: RolloutSettings,
    rewarder: Rewarder = _GRADER_ALONE,
) -> list[Trajectory]:
    greedy, turns = Sampling(rollout.max_tokens, temperature=0.0), rollout.max_turns
    groups = play_groups(policy, tasks, greedy, size=1, max_turns=turns, seed=0, rewarder=rewarder)
    return [only for (only,) in groups]


def model_player(policy: Policy, sampling: Sampling) -> Player:
    return partial(play, policy, sampling=sampling)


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
        seed = derive_seed(self._episode.seed, len(self._turns))
        return Request(self._conversation, seed, self._episode.environment.is_futile)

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
