"""A learner's weights, their average and its optimiser's moments, as one safetensors file."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.optim import Optimizer

from mendgym.core.errors import InputError

_FILE = "learner.safetensors"
_WEIGHT, _AVERAGE = "weight", "average"


def save_state(
    folder: Path,
    weights: Mapping[str, nn.Parameter],
    average: Mapping[str, Tensor],
    optimiser: Optimizer,
) -> None:
    tensors = {
        f"{part}/{name}": tensor.detach().cpu()
        for name, weight in weights.items()
        for part, tensor in {
            _WEIGHT: weight,
            _AVERAGE: average[name],
            **optimiser.state.get(weight, {}),
        }.items()
    }
    # Written by us rather than by safetensors, so that a full disk is an ordinary OSError.
    (folder / _FILE).write_bytes(save(tensors))


@torch.no_grad()
def load_state(
    folder: Path,
    weights: Mapping[str, nn.Parameter],
    average: Mapping[str, Tensor],
    optimiser: Optimizer,
) -> None:
    path = folder / _FILE
    try:
        tensors = load(path.read_bytes())
    except (OSError, SafetensorError) as error:
        raise InputError(f"cannot read the checkpoint {path}: {error}") from error
    saved: dict[str, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        part, name = key.split("/", maxsplit=1)
        saved.setdefault(name, {})[part] = tensor.clone()
    if {n: parts[_WEIGHT].shape for n, parts in saved.items()} != {
        n: w.shape for n, w in weights.items()
    }:
        raise InputError(f"the checkpoint {path} was made for a different model")
    for name, weight in weights.items():
        weight.copy_(saved[name].pop(_WEIGHT))
        average[name].copy_(saved[name].pop(_AVERAGE))
    moments = {index: saved[name] for index, name in enumerate(weights) if saved[name]}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
