"""Losses: pure functions of per-token tensors, all of shape [tokens].

Each returns a sum and a count, never a mean, so how tokens are batched cannot change the gradient.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class Loss(NamedTuple):
    total: Tensor
    tokens: int


def policy_loss(
    logprobs: Tensor, old_logprobs: Tensor, advantages: Tensor, clip: float = 0.2
) -> Loss:
    """The clipped surrogate. `old_logprobs` are the trainer's own, from before the update."""
    ratio = (logprobs - old_logprobs).exp()
    gain = torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)
    return Loss(-gain.sum(), len(logprobs))


def imitation_loss(logprobs: Tensor, weight: float = 1.0) -> Loss:
    """The negative log-likelihood of demonstrated tokens."""
    return Loss(-weight * logprobs.sum(), len(logprobs))
