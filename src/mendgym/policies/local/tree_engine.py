"""The fast path: every distinct prefix is computed once, in sampling and in training."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel

from mendgym.core.policy import Sampling, Turn
from mendgym.policies.local.attention import TREE_ATTENTION, NodeCache, hidden_states
from mendgym.policies.local.engine import Scores, States
from mendgym.policies.local.logits import token_logprobs
from mendgym.policies.local.merged import MergedModel
from mendgym.policies.local.pending import PendingReply, draw_next
from mendgym.policies.local.tree import PrefixTree, pack

# Attention over one tree is quadratic, so prompts are decoded in waves and read in slices.
_WAVE_PROMPT_NODES = 2048
_WAVE_REPLIES = 256
_PREFILL_NODES = 384


class TreeEngine:
    def __init__(self, model: PreTrainedModel) -> None:
        model.set_attn_implementation(TREE_ATTENTION)
        self._model = model
        self._merged = MergedModel(model)

    def weights_changed(self) -> None:
        self._merged.invalidate()

    def sample(self, replies: Sequence[PendingReply], sampling: Sampling) -> None:
        for wave in pack([reply.context for reply in replies], _WAVE_PROMPT_NODES):
            for start in range(0, len(wave), _WAVE_REPLIES):
                batch = [replies[index] for index in wave[start : start + _WAVE_REPLIES]]
                _decode(self._merged.current(), batch, sampling)

    def score(self, turns: Sequence[Turn], temperature: float, budget: int) -> Iterator[Scores]:
        head = self._model.get_output_embeddings()
        for indices, hidden, predictors in self._read(turns, budget):
            targets = [token for index in indices for token in turns[index].sampled_ids]
            yield Scores(indices, token_logprobs(head, hidden, predictors, targets, temperature))

    def states(self, turns: Sequence[Turn], budget: int) -> Iterator[States]:
        for indices, hidden, predictors in self._read(turns, budget):
            rows = torch.tensor(predictors, device=hidden.device)
            yield States(indices, hidden.index_select(0, rows))

    def _read(
        self, turns: Sequence[Turn], budget: int
    ) -> Iterator[tuple[list[int], Tensor, list[int]]]:
        """For each micro-batch: its turns, its nodes' states, and the node before each token."""
        # A turn's last token predicts nothing, so it needs no node.
        inputs = [turn.context_ids + turn.sampled_ids[:-1] for turn in turns]
        for indices in pack(inputs, budget):
            tree = PrefixTree()
            predictors: list[int] = []
            for index in indices:
                predictors += tree.insert(inputs[index])[len(turns[index].context_ids) - 1 :]
            yield indices, hidden_states(self._model, tree, range(len(tree))), predictors


@torch.inference_mode()
def _decode(model: PreTrainedModel, replies: Sequence[PendingReply], sampling: Sampling) -> None:
    tree = PrefixTree()
    leaves = [tree.insert(reply.context)[-1] for reply in replies]
    cache = NodeCache(len(tree) + sum(reply.max_tokens for reply in replies))
    head = model.get_output_embeddings()
    states: dict[int, Tensor] = {}
    while replies:
        for start in range(len(states), len(tree), _PREFILL_NODES):
            nodes = range(start, min(start + _PREFILL_NODES, len(tree)))
            states.update(zip(nodes, hidden_states(model, tree, nodes, cache), strict=True))
        rows = {leaf: row for row, leaf in enumerate(dict.fromkeys(leaves))}
        logits = head(torch.stack([states[leaf] for leaf in rows]))
        draw_next(replies, logits, [rows[leaf] for leaf in leaves], sampling)
        going = [pair for pair in zip(replies, leaves, strict=True) if pair[0].finish is None]
        replies = [reply for reply, _ in going]
        leaves = [tree.child(leaf, reply.tokens[-1]) for reply, leaf in going]
