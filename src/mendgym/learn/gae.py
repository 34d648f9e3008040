"""Generalised advantage estimation, and how well values fit their returns."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

# A variance this small is rounding, and would make a ratio meaningless.
_FLAT = 1e-12


class Estimate(NamedTuple):
    returns: Tensor
    advantages: Tensor


def gae(values: Tensor, steps: Tensor, reward: float, gamma: float, lam: float) -> Estimate:
    """For one episode, whose last step earns `reward`. All tensors are of shape [tokens].

    `steps` numbers the decision that each token belongs to, in any order and with any gaps: a
    token's own place, its turn, or the denoising step that revealed it. A step's value is the mean
    of its tokens'. The returns do not depend on the values.
    """
    _, steps, sizes = steps.unique(return_inverse=True, return_counts=True)
    step_values = (values.new_zeros(len(sizes)).index_add(0, steps, values) / sizes).tolist()
    returns, targets = [reward], [reward]
    for value in reversed(step_values[1:]):
        returns.append(gamma * returns[-1])
        targets.append(gamma * (value + lam * (targets[-1] - value)))
    return Estimate(
        values.new_tensor(returns[::-1])[steps], values.new_tensor(targets[::-1])[steps] - values
    )


@dataclass(frozen=True)
class Fit:
    """Explained variance and correlation are zero where they are undefined."""

    explained_variance: float
    bias: float
    correlation: float


def fit(values: Tensor, returns: Tensor) -> Fit:
    values, returns = values.double(), returns.double()
    errors = returns - values
    spread = float(returns.var(correction=0))
    both_vary = min(spread, float(values.var(correction=0))) > _FLAT
    return Fit(
        1 - float(errors.var(correction=0)) / spread if spread > _FLAT else 0.0,
        float(errors.mean()),
        float(torch.corrcoef(torch.stack([values, returns]))[0, 1]) if both_vary else 0.0,
    )
