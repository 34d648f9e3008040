"""A policy: whatever answers a batch of conversations."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal, Protocol, Self

from mendgym.core.chats import Message as Message
from mendgym.core.environment import Observation
from mendgym.core.tools import Tool

Role = Literal["repairer", "breaker"]


@dataclass(frozen=True)
class Conversation:
    """The messages so far, and the frame for the reply that is due."""

    messages: tuple[Message, ...]
    opening: str = ""
    stop: tuple[str, ...] = ()
    tools: tuple[Tool, ...] = field(default=(), repr=False)

    @classmethod
    def starting_with(cls, observation: Observation) -> Self:
        system = (Message("system", observation.system),) if observation.system else ()
        messages = (*system, *observation.history, Message("user", observation.text))
        return cls(messages, observation.opening, observation.stop, observation.tools)

    def continued(self, reply: str, observation: Observation) -> Self:
        if observation.restarts:
            return self.starting_with(observation)
        messages = (*self.messages, Message("assistant", reply), Message("user", observation.text))
        return type(self)(messages, observation.opening, observation.stop, self.tools)

    def shortened(self) -> Self | None:
        """Without its oldest call and result. The task and the latest result always stay.

        None where nothing can go. Only an agent may forget, because its tools can look again.
        """
        calls = [n for n, message in enumerate(self.messages) if message.role == "assistant"]
        if not self.tools or len(calls) < 2:
            return None
        return replace(self, messages=self.messages[: calls[0]] + self.messages[calls[1] :])


@dataclass(frozen=True)
class Request:
    conversation: Conversation
    seed: int
    is_futile: Callable[[str], bool] = field(default=lambda _: False, compare=False, repr=False)
    """As `Environment.is_futile`."""


@dataclass(frozen=True)
class Sampling:
    max_tokens: int
    temperature: float = 1.0
    """Zero is greedy."""
    top_p: float = 1.0
    denoising: Mapping[str, object] = field(default_factory=dict, hash=False)
    """Changes to a diffusion model's own settings."""


class Finish(StrEnum):
    STOP = "stop"  # an end token or a stop string
    LENGTH = "length"  # the reply reached its token limit
    NO_ROOM = "no_room"  # the conversation has outgrown the model's context; nothing was sampled
    FAILED = "failed"  # the model's server gave no reply


@dataclass(frozen=True)
class Turn:
    """One reply. A trainable policy fills in the tokens, which are never rebuilt from the text."""

    text: str
    finish: Finish
    context_ids: tuple[int, ...] = ()
    sampled_ids: tuple[int, ...] = ()
    logprobs: tuple[float, ...] = ()
    """The sampler's own, one for each sampled id."""
    policy_version: int = 0
    role: Role = "repairer"
    step_map: tuple[int, ...] = ()
    """Where tokens are not decided one by one: the step, from zero, that decided each."""
    overrun: tuple[tuple[int, int], ...] = ()
    """The rest of its last block, as (token, step): not in the reply, but seen in drawing it."""
    seconds: float | None = None
    """How long a model's server took."""
    cached: bool = False
    failure: str = ""
    ignored_settings: tuple[str, ...] = ()
    """Those of `Sampling` that a served model would not take."""


class Policy(Protocol):
    def replies(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> AsyncIterator[tuple[int, Turn]]:
        """One turn for each request, as soon as it is ready, after that request's index."""
