"""The fast path: every distinct prefix is computed once, in sampling and in training."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel

from mendgym.core.policy import Sampling, Turn
from mendgym.policies.local.adapted import training_view
from mendgym.policies.local.attention import TREE_ATTENTION, hidden_states
from mendgym.policies.local.decoding import decode
from mendgym.policies.local.engine import Scores, States
from mendgym.policies.local.logits import token_logprobs
from mendgym.policies.local.merged import MergedModel
from mendgym.policies.local.pending import PendingReply
from mendgym.policies.local.tree import PrefixTree, pack

# Attention over one tree is quadratic, so prompts are decoded in waves.
_WAVE_PROMPT_NODES = 2048
_WAVE_REPLIES = 256


class TreeEngine:
    def __init__(self, model: PreTrainedModel) -> None:
        model.set_attn_implementation(TREE_ATTENTION)
        self._model = training_view(model)
        self._merged = MergedModel(model)

    def weights_changed(self) -> None:
        self._merged.invalidate()

    def sample(self, replies: Sequence[PendingReply], sampling: Sampling) -> None:
        for wave in pack([reply.context for reply in replies], _WAVE_PROMPT_NODES):
            for start in range(0, len(wave), _WAVE_REPLIES):
                batch = [replies[index] for index in wave[start : start + _WAVE_REPLIES]]
                decode(self._merged.current(), batch, sampling)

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
