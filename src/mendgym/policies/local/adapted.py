"""Views of a model: the same weights, behind quicker linear layers."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from peft.tuners.lora import Linear as LoraLinear
from peft.tuners.tuners_utils import BaseTunerLayer
from torch import Tensor, nn
from transformers import PreTrainedModel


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


def view_with(model: PreTrainedModel, layers: Mapping[int, nn.Module]) -> PreTrainedModel:
    """`layers` are replacements, by the id of what they replace."""
    # Seeding deepcopy's memo swaps those layers in, and shares every other weight.
    shared = {id(weight): weight for weight in model.parameters()}
    return copy.deepcopy(model, {**shared, **layers})


def training_view(model: PreTrainedModel) -> PreTrainedModel:
    adapted = (layer for layer in linear_layers(model) if isinstance(layer, LoraLinear))
    return view_with(model, {id(layer): _AdaptedLinear(layer) for layer in adapted})


class _AdaptedLinear(nn.Module):
    """Adds the adapter's product in place, where PEFT scales and adds two full-width copies."""

    def __init__(self, source: Any) -> None:
        super().__init__()
        self._source = source

    def forward(self, inputs: Tensor) -> Tensor:
        source, rows = self._source, inputs.flatten(end_dim=-2)
        outputs = nn.functional.linear(rows, source.weight, source.bias)
        for name in source.active_adapters:
            down, up = source.lora_A[name].weight, source.lora_B[name].weight
            narrow = nn.functional.linear(rows, down) * source.scaling[name]
            outputs.addmm_(narrow, up.T.to(narrow.dtype))
        return outputs.view(*inputs.shape[:-1], -1)
