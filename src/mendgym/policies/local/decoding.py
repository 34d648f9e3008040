"""Sampling a wave of replies from one prefix tree, with drafts computed ahead of need."""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel

from mendgym.core.phases import phase
from mendgym.core.policy import Sampling
from mendgym.policies.local.attention import NodeCache, hidden_states
from mendgym.policies.local.drafting import Drafter
from mendgym.policies.local.pending import PendingReply, draw_next
from mendgym.policies.local.tree import PrefixTree

_PASS_NODES = 384
"""Attention within a pass is quadratic, so more nodes than this are read in slices."""

_SPARE_NODES = 8
"""Wasted nodes that are worth the chance of saving a pass, which reads every weight once."""

_Leaf = tuple[PendingReply, int]
"""A reply, and the node of its last token."""


@torch.inference_mode()
def decode(model: PreTrainedModel, replies: Sequence[PendingReply], sampling: Sampling) -> None:
    with phase("prefill"):
        wave = _Wave(model, replies)
        wave.compute()
    with phase("decode"):
        nodes = [leaf for _, leaf in wave.leaves]
        while wave.leaves:
            wave.draw_through(nodes, sampling)
            nodes = wave.draft()
            wave.compute()


class _Wave:
    def __init__(self, model: PreTrainedModel, replies: Sequence[PendingReply]) -> None:
        self._model = model
        self._tree = PrefixTree()
        self.leaves = [(reply, self._tree.insert(reply.context)[-1]) for reply in replies]
        self._cache = NodeCache(len(self._tree) + sum(reply.max_tokens for reply in replies))
        self._states: list[Tensor] = []
        self._drafter = Drafter(replies)

    def compute(self) -> None:
        """Runs the model over the nodes that have no state yet."""
        for start in range(len(self._states), len(self._tree), _PASS_NODES):
            nodes = range(start, min(start + _PASS_NODES, len(self._tree)))
            self._states += hidden_states(self._model, self._tree, nodes, self._cache)

    def draw_through(self, nodes: Sequence[int], sampling: Sampling) -> None:
        """Every reply draws tokens until it finishes, or leaves these nodes."""
        rows = {node: row for row, node in enumerate(dict.fromkeys(nodes))}
        logits = self._model.get_output_embeddings()(torch.stack([self._states[n] for n in rows]))
        ready, self.leaves = self.leaves, []
        while ready:
            replies = [reply for reply, _ in ready]
            used = {leaf: row for row, leaf in enumerate(dict.fromkeys(n for _, n in ready))}
            own_rows = [used[leaf] for _, leaf in ready]
            draw_next(replies, logits[[rows[leaf] for leaf in used]], own_rows, sampling)
            self._drafter.observe(replies)
            moved: list[_Leaf] = [
                (reply, self._tree.child(leaf, reply.tokens[-1]))
                for reply, leaf in ready
                if reply.finish is None
            ]
            ready = [(reply, leaf) for reply, leaf in moved if leaf in rows]
            self.leaves += [(reply, leaf) for reply, leaf in moved if leaf not in rows]

    def draft(self) -> list[int]:
        """The leaves, and new nodes for the tokens that are likely to follow them."""
        nodes = dict.fromkeys(leaf for _, leaf in self.leaves)
        least_chance = len(nodes) / (len(nodes) + _SPARE_NODES)
        for reply, node in self.leaves:
            for token in self._drafter.draft(reply, least_chance):
                if len(nodes) >= _PASS_NODES:
                    break
                nodes[node := self._tree.child(node, token)] = None
        return list(nodes)
