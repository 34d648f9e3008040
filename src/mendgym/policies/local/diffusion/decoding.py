"""The block sampler's schedule. Each prompt has a lane in the cache, which its replies share."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from transformers import PreTrainedModel

from mendgym.core.phases import phase
from mendgym.core.policy import Sampling
from mendgym.policies.local.attention import hidden_states
from mendgym.policies.local.cache import CachedAttention, LaneCache
from mendgym.policies.local.decoding import siblings
from mendgym.policies.local.diffusion.block_tree import Block, BlockTree
from mendgym.policies.local.diffusion.canvas import Canvas
from mendgym.policies.local.diffusion.layout import Layout
from mendgym.policies.local.diffusion.remasking import Prediction
from mendgym.policies.local.hardware import Grain
from mendgym.policies.local.lanes import Stretch
from mendgym.policies.local.pending import PendingReply
from mendgym.policies.settings import Denoising


@dataclass
class _Lane:
    place: int
    tree: BlockTree
    """The prompt and the finished blocks; during a pass, also the blocks being filled."""
    canvases: list[Canvas]
    cached: int

    def uncached(self) -> Stretch:
        tree, start = self.tree, self.cached
        visible = tree.visibility(start, len(tree))
        return Stretch(self.place, tree.tokens[start:], tree.depths[start:], visible)


class BlockDecoder:
    def __init__(
        self,
        model: PreTrainedModel,
        layout: Layout,
        replies: Sequence[PendingReply],
        grain: Grain,
        most_slots: int,
    ) -> None:
        self._model = model
        self._layout = layout
        self._grain = grain
        self._lanes: dict[int, _Lane] = {}
        self._waiting = deque(siblings(replies, most_slots))
        slots = max(
            len(group[0].context) + sum(r.max_tokens + 2 * layout.block_size for r in group)
            for group in self._waiting
        )
        self._places = min(len(self._waiting), grain.lanes, max(most_slots // slots, 1))
        self._cache = LaneCache(model, self._places, slots)

    @torch.inference_mode()
    def run(self, sampling: Sampling, denoising: Denoising) -> Iterator[PendingReply]:
        """Yields each reply as it finishes."""
        while self._waiting or self._lanes:
            with phase("prefill"):
                for place in range(self._places):
                    if self._waiting and place not in self._lanes:
                        self._lanes[place] = self._admit(place, self._waiting.popleft())
            with phase("decode"):
                finished = self._denoise(sampling, denoising)
            yield from finished

    def _admit(self, place: int, replies: Sequence[PendingReply]) -> _Lane:
        layout, context, tree = self._layout, replies[0].context, BlockTree()
        blocks = layout.prompt_blocks(context)
        prompt, settled = tree.insert(blocks), context[: len(tree)]
        shared = self._cache.longest_prefix(settled)
        # Keys depend on the whole of their block, so only whole blocks can be copied.
        known = shared.shape[-2] - shared.shape[-2] % len(blocks[0]) if blocks else 0
        self._cache.begin(place, settled, shared[..., :known, :])
        lane = _Lane(place, tree, [Canvas(reply, layout, prompt) for reply in replies], known)
        if known < len(tree):
            self._compute([lane.uncached()])
        lane.cached, self._cache.prompts[place] = len(tree), settled
        return lane

    def _denoise(self, sampling: Sampling, denoising: Denoising) -> list[PendingReply]:
        """One pass, which also caches the blocks that the previous one finished."""
        lanes = [self._lanes[place] for place in sorted(self._lanes)]
        stretches, first = [], 0
        states: list[tuple[list[int], list[Canvas]]] = []
        for lane in lanes:
            finished, alike = len(lane.tree), dict[tuple[Block, tuple[int, ...]], list[Canvas]]()
            for canvas in lane.canvases:
                block = lane.tree.child(canvas.parent, canvas.inputs)
                alike.setdefault((block, tuple(canvas.predictors(block))), []).append(canvas)
            for (_, nodes), canvases in alike.items():
                states.append(([first + node - lane.cached for node in nodes], canvases))
            stretches.append(lane.uncached())
            first += len(lane.tree) - lane.cached
            lane.tree.truncate(finished)
            lane.cached = finished
        hidden = self._compute(stretches)
        for rows, canvases in states:
            prediction = Prediction(self._logits(hidden[rows]), sampling, denoising)
            for canvas in canvases:
                canvas.denoise(prediction, denoising)
        return [reply for lane in lanes for reply in self._advance(lane)]

    def _advance(self, lane: _Lane) -> list[PendingReply]:
        finished = [each.reply for each in lane.canvases if each.reply.finish is not None]
        lane.canvases = [each for each in lane.canvases if each.reply.finish is None]
        for canvas in (each for each in lane.canvases if not each.masked):
            canvas.parent = lane.tree.child(canvas.parent, canvas.inputs)
            canvas.open_block()
        if not lane.canvases:
            del self._lanes[lane.place]
        return finished

    def _compute(self, stretches: Sequence[Stretch]) -> Tensor:
        return hidden_states(
            self._model,
            [token for each in stretches for token in each.tokens],
            [position for each in stretches for position in each.positions],
            CachedAttention(self._model, self._cache, stretches, self._grain.spare_scores),
        )

    def _logits(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self._model.get_output_embeddings()(hidden).float()
        logits[:, self._layout.mask_id] = -torch.inf
        return logits
