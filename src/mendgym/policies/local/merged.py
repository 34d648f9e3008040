"""A copy of the model for sampling, with the adapter folded into its weights."""

import copy

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn
from transformers import PreTrainedModel


class MergedModel:
    """One matrix product per layer instead of three. The base weights are never written to."""

    def __init__(self, model: PreTrainedModel) -> None:
        self._layers = {
            id(layer): _MergedLinear(layer)
            for layer in model.modules()
            if isinstance(layer, LoraLinear) and not layer.lora_variant
        }
        # Seeding deepcopy's memo swaps those layers in, and shares every other weight.
        shared = {id(weight): weight for weight in model.parameters()}
        self._model = copy.deepcopy(model, {**shared, **self._layers})
        self._stale = True

    def invalidate(self) -> None:
        self._stale = True

    def current(self) -> PreTrainedModel:
        if self._stale:
            for layer in self._layers.values():
                layer.merge()
            self._stale = False
        return self._model


class _MergedLinear(nn.Module):
    def __init__(self, source: LoraLinear) -> None:
        super().__init__()
        self._source = source
        self._weight = torch.empty(0)

    @torch.no_grad()
    def merge(self) -> None:
        source = self._source
        (adapter,) = source.active_adapters
        down, up = source.lora_A[adapter].weight, source.lora_B[adapter].weight
        # Summed at the adapter's precision, and rounded once.
        merged = torch.addmm(source.weight.to(up.dtype), up, down, alpha=source.scaling[adapter])
        self._weight = merged.to(source.weight.dtype)

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs, self._weight, self._source.bias)
