"""The fast path: every distinct prefix is computed once, in sampling and in training."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel

from mendgym.core.policy import Sampling, Turn
from mendgym.policies.local.adapted import training_view
from mendgym.policies.local.attention import TREE_ATTENTION, TreeAttention, hidden_states
from mendgym.policies.local.cache import LaneCache
from mendgym.policies.local.decoding import Decoder
from mendgym.policies.local.engine import Scores, States
from mendgym.policies.local.hardware import Grain
from mendgym.policies.local.logits import token_logprobs
from mendgym.policies.local.merged import MergedModel
from mendgym.policies.local.pending import PendingReply
from mendgym.policies.local.tree import PrefixTree, pack


class TreeEngine:
    def __init__(self, model: PreTrainedModel, cached_tokens: int) -> None:
        model.set_attn_implementation(TREE_ATTENTION)
        self.model = training_view(model)
        self._merged = MergedModel(model)
        self._grain = Grain.of(model.device)
        self._cached_tokens = cached_tokens
        self._last_turn: LaneCache | None = None

    def weights_changed(self) -> None:
        self._free_sampler()

    def sample(self, replies: Sequence[PendingReply], sampling: Sampling) -> Iterator[PendingReply]:
        if not replies:
            return
        # A new episode starts afresh, or its rounding would depend on what was played before it.
        if not all(reply.follows_up for reply in replies):
            self._last_turn = None
        decoder = Decoder(self._merged.current(), replies, self._grain, self._cached_tokens)
        yield from decoder.run(sampling, self._last_turn)
        self._last_turn = decoder.cache

    def score(self, turns: Sequence[Turn], temperature: float, budget: int) -> Iterator[Scores]:
        head = self.model.get_output_embeddings()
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
        self._free_sampler()  # Its memory then serves the activations.
        # A turn's last token predicts nothing, so it needs no node.
        inputs = [turn.context_ids + turn.sampled_ids[:-1] for turn in turns]
        for indices in pack(inputs, budget):
            tree = PrefixTree()
            predictors: list[int] = []
            for index in indices:
                predictors += tree.insert(inputs[index])[len(turns[index].context_ids) - 1 :]
            attention = TreeAttention(self.model, tree, self._grain.block_nodes)
            hidden = hidden_states(self.model, tree.tokens, tree.depths, attention)
            yield indices, hidden, predictors

    def _free_sampler(self) -> None:
        self._merged.release()
        self._last_turn = None
