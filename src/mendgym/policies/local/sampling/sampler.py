"""What every sampler does, the replies that it extends, and the draw of their tokens."""

import random
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Protocol, Self

import torch
from torch import Tensor

from mendgym.core.errors import InfrastructureError
from mendgym.core.policy import Finish, Sampling


@dataclass(eq=False)
class PendingReply:
    context: tuple[int, ...]
    rng: random.Random
    """Its own, so that what is drawn does not depend on the rest of the batch."""
    max_tokens: int
    is_complete: Callable[[Sequence[int]], bool]
    follows_up: bool = False
    """Whether its conversation has had a reply before."""
    stop: tuple[str, ...] = ()
    """The strings that `is_complete` looks for, for a sampler that cannot call it."""
    is_futile: Callable[[Sequence[int]], bool] = lambda _: False
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    runners_up: list[tuple[int, float]] = field(default_factory=list)
    """If it is greedy: each token's runner-up, with its log-probability."""
    step_map: list[int] = field(default_factory=list)
    overrun: list[tuple[int, int]] = field(default_factory=list)
    finish: Finish | None = None

    def append(self, token: int, logprob: float) -> None:
        self.tokens.append(token)
        self.logprobs.append(logprob)
        if self.is_complete(self.tokens):
            self.finish = Finish.STOP
        elif len(self.tokens) >= self.max_tokens:
            self.finish = Finish.LENGTH


class Sampler(Protocol):
    def sample(self, replies: Sequence[PendingReply], sampling: Sampling) -> Iterator[PendingReply]:
        """Extends every reply, and yields each as it finishes."""

    def release(self) -> None:
        """Drops all that it derived from the weights, which may change before it samples again."""


class RemoteSampler(Protocol):
    """One that samples elsewhere, from a copy of its policy's weights."""

    def sample(
        self, replies: Sequence[PendingReply], sampling: Sampling
    ) -> AsyncIterator[PendingReply]: ...

    def weights_changed(self, version: int) -> None: ...

    def for_twin(self, twin: Any) -> Self: ...


def draw_next(
    replies: Sequence[PendingReply], logits: Tensor, rows: Sequence[int], sampling: Sampling
) -> None:
    """Gives each reply one more token, drawn from its row of `logits` [rows, vocabulary].

    Its recorded log-probability is from before the top-p cut, as the trainer's score is.
    """
    logprobs = tempered_logprobs(logits, sampling)
    if sampling.temperature == 0:
        tokens = logprobs.argmax(dim=-1)[list(rows)]
    else:
        # One uniform against the cumulative distribution is far cheaper than multinomial().
        cumulative = nucleus(logprobs.exp(), sampling.top_p).cumsum(dim=-1)
        tokens = _quantiles(cumulative, rows, [1 - each.rng.random() for each in replies])
    chosen = logprobs[list(rows), tokens]
    for reply, token, logprob in zip(replies, tokens.tolist(), chosen.tolist(), strict=True):
        reply.append(token, logprob)


def note_runners_up(
    replies: Sequence[PendingReply], logits: Tensor, rows: Sequence[int], sampling: Sampling
) -> None:
    """Of the tokens that these replies have just drawn from those rows."""
    if sampling.temperature:
        return
    values, tokens = logits[list(rows)].topk(2)
    for reply, pair, (high, low) in zip(replies, tokens.tolist(), values.tolist(), strict=True):
        other = pair[pair[0] == reply.tokens[-1]]  # In a tie, either may have been drawn.
        reply.runners_up.append((other, reply.logprobs[-1] - high + low))


def tempered_logprobs(logits: Tensor, sampling: Sampling) -> Tensor:
    logprobs = (logits.float() / (sampling.temperature or 1.0)).log_softmax(dim=-1)
    if logprobs[:, 0].isnan().any():
        hint = "; try model.precision=float32" if logits.dtype == torch.float16 else ""
        raise InfrastructureError(f"the model's logits are not finite{hint}")
    return logprobs


def _quantiles(cumulative: Tensor, rows: Sequence[int], shares: Sequence[float]) -> Tensor:
    """Where each of `rows` reaches its share of that row's total, in one search for them all."""
    counters: dict[int, Iterator[int]] = defaultdict(count)
    columns = [next(counters[row]) for row in rows]
    table = cumulative.new_zeros(len(cumulative), max(columns) + 1)
    table[list(rows), columns] = table.new_tensor(shares)
    return torch.searchsorted(cumulative, table * cumulative[:, -1:])[list(rows), columns]


def nucleus(probabilities: Tensor, top_p: float) -> Tensor:
    """Zero for all but the fewest likeliest tokens that together reach `top_p`."""
    if top_p == 1:
        return probabilities
    ranked, order = probabilities.sort(dim=-1, descending=True, stable=True)
    likelier = ranked.cumsum(dim=-1) - ranked
    return probabilities.scatter(-1, order, ranked * (likelier < top_p))
