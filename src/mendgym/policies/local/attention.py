"""Running a transformers model over a prefix tree, through its attention interface."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, PreTrainedConfig, PreTrainedModel

TREE_ATTENTION = "mendgym_tree"

# Tokens meet only in plain attention, and logits are the head's output unchanged.
_TREE_ARCHITECTURES = {"llama", "mistral", "qwen2", "qwen3"}

Attention = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]
"""From a layer's number, its queries, keys and values, and their scale, to the mixed values.

All four tensors are [tokens, heads, width].
"""


class Tree(Protocol):
    def __len__(self) -> int: ...

    def visibility(self, start: int, stop: int) -> NDArray[np.bool_]: ...


def tree_obstacle(config: PreTrainedConfig) -> str | None:
    """Why the tree would compute something else than this model does; None if it fits."""
    if config.model_type not in _TREE_ARCHITECTURES:
        return f"the prefix tree is not verified for the {config.model_type} architecture"
    if getattr(config, "sliding_window", None) is not None:
        return "the model has sliding-window attention"
    if (getattr(config, "rope_parameters", None) or {}).get("rope_type") in {"dynamic", "longrope"}:
        return "the model's position encoding depends on the length of the batch"
    return None


def hidden_states(
    model: PreTrainedModel, tokens: Sequence[int], positions: Sequence[int], attention: Attention
) -> Tensor:
    """[tokens, hidden]"""
    output = model.base_model(
        input_ids=torch.tensor([tokens], device=model.device),
        position_ids=torch.tensor([positions], device=model.device),
        use_cache=False,
        tree_attention=attention,
    )
    hidden: Tensor = output.last_hidden_state[0]
    return hidden


def bias_of(visible: NDArray[np.bool_], model: PreTrainedModel) -> Tensor:
    """Zero where attention is allowed, with the rows repeated for each query head of a key head.

    Those heads are folded into extra rows, so that keys are never repeated.
    """
    hidden = torch.from_numpy(~visible).to(model.device)
    bias = torch.zeros_like(hidden, dtype=model.dtype).masked_fill_(hidden, -torch.inf)
    return bias.tile(model.config.num_attention_heads // model.config.num_key_value_heads, 1)


class TreeAttention:
    """Over a whole tree, in blocks of nodes that each meet only their own ancestors.

    A sorted tree keeps a group's nodes together, so the cost is linear in the number of groups.
    """

    def __init__(self, model: PreTrainedModel, tree: Tree, block_nodes: int) -> None:
        self._block_nodes = block_nodes
        self._blocks = []
        for start in range(0, len(tree), block_nodes):
            visible = tree.visibility(start, min(start + block_nodes, len(tree)))
            ancestors = np.flatnonzero(visible.any(axis=0))
            seen = torch.from_numpy(ancestors).to(model.device)
            self._blocks.append((seen, bias_of(visible[:, ancestors], model)))

    def __call__(
        self, layer: int, queries: Tensor, keys: Tensor, values: Tensor, scale: float
    ) -> Tensor:
        _, key_heads, width = keys.shape
        mixed = []
        for rows, (seen, bias) in zip(queries.split(self._block_nodes), self._blocks, strict=True):
            found = scaled_dot_product_attention(
                rows.transpose(0, 1).reshape(1, key_heads, -1, width),
                keys.index_select(0, seen).transpose(0, 1)[None],
                values.index_select(0, seen).transpose(0, 1)[None],
                bias,
                scale=scale,
            )
            mixed.append(found[0].unflatten(1, (-1, len(rows))).permute(2, 0, 1, 3))
        return torch.cat(mixed).reshape(queries.shape)


def _attend(
    module: Any,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    attention_mask: None,
    *,
    tree_attention: Attention,
    scaling: float,
    **_: Any,
) -> tuple[Tensor, None]:
    queries, keys, values = (part.squeeze(0).transpose(0, 1) for part in (queries, keys, values))
    return tree_attention(module.layer_idx, queries, keys, values, scaling)[None], None


AttentionInterface.register(TREE_ATTENTION, _attend)
