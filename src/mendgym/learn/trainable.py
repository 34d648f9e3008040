"""What learning needs of a policy, beyond its replies."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from torch import nn

from mendgym.core.policy import Conversation, Policy, Turn
from mendgym.policies.local.engine import Scores


class TrainablePolicy(Policy, Protocol):
    def imitate(self, conversation: Conversation, reply: str) -> Turn: ...

    def score(self, turns: Sequence[Turn], temperature: float, budget: int) -> Iterator[Scores]: ...

    def trainable_weights(self) -> dict[str, nn.Parameter]: ...

    def weights_changed(self, version: int) -> None: ...
