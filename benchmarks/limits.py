"""The least time that each phase of a step could take, from this machine's own readings.

Only the products with the model's weights are counted: attention and elementwise work are free.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from transformers import AutoConfig, AutoModelForCausalLM
from turns import clock

from mendgym.core.policy import Turn
from mendgym.policies.local.tree import PrefixTree

_ADAM_TRANSFERS = 7
"""It reads a weight, its gradient and two moments, and writes all but the gradient."""


@dataclass(frozen=True)
class Work:
    """What one step cannot avoid."""

    prompt_nodes: int
    reply_nodes: int
    longest_reply: int

    @classmethod
    def of(cls, turns: Sequence[Turn]) -> "Work":
        tree = PrefixTree()
        for turn in turns:
            tree.insert(turn.context_ids)
        prompt_nodes = len(tree)
        for turn in turns:
            tree.insert(turn.context_ids + turn.sampled_ids[:-1])
        longest = max(len(turn.sampled_ids) for turn in turns)
        return cls(prompt_nodes, len(tree) - prompt_nodes, longest)


@dataclass(frozen=True)
class Machine:
    flops: float
    bytes_per_second: float
    dtype: torch.dtype

    @classmethod
    def measured(cls, dtype: torch.dtype, device: str) -> "Machine":
        side = 1024 if device == "cpu" else 8192
        square = torch.randn(side, side, dtype=dtype, device=device)
        large = torch.ones(2**27, device=device)
        return cls(
            2 * side**3 / _best_seconds(lambda: square @ square),
            large.nbytes / _best_seconds(large.sum),
            dtype,
        )

    def limits(self, model: str, adapter_weights: int, work: Work) -> dict[str, float]:
        """Seconds by phase. Decoding's takes a pass for each token, which drafts can beat."""
        with torch.device("meta"):
            network = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(model))
        head = network.get_output_embeddings().weight.numel()
        body = network.base_model.num_parameters(exclude_embeddings=True)
        through_body, through_head = 2 * body / self.flops, 2 * head / self.flops
        one_reading = (body + head) * self.dtype.itemsize / self.bytes_per_second
        nodes = work.prompt_nodes + work.reply_nodes
        return {
            "prefill": work.prompt_nodes * through_body,
            "decode": max(
                work.reply_nodes * (through_body + through_head), work.longest_reply * one_reading
            ),
            # The head's share of the backward pass is done during the forward one.
            "forward": nodes * through_body + 2 * work.reply_nodes * through_head,
            "backward": nodes * through_body,
            "optimiser": _ADAM_TRANSFERS * 4 * adapter_weights / self.bytes_per_second,
        }


def _best_seconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(10):
        started = clock()
        action()
        times.append(clock() - started)
    return min(times)
