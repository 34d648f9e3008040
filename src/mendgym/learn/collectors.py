"""Collectors: where each step's training material comes from.

They hold no state. What a step collects follows from the seed, its position and the policy.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from mendgym.core.policy import Sampling, Turn
from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.core.trajectory import Trajectory
from mendgym.kinds.registry import kind_of
from mendgym.learn.advantages import group_advantages
from mendgym.learn.trainable import TrainablePolicy
from mendgym.rollout.groups import first_conversation, play_groups
from mendgym.rollout.settings import RolloutSettings
from mendgym.runs.position import Position


@dataclass(frozen=True)
class Group:
    """What one task contributes to a step: episodes to compare, turns to imitate, or both."""

    trajectories: Sequence[Trajectory] = ()
    demonstration: Sequence[Turn] = ()

    @cached_property
    def advantages(self) -> list[float]:
        return group_advantages([trajectory.reward for trajectory in self.trajectories])

    @property
    def informative(self) -> bool:
        return any(self.advantages)


class Collector(Protocol):
    def collect(self, position: Position) -> list[Group]: ...


class TaskStream:
    """The tasks over and over, reshuffled for each epoch."""

    def __init__(self, tasks: Sequence[Task], seed: int) -> None:
        self._tasks = tasks
        self._seed = seed
        self._epoch, self._order = -1, list(tasks)

    def take(self, start: int, count: int) -> list[Task]:
        return [self._at(place) for place in range(start, start + count)]

    def _at(self, place: int) -> Task:
        epoch, index = divmod(place, len(self._tasks))
        if epoch != self._epoch:
            shuffler = random.Random(derive_seed(self._seed, epoch))
            self._epoch, self._order = epoch, shuffler.sample(self._tasks, len(self._tasks))
        return self._order[index]


@dataclass(frozen=True)
class ReferenceCollector:
    """Supervised learning: the reference of every task, and no episodes."""

    policy: TrainablePolicy
    tasks: TaskStream
    tasks_per_step: int
    max_turns: int

    def collect(self, position: Position) -> list[Group]:
        tasks = self.tasks.take(position.tasks, self.tasks_per_step)
        return [Group((), [demonstrate(self.policy, task, self.max_turns)]) for task in tasks]


@dataclass(frozen=True)
class EpisodeCollector:
    """Reinforcement learning: a group of episodes for every task."""

    policy: TrainablePolicy
    tasks: TaskStream
    settings: RolloutSettings
    seed: int
    guided: bool = False

    def collect(self, position: Position) -> list[Group]:
        settings = self.settings
        played = play_groups(
            self.policy,
            self.tasks.take(position.tasks, settings.tasks_per_step),
            Sampling(settings.max_tokens, settings.temperature),
            size=settings.group_size,
            max_turns=settings.max_turns,
            seed=derive_seed(self.seed, position.step),
        )
        return [Group(trajectories, self._guidance(trajectories)) for trajectories in played]

    def _guidance(self, trajectories: Sequence[Trajectory]) -> list[Turn]:
        results = [trajectory.solved for trajectory in trajectories if not trajectory.void]
        if self.guided and results and not any(results):
            return [demonstrate(self.policy, trajectories[0].task, self.settings.max_turns)]
        return []


def demonstrate(policy: TrainablePolicy, task: Task, max_turns: int) -> Turn:
    return policy.imitate(first_conversation(task, max_turns), kind_of(task).reference_reply(task))
