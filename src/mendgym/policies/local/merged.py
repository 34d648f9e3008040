"""A copy of the model for sampling, with the adapter folded into its weights."""

from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn
from transformers import PreTrainedModel

from mendgym.policies.local.adapted import linear_layers, view_with


class MergedModel:
    """One matrix product per layer instead of three. The base weights are never written to."""

    def __init__(self, model: PreTrainedModel) -> None:
        self._layers = {id(layer): _MergedLinear(layer) for layer in linear_layers(model)}
        self._model = view_with(model, self._layers)

    def release(self) -> None:
        """Frees the copy. Making it again costs little beside a step."""
        for layer in self._layers.values():
            layer.merged = None

    def current(self) -> PreTrainedModel:
        for layer in self._layers.values():
            if layer.merged is None:
                layer.merge()
        return self._model


class _MergedLinear(nn.Module):
    def __init__(self, source: Any) -> None:
        super().__init__()
        self._source = source
        self._bias: Tensor | None = source.bias
        self.merged: Tensor | None = None

    @torch.no_grad()
    def merge(self) -> None:
        source, weight = self._source, self._source.weight.detach()
        for name in source.active_adapters if isinstance(source, LoraLinear) else ():
            down, up = source.lora_A[name].weight, source.lora_B[name].weight
            # Summed at the adapter's precision, and rounded once.
            merged = torch.addmm(weight.to(up.dtype), up, down, alpha=source.scaling[name])
            weight = merged.to(weight.dtype)
        self.merged = _packed(weight)

    def forward(self, inputs: Tensor) -> Tensor:
        assert self.merged is not None
        if not self.merged.is_mkldnn:
            return nn.functional.linear(inputs, self.merged, self._bias)
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self.merged, self._bias, "none", [], ""
        )
        return outputs


def _packed(weight: Tensor) -> Tensor:
    """In oneDNN's blocked layout, where it has one: about twice as fast on decoding's few rows."""
    if weight.device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return weight
    if weight.dtype == torch.bfloat16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return weight
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, 16)
    return packed
