"""Collectors: where each step's training material comes from.

They hold no state. What a step collects follows from the seed, its position and the policy.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from mendgym.core.policy import Sampling, Turn
from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.core.trajectory import Trajectory
from mendgym.learn.advantages import group_advantages
from mendgym.learn.demonstrations import Demonstration, from_reference
from mendgym.learn.trainable import TrainablePolicy
from mendgym.rollout.groups import play_groups
from mendgym.rollout.settings import RolloutSettings
from mendgym.runs.position import Position

T = TypeVar("T")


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

    @property
    def episodes(self) -> int:
        """Those played. An example that is only imitated counts as one."""
        return len(self.trajectories) or 1


class Collector(Protocol):
    def collect(self, position: Position) -> list[Group]: ...


class TaskStream(Generic[T]):
    """The tasks, or their demonstrations, over and over, reshuffled for each epoch."""

    def __init__(self, tasks: Sequence[T], seed: int) -> None:
        self._tasks = tasks
        self._seed = seed
        self._epoch, self._order = -1, list(tasks)

    def take(self, start: int, count: int) -> list[T]:
        return [self._at(place) for place in range(start, start + count)]

    def _at(self, place: int) -> T:
        epoch, index = divmod(place, len(self._tasks))
        if epoch != self._epoch:
            shuffler = random.Random(derive_seed(self._seed, epoch))
            self._epoch, self._order = epoch, shuffler.sample(self._tasks, len(self._tasks))
        return self._order[index]


@dataclass(frozen=True)
class DemonstrationCollector:
    """Supervised learning: examples to imitate, and no episodes."""

    policy: TrainablePolicy
    examples: TaskStream[Demonstration]
    examples_per_step: int

    def collect(self, position: Position) -> list[Group]:
        examples = self.examples.take(position.tasks, self.examples_per_step)
        return [Group((), example.turns(self.policy)) for example in examples]


@dataclass(frozen=True)
class EpisodeCollector:
    """Reinforcement learning: a group of episodes for every task."""

    policy: TrainablePolicy
    tasks: TaskStream[Task]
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
        if not self.guided or not results or any(results):
            return []
        reference = from_reference(trajectories[0].task, self.settings.max_turns)
        return reference.turns(self.policy) if reference else []
