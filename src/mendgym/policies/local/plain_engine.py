"""The plain path: ordinary padded batches. It fits any architecture, and checks the fast path."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel

from mendgym.core.phases import phase
from mendgym.core.policy import Sampling, Turn
from mendgym.policies.local.engine import Scores, States
from mendgym.policies.local.hardware import Grain
from mendgym.policies.local.pending import PendingReply, draw_next


class PlainEngine:
    def __init__(self, model: PreTrainedModel, cached_tokens: int) -> None:
        self.model = model
        self._sampling_tokens = min(cached_tokens, Grain.of(model.device).plain_tokens)

    def weights_changed(self) -> None:
        """Nothing to refresh: it samples from the very weights that are trained."""

    def sample(self, replies: Sequence[PendingReply], sampling: Sampling) -> Iterator[PendingReply]:
        lengths = [len(reply.context) + reply.max_tokens for reply in replies]
        for indices in _padded_batches(lengths, self._sampling_tokens):
            self._decode(batch := [replies[index] for index in indices], sampling)
            yield from batch

    def score(self, turns: Sequence[Turn], temperature: float, budget: int) -> Iterator[Scores]:
        for indices, inputs, targets, is_target in self._batches(turns, budget):
            width = targets.shape[1]
            logits = self.model(**inputs, use_cache=False, logits_to_keep=width).logits[:, -width:]
            logprobs = (logits.float() / temperature).log_softmax(dim=-1)
            chosen = logprobs.gather(-1, targets.unsqueeze(-1)).squeeze(-1)
            yield Scores(indices, chosen.masked_select(is_target))

    def states(self, turns: Sequence[Turn], budget: int) -> Iterator[States]:
        for indices, inputs, targets, is_target in self._batches(turns, budget):
            output = self.model(
                **inputs, use_cache=False, logits_to_keep=1, output_hidden_states=True
            )
            yield States(indices, output.hidden_states[-1][:, -targets.shape[1] :][is_target])

    def _batches(
        self, turns: Sequence[Turn], budget: int
    ) -> Iterator[tuple[list[int], dict[str, Tensor], Tensor, Tensor]]:
        """For each micro-batch: its turns, the model's inputs, and the targets with their mask."""
        rows = [turn.context_ids + turn.sampled_ids[:-1] for turn in turns]
        for indices in _padded_batches([len(row) for row in rows], budget):
            ids, mask = self._pad_left([rows[index] for index in indices])
            inputs = {"input_ids": ids, "attention_mask": mask, "position_ids": _positions(mask)}
            targets, target_mask = self._pad_left([turns[index].sampled_ids for index in indices])
            yield indices, inputs, targets, target_mask.bool()

    @torch.no_grad()
    def _decode(self, replies: Sequence[PendingReply], sampling: Sampling) -> None:
        ids, mask = self._pad_left([reply.context for reply in replies])
        cache = None
        while rows := [row for row, reply in enumerate(replies) if reply.finish is None]:
            with phase("prefill" if cache is None else "decode"):
                output = self.model(
                    input_ids=ids,
                    attention_mask=mask,
                    position_ids=_positions(mask)[:, -ids.shape[1] :],
                    cache=cache,
                    use_cache=True,
                    logits_to_keep=1,
                )
                draw_next([replies[row] for row in rows], output.logits[:, -1], rows, sampling)
            cache = output.cache
            ids = ids.new_tensor([reply.tokens[-1:] for reply in replies])
            mask = torch.cat([mask, torch.ones_like(ids)], dim=1)

    def _pad_left(self, sequences: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """Ids and their mask. The mask comes from lengths, as padding may equal the end token."""
        width = max(map(len, sequences))
        ids = [[0] * (width - len(row)) + list(row) for row in sequences]
        mask = [[0] * (width - len(row)) + [1] * len(row) for row in sequences]
        device = self.model.device
        return torch.tensor(ids, device=device), torch.tensor(mask, device=device)


def _positions(mask: Tensor) -> Tensor:
    return (mask.cumsum(dim=1) - 1).clamp(min=0)


def _padded_batches(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Indices, shortest first, in batches of at most `budget` tokens with their padding."""
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not batches or lengths[index] * (len(batches[-1]) + 1) > budget:
            batches.append([])
        batches[-1].append(index)
    return batches
