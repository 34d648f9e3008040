"""Curricula: sources of tasks that follow the policy's results."""

import heapq
import random
import statistics
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.learn.group import Group
from mendgym.learn.levels import order_levels
from mendgym.learn.settings import CurriculumSettings
from mendgym.learn.state import read_state, write_state
from mendgym.learn.streams import TaskStream


class _Standing(BaseModel):
    level: str | None = None
    recent: list[float] = []
    """Pass rates of the latest groups at this level."""


class DifficultyCurriculum:
    """Starts at the easiest level, and moves one up or down on the latest results there."""

    def __init__(
        self, tasks: Sequence[Task], settings: CurriculumSettings, seed: int, number: int = 0
    ) -> None:
        self._settings = settings
        self._seed = seed
        self._file = f"difficulty-{number}.json"
        self._ids = {task.id for task in tasks}
        self._levels = order_levels(tasks, settings.levels)
        self._everything = TaskStream(tasks, seed)
        self._streams = {
            level: TaskStream([task for task in tasks if task.difficulty == level], seed)
            for level in self._levels
        }
        self._standing = _Standing()

    @property
    def level(self) -> str:
        return self._standing.level or self._levels[0]

    def take(self, start: int, count: int) -> list[Task]:
        return [self._stream_for(place).at(place) for place in range(start, start + count)]

    def observe(self, groups: Sequence[Group], step: int) -> None:
        settings = self._settings
        rates = [
            rate
            for task, rate in _results(groups)
            if task.id in self._ids and task.difficulty == self.level
        ]
        recent = self._standing.recent = [*self._standing.recent, *rates][-settings.window :]
        if len(recent) == settings.window:
            mean = statistics.fmean(recent)
            move = (mean > settings.promote_above) - (mean < settings.demote_below)
            rung = self._levels.index(self.level) + move
            if move and 0 <= rung < len(self._levels):
                self._standing = _Standing(level=self._levels[rung])

    def save(self, folder: Path) -> None:
        write_state(folder / self._file, self._standing)

    def restore(self, folder: Path) -> None:
        self._standing = read_state(folder / self._file, _Standing)

    def _stream_for(self, place: int) -> TaskStream[Task]:
        explores = random.Random(derive_seed(self._seed, place)).random() < self._settings.explore
        return self._everything if explores else self._streams[self.level]


class _Learnability(BaseModel):
    """Running means of 4p(1 - p) over groups with pass rate p: 1 at a half, 0 at all or none."""

    tasks: dict[str, float] = {}
    families: dict[str, float] = {}


_TASK_RECENCY, _FAMILY_RECENCY = 0.5, 0.25
"""How much of a running mean the latest group replaces."""


class LearnabilityCurriculum:
    """Prefers tasks that are sometimes solved.

    A short run meets most tasks once at most, so a new task is judged by its family and
    difficulty, and a new family is presumed to be ideal.
    """

    def __init__(
        self, tasks: Sequence[Task], settings: CurriculumSettings, seed: int, number: int = 0
    ) -> None:
        self._tasks = tasks
        self._explore = settings.explore
        self._seed = seed
        self._file = f"learnability-{number}.json"
        self._ids = {task.id for task in tasks}
        self._known = _Learnability()

    def take(self, start: int, count: int) -> list[Task]:
        """Weighted sampling without replacement, as a race of exponential clocks."""
        randomness = random.Random(derive_seed(self._seed, start))
        arrivals = [randomness.expovariate(chance) for chance in self.chances()]
        first = heapq.nsmallest(count, range(len(arrivals)), key=arrivals.__getitem__)
        return [self._tasks[first[number % len(first)]] for number in range(count)]

    def chances(self) -> list[float]:
        """Of each task, in a single draw."""
        scores = [self._score(task) + 1e-9 for task in self._tasks]
        total, explore = sum(scores), self._explore
        return [explore / len(scores) + (1 - explore) * score / total for score in scores]

    def observe(self, groups: Sequence[Group], step: int) -> None:
        known = self._known
        for task, rate in _results(groups):
            if task.id in self._ids:
                seen, family = 4 * rate * (1 - rate), _family(task)
                known.tasks[task.id] = _towards(self._score(task), seen, _TASK_RECENCY)
                so_far = known.families.get(family, 1.0)
                known.families[family] = _towards(so_far, seen, _FAMILY_RECENCY)

    def save(self, folder: Path) -> None:
        write_state(folder / self._file, self._known)

    def restore(self, folder: Path) -> None:
        self._known = read_state(folder / self._file, _Learnability)

    def _score(self, task: Task) -> float:
        return self._known.tasks.get(task.id, self._known.families.get(_family(task), 1.0))


def _family(task: Task) -> str:
    return f"{task.family}/{task.difficulty}"


def _towards(mean: float, latest: float, share: float) -> float:
    return mean + share * (latest - mean)


def _results(groups: Sequence[Group]) -> list[tuple[Task, float]]:
    """Each group's task and pass rate, unless all its episodes were void."""
    rates = ((group, group.pass_rate) for group in groups)
    return [(group.trajectories[0].task, rate) for group, rate in rates if rate is not None]
