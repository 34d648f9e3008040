"""Running a transformers model over a prefix tree, through its attention interface."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, PreTrainedConfig, PreTrainedModel

from mendgym.policies.local.tree import PrefixTree

TREE_ATTENTION = "mendgym_tree"

# Tokens meet only in plain attention, and logits are the head's output unchanged.
_TREE_ARCHITECTURES = {"llama", "mistral", "qwen2", "qwen3"}


def tree_obstacle(config: PreTrainedConfig) -> str | None:
    """Why the tree would compute something else than this model does; None if it fits."""
    if config.model_type not in _TREE_ARCHITECTURES:
        return f"the prefix tree is not verified for the {config.model_type} architecture"
    if getattr(config, "sliding_window", None) is not None:
        return "the model has sliding-window attention"
    if (getattr(config, "rope_parameters", None) or {}).get("rope_type") in {"dynamic", "longrope"}:
        return "the model's position encoding depends on the length of the batch"
    return None


class NodeCache:
    """Keys and values by node number, allocated ahead so that decoding seldom copies them."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._layers: dict[int, Tensor] = {}

    def extend(self, layer: int, start: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Stores the nodes from `start` on, and returns all so far: [1, heads, nodes, width]."""
        _, heads, count, width = keys.shape
        if layer not in self._layers:
            self._layers[layer] = keys.new_empty(2, 1, heads, self._capacity, width)
        if (held := self._layers[layer]).shape[3] < start + count:  # Rejected drafts took the room.
            self._layers[layer] = keys.new_empty(2, 1, heads, 2 * (start + count), width)
            self._layers[layer][:, :, :, :start] = held[:, :, :, :start]
        stored = self._layers[layer][:, :, :, : start + count]
        stored[0, :, :, start:] = keys
        stored[1, :, :, start:] = values
        return stored[0], stored[1]


@dataclass(frozen=True)
class _TreePass:
    """What every layer of one forward pass needs to know."""

    start: int
    cache: NodeCache | None
    columns: Tensor | None
    """The nodes attended to, where they are few enough to be worth picking out."""
    bias: Tensor
    """[query heads per key head x new nodes, columns]: zero where attention is allowed."""


def hidden_states(
    model: PreTrainedModel, tree: PrefixTree, nodes: range, cache: NodeCache | None = None
) -> Tensor:
    """[nodes, hidden]. Nodes before `nodes.start` must be in the cache."""
    device, config = model.device, model.config
    visible = torch.from_numpy(tree.visibility(nodes.start, nodes.stop)).to(device)
    columns: Tensor | None = visible.any(dim=0).nonzero().squeeze(1)
    if columns is not None and 2 * len(columns) < nodes.stop:
        visible = visible[:, columns]
    else:
        columns = None
    bias = torch.zeros_like(visible, dtype=model.dtype).masked_fill_(~visible, -torch.inf)
    bias = bias.repeat(config.num_attention_heads // config.num_key_value_heads, 1)
    output = model.base_model(
        input_ids=torch.tensor([tree.tokens[nodes.start : nodes.stop]], device=device),
        position_ids=torch.tensor([tree.depths[nodes.start : nodes.stop]], device=device),
        use_cache=False,
        tree_pass=_TreePass(nodes.start, cache, columns, bias),
    )
    hidden: Tensor = output.last_hidden_state[0]
    return hidden


def _attend(
    module: Any,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    attention_mask: None,
    *,
    tree_pass: _TreePass,
    scaling: float,
    **_: Any,
) -> tuple[Tensor, None]:
    if tree_pass.cache is not None:
        keys, values = tree_pass.cache.extend(module.layer_idx, tree_pass.start, keys, values)
    if tree_pass.columns is not None:
        keys, values = (part.index_select(2, tree_pass.columns) for part in (keys, values))
    # Query heads that share a key head become extra rows, so keys are never repeated.
    folded = queries.reshape(1, keys.shape[1], -1, queries.shape[-1])
    mixed = scaled_dot_product_attention(folded, keys, values, tree_pass.bias, scale=scaling)
    return mixed.reshape(queries.shape).transpose(1, 2), None


AttentionInterface.register(TREE_ATTENTION, _attend)
