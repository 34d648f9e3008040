"""Replay: remembering each task's latest success, for when the policy has lost it."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from mendgym.core.policy import Turn
from mendgym.core.task import Task
from mendgym.core.trajectory import Ending, Trajectory
from mendgym.learn.group import Group
from mendgym.learn.state import read_state, write_state

_FILE = "replay.json"


class _Success(BaseModel):
    step: int
    turns: tuple[Turn, ...]
    """With the probabilities that they were sampled under, from which the loss reweighs them."""
    rewards: dict[str, float]


class _Successes(BaseModel):
    by_task: dict[str, _Success] = {}


class ReplayBuffer:
    def __init__(self, max_age: int) -> None:
        self._max_age = max_age
        self._successes = _Successes()

    def recall(self, task: Task) -> Trajectory | None:
        success = self._successes.by_task.get(task.id)
        return Trajectory(task, success.turns, Ending.SOLVED, success.rewards) if success else None

    def observe(self, groups: Sequence[Group], step: int) -> None:
        by_task = self._successes.by_task
        for group in groups:
            if solved := [trajectory for trajectory in group.trajectories if trajectory.solved]:
                best = max(solved, key=lambda trajectory: trajectory.reward or 0.0)
                success = _Success(step=step, turns=best.turns, rewards=dict(best.rewards))
                by_task[best.task.id] = success
        for task_id in [key for key, each in by_task.items() if step - each.step >= self._max_age]:
            del by_task[task_id]

    def save(self, folder: Path) -> None:
        write_state(folder / _FILE, self._successes)

    def restore(self, folder: Path) -> None:
        self._successes = read_state(folder / _FILE, _Successes)
