"""Losses: pure functions from per-token tensors to a loss for each token, all of shape [tokens].

Callers sum them and divide by a count over the whole step, never by a micro-batch's own, so how
tokens are batched cannot change the gradient.
"""

import torch
from torch import Tensor

from mendgym.learn.settings import KlEstimator

# Keeps one outlying token's exponential from overflowing.
_MAX_LOG_RATIO = 10.0


def ratio(logprobs: Tensor, base_logprobs: Tensor) -> Tensor:
    return (logprobs - base_logprobs).clamp(-_MAX_LOG_RATIO, _MAX_LOG_RATIO).exp()


def policy_loss(ratios: Tensor, advantages: Tensor, clip_low: float, clip_high: float) -> Tensor:
    """The clipped surrogate. `ratios` are to the trainer's own scores from before the update."""
    clipped = ratios.clamp(1 - clip_low, 1 + clip_high)
    return -torch.minimum(ratios * advantages, clipped * advantages)


def is_clipped(ratios: Tensor, advantages: Tensor, clip_low: float, clip_high: float) -> Tensor:
    """Where `policy_loss` has no gradient left."""
    too_high, too_low = ratios > 1 + clip_high, ratios < 1 - clip_low
    return (too_high & (advantages > 0)) | (too_low & (advantages < 0))


def kl_loss(logprobs: Tensor, reference_logprobs: Tensor, estimator: KlEstimator) -> Tensor:
    difference = logprobs - reference_logprobs
    if estimator == "k3":
        return ratio(reference_logprobs, logprobs) - 1 + difference
    # The difference's own gradient averages to zero over samples, and would restrain nothing.
    # This has the same value, and the gradient of the divergence that it estimates.
    return difference.detach() * ratio(logprobs, logprobs.detach())


def value_loss(values: Tensor, old_values: Tensor, returns: Tensor, clip: float) -> Tensor:
    clipped = old_values + (values - old_values).clamp(-clip, clip)
    return 0.5 * torch.maximum((values - returns) ** 2, (clipped - returns) ** 2)
