"""What the fast path and the plain path both do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor
from transformers import PreTrainedModel

from mendgym.core.policy import Sampling, Turn
from mendgym.policies.local.pending import PendingReply


@dataclass(frozen=True)
class Scores:
    """One micro-batch of turns, scored with gradients."""

    indices: list[int]
    """Which of the given turns it holds."""
    logprobs: Tensor
    """[tokens]: those turns' sampled tokens, end to end."""


@dataclass(frozen=True)
class States:
    """One micro-batch of turns, read with gradients."""

    indices: list[int]
    hidden: Tensor
    """[tokens, width]: the state that each sampled token was drawn from, which has not seen it."""


class Engine(Protocol):
    model: PreTrainedModel
    """The one that `score` and `states` run."""

    def sample(self, replies: Sequence[PendingReply], sampling: Sampling) -> Iterator[PendingReply]:
        """Extends every reply, and yields each as it finishes."""

    def score(self, turns: Sequence[Turn], temperature: float, budget: int) -> Iterator[Scores]:
        """Every turn once, in micro-batches of about `budget` tokens.

        Each is computed when it is asked for: run its backward pass before taking the next.
        """

    def states(self, turns: Sequence[Turn], budget: int) -> Iterator[States]:
        """In micro-batches, as `score`."""

    def weights_changed(self) -> None: ...
