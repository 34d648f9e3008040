"""How far the sampler's probabilities are from the trainer's own, before any correction."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

_MAX_LOG_WEIGHT = 20.0


@dataclass(frozen=True)
class Mismatch:
    sampler_gap: float = 0.0
    """The mean distance between the two log-probabilities of a token."""
    sampler_weight: float = 1.0
    """The mean importance weight of a whole reply, in which small differences accumulate."""
    sampler_effective_share: float = 1.0
    """The effective sample size under those weights, as a share of the replies."""


def measure_mismatch(log_ratios: Sequence[Tensor]) -> Mismatch:
    """For each reply, its tokens' log-probabilities under the trainer less the sampler's."""
    if not log_ratios:
        return Mismatch()
    totals = torch.stack([reply.double().sum() for reply in log_ratios])
    weights = totals.clamp(-_MAX_LOG_WEIGHT, _MAX_LOG_WEIGHT).exp()
    return Mismatch(
        float(torch.cat(list(log_ratios)).abs().mean()),
        float(weights.mean()),
        float(weights.mean() ** 2 / (weights**2).mean()),
    )
