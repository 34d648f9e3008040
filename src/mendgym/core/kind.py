"""A kind of task: everything that mendgym needs to know about one sort of repair."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Generic, TypeVar

from mendgym.core.environment import Environment
from mendgym.core.grade import Grade
from mendgym.core.task import Task

TaskT = TypeVar("TaskT", bound=Task)


class Kind(ABC, Generic[TaskT]):
    task_type: type[TaskT]
    builtin_sets: Mapping[str, Path]
    sandboxed: bool = False
    """Whether it grades in other processes, so that several threads can usefully call it."""

    @abstractmethod
    def environment(self, task: TaskT, max_turns: int) -> Environment: ...

    @abstractmethod
    def grade(self, task: TaskT, answer: str) -> Grade:
        """Judges a model's reply, with or without a code fence."""

    @abstractmethod
    def reference_reply(self, task: TaskT) -> str | None:
        """A first reply that solves the task, for training to imitate; None if none is known."""

    @abstractmethod
    def require_playable(self, task: TaskT) -> None:
        """Raises InputError if the task cannot be graded. Quick enough to precede every run."""

    @abstractmethod
    def flaw(self, task: TaskT) -> str | None:
        """Why the task is unsound; None if its reference passes and its broken version fails."""

    @abstractmethod
    def cheats(self, task: TaskT) -> Mapping[str, str]:
        """Wrong answers that weak tests would accept, each under a phrase for what it does."""
