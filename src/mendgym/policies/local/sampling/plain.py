"""Sampling in padded batches, with the model's own cache. It is the tree's oracle."""

from collections.abc import Iterator, Sequence

import torch
from transformers import PreTrainedModel

from mendgym.core.phases import phase
from mendgym.core.policy import Sampling
from mendgym.policies.local.hardware import BatchSizes
from mendgym.policies.local.padding import pad_left, padded_batches, positions_of
from mendgym.policies.local.sampling.sampler import PendingReply, draw_next, note_runners_up


class PlainSampler:
    def __init__(self, model: PreTrainedModel, cached_tokens: int) -> None:
        self.model = model
        self._sizes = BatchSizes.of(model.device)
        self._sampling_tokens = min(cached_tokens, self._sizes.plain_tokens)

    def release(self) -> None:
        """It samples from the very weights that are trained."""

    def sample(self, replies: Sequence[PendingReply], sampling: Sampling) -> Iterator[PendingReply]:
        lengths = [len(reply.context) + reply.max_tokens for reply in replies]
        for indices in padded_batches(lengths, self._sampling_tokens, self._sizes.plain_rows):
            self._decode(batch := [replies[index] for index in indices], sampling)
            yield from batch

    @torch.no_grad()
    def _decode(self, replies: Sequence[PendingReply], sampling: Sampling) -> None:
        ids, mask = pad_left([reply.context for reply in replies], self.model.device)
        cache = None
        while rows := [row for row, reply in enumerate(replies) if reply.finish is None]:
            with phase("prefill" if cache is None else "decode"):
                output = self.model(
                    input_ids=ids,
                    attention_mask=mask,
                    position_ids=positions_of(mask)[:, -ids.shape[1] :],
                    cache=cache,
                    use_cache=True,
                    logits_to_keep=1,
                )
                drawing = [replies[row] for row in rows], output.logits[:, -1], rows, sampling
                draw_next(*drawing)
                note_runners_up(*drawing)
            cache = output.cache
            ids = ids.new_tensor([reply.tokens[-1:] for reply in replies])
            mask = torch.cat([mask, torch.ones_like(ids)], dim=1)
