"""A Llama-like decoder layer for training an adapter on a CPU, over transformers' own weights.

Much of a layer's time goes to passes over its activations, outside the large matrix products.
The hand-written gradients here make fewer of them.
"""

from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn
from transformers import GradientCheckpointingLayer, PreTrainedModel

from mendgym.policies.local.attention import Attention
from mendgym.policies.local.scoring.projections import Projections
from mendgym.policies.local.views import linear_layers, view_with

_PROJECTIONS = 7
_INT8_WIDTH = 64
"""The kernels take inputs of a multiple of this width, and the keys' gradient is one."""


def fits_fused_layers(model: PreTrainedModel) -> bool:
    """Whether every projection has an ordinary LoRA, and nothing else in a layer is trained."""
    layers: Any = model.base_model.layers
    adapted = [each for each in linear_layers(layers) if type(each) is LoraLinear]
    return (
        model.config.hidden_act == "silu"
        and len(adapted) == _PROJECTIONS * len(layers)
        and all(type(each.base_layer) is nn.Linear for each in adapted)
        and all("lora_" in name for name, each in layers.named_parameters() if each.requires_grad)
    )


def fused_view(model: PreTrainedModel, *, int8: bool) -> PreTrainedModel:
    """AMX is so quick in bfloat16 that int8 would gain too little there."""
    layers: Any = model.base_model.layers
    projections = Projections
    key_width = layers[0].self_attn.k_proj.out_features
    has_amx = model.dtype == torch.bfloat16 and torch.cpu.get_capabilities().get("amx_bf16")
    if int8 and not has_amx and key_width % _INT8_WIDTH == 0:
        from mendgym.policies.local.scoring.int8 import Int8Projections  # It imports numba.

        projections = Int8Projections
    return view_with(model, {id(layer): _FusedLayer(layer, projections) for layer in layers})


class _FusedLayer(GradientCheckpointingLayer):
    def __init__(self, source: Any, projections: type[Projections]) -> None:
        super().__init__()
        self._source, attention, mlp = source, source.self_attn, source.mlp
        self._to_heads = projections(attention.q_proj, attention.k_proj, attention.v_proj)
        self._from_heads = projections(attention.o_proj)
        self._widen = projections(mlp.gate_proj, mlp.up_proj)
        self._narrow = projections(mlp.down_proj)

    def forward(
        self,
        hidden: Tensor,
        *,
        position_embeddings: tuple[Tensor, Tensor],
        tree_attention: Attention,
        **_: Any,
    ) -> Tensor:
        source, hidden = self._source, hidden.squeeze(0)
        normed = _normalise(hidden, source.input_layernorm)
        hidden = hidden + self._attend(normed, position_embeddings, tree_attention)
        normed = _normalise(hidden, source.post_attention_layernorm)
        return (hidden + self._narrow.gated(*self._widen(normed))).unsqueeze(0)

    def _attend(self, normed: Tensor, angles: tuple[Tensor, Tensor], mix: Attention) -> Tensor:
        source = self._source.self_attn
        projected = self._to_heads(normed)
        queries, keys, values = (each.unflatten(1, (-1, source.head_dim)) for each in projected)
        if hasattr(source, "q_norm"):
            queries, keys = _normalise(queries, source.q_norm), _normalise(keys, source.k_norm)
        cos, sin = (each.transpose(0, 1) for each in angles)
        queries, keys = _rotate(queries, cos, sin), _rotate(keys, cos, sin)
        mixed = mix(source.layer_idx, queries, keys, values, source.scaling)
        return self._from_heads(mixed.flatten(1))[0]


def _rotate(heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    # A product swaps the halves of each head more quickly than slicing and joining them.
    half = heads.shape[-1] // 2
    swap = torch.eye(2 * half, dtype=heads.dtype).roll(half, dims=1)
    swap[half:].neg_()
    return (heads * cos).addcmul_(heads @ swap, sin)


def _normalise(inputs: Tensor, norm: Any) -> Tensor:
    normed: Tensor = _RmsNorm.apply(inputs, norm.weight, norm.variance_epsilon)  # type: ignore[no-untyped-call]
    return normed


class _RmsNorm(torch.autograd.Function):
    """Makes no float32 copy of its inputs."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        lengths = torch.linalg.vector_norm(inputs, dim=-1, keepdim=True).float()
        scales = (lengths.square() / len(weight) + epsilon).rsqrt().to(inputs.dtype)
        unit: Tensor = inputs * scales
        ctx.save_for_backward(unit, scales, weight)
        return unit * weight

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        unit, scales, weight = ctx.saved_tensors
        d_unit = gradients[0] * weight
        along = (d_unit * unit).sum(dim=-1, keepdim=True) / len(weight)
        return d_unit.addcmul_(unit, along, value=-1).mul_(scales), None, None
