"""An environment: one episode of one task. Text in, text and named rewards out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from mendgym.core.chats import Message
from mendgym.core.grade import Grade, Verdict
from mendgym.core.tools import Tool


@dataclass(frozen=True)
class Observation:
    """The next message to the model, with the opening and stop strings for its reply."""

    text: str
    system: str | None = None
    """Standing instructions. Read only where a conversation begins."""
    opening: str = ""
    """The reply's first characters, written for the policy. They are context, never trained."""
    stop: tuple[str, ...] = ()
    """Strings that end the reply when they follow the opening."""
    tools: tuple[Tool, ...] = ()
    """What the policy may call from here on. Read with `system`."""
    restarts: bool = False
    """Begins a new conversation, as a first observation does."""
    history: tuple[Message, ...] = ()
    """Messages that come before `text`, such as worked examples. Read with `system`."""


@dataclass(frozen=True)
class Outcome:
    """The end of an episode: its grade and its named rewards."""

    grade: Grade
    rewards: Mapping[str, float]
    out_of_turns: bool = False

    @classmethod
    def of(cls, solved: bool, feedback: str = "", **rewards: float) -> Self:
        """Without named rewards, a solved episode earns 1 as `correct`."""
        grade = Grade(Verdict.SOLVED if solved else Verdict.WRONG, str(feedback), rewards)
        return cls(grade, grade.rewards)


class Environment(ABC):
    """One episode of one task. If a method raises InfrastructureError, the episode is left out."""

    @abstractmethod
    async def start(self) -> Observation: ...

    @abstractmethod
    async def step(self, reply: str) -> Observation | Outcome:
        """Takes the policy's whole reply, opening included."""

    def is_futile(self, reply: str) -> bool:
        """Whether that next reply is sure to fail, as far as can be told without grading it.

        A local model's greedy decoding then looks for its next best. Sampling is never affected.
        """
        return False

    def details(self) -> Mapping[str, Any]:
        """JSON values for the episode's record, however it ended: the final diff, for one."""
        return {}
