"""Views of a model: the same weights, behind quicker or leaner layers."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from peft.tuners.lora import Linear as LoraLinear
from peft.tuners.tuners_utils import BaseTunerLayer
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers import GradientCheckpointingLayer, PreTrainedModel

from mendgym.policies.local.quantised import is_quantised


def linear_layers(module: nn.Module) -> Iterator[nn.Module]:
    """Those that are bare or under an ordinary LoRA. Any other adapter runs as it is."""
    if type(module) is nn.Linear:
        yield module
    elif isinstance(module, LoraLinear):
        if not module.lora_variant and not any(module.lora_bias.values()):
            yield module
    elif not isinstance(module, BaseTunerLayer):
        for child in module.children():
            yield from linear_layers(child)


def expandable_layers(model: nn.Module) -> Iterator[nn.Module]:
    """Adapted 4-bit layers on a CPU, where expanding them for every pass would take most of it."""
    for layer in (each for each in model.modules() if hasattr(each, "lora_A")):
        weight: Any = layer.weight
        if is_quantised(weight) and weight.device.type == "cpu" and not layer.lora_variant:
            yield layer


def view_with(model: PreTrainedModel, layers: Mapping[int, nn.Module]) -> PreTrainedModel:
    """`layers` are replacements, by the id of what they replace."""
    # Seeding deepcopy's memo swaps those layers in, and shares every other weight.
    shared = {id(weight): weight for weight in model.parameters()}
    return copy.deepcopy(model, {**shared, **layers})


def training_view(model: PreTrainedModel) -> PreTrainedModel:
    """For the architectures that take the prefix tree, which share one feed-forward block."""
    adapted = (layer for layer in linear_layers(model) if isinstance(layer, LoraLinear))
    view = view_with(model, {id(layer): _AdaptedLinear(layer) for layer in adapted})
    blocks: Any = view.base_model.layers
    for block in blocks:
        block.mlp = _LeanFeedForward(block.mlp)
    return view


@contextmanager
def recomputing_layers(model: PreTrainedModel) -> Iterator[None]:
    """Gradient checkpointing. Transformers' own needs training mode, which turns dropout on."""
    layers: list[Any] = [m for m in model.modules() if isinstance(m, GradientCheckpointingLayer)]
    for layer in layers:
        layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


class _LeanFeedForward(nn.Module):
    """Keeps two of its four wide activations for the backward pass, and recomputes the others."""

    def __init__(self, source: Any) -> None:
        super().__init__()
        self._source = source

    def forward(self, inputs: Tensor) -> Tensor:
        gate, up = self._source.gate_proj(inputs), self._source.up_proj(inputs)
        outputs: Tensor = checkpoint(
            self._narrow, gate, up, use_reentrant=False, preserve_rng_state=False
        )
        return outputs

    def _narrow(self, gate: Tensor, up: Tensor) -> Tensor:
        outputs: Tensor = self._source.down_proj(self._source.act_fn(gate) * up)
        return outputs


class _AdaptedLinear(nn.Module):
    """Sums its products in place, where PEFT scales and adds two full-width copies."""

    def __init__(self, source: Any) -> None:
        super().__init__()
        self._source = source

    def forward(self, inputs: Tensor) -> Tensor:
        source, rows = self._source, inputs.flatten(end_dim=-2)
        (name,) = source.active_adapters
        narrow = nn.functional.linear(rows, source.lora_A[name].weight) * source.scaling[name]
        outputs = nn.functional.linear(narrow, source.lora_B[name].weight, source.bias)
        # The costly product comes last, because recomputation stops just short of it.
        outputs.addmm_(rows.to(outputs.dtype), source.weight.T)
        return outputs.view(*inputs.shape[:-1], -1)
