"""The sampler's schedule: which prompts are read when, and which nodes each pass computes."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

import torch
from transformers import PreTrainedModel

from mendgym.core.phases import phase
from mendgym.core.policy import Sampling
from mendgym.policies.local.attention import hidden_states
from mendgym.policies.local.cache import CachedAttention, LaneCache
from mendgym.policies.local.drafting import Drafter
from mendgym.policies.local.hardware import Grain
from mendgym.policies.local.lanes import DEAD_NODES, Lane, Stretch
from mendgym.policies.local.pending import PendingReply, draw_next
from mendgym.policies.local.tree import common_length

_LANE_REPLIES = 16
"""Attention within a lane is quadratic, so a larger group is spread over several."""

_Nodes = dict[tuple[Lane, int], None]
"""An ordered set of nodes, each with its lane."""


class Decoder:
    """Samples in a fixed number of lanes, and gives a finished lane's place to the next prompt."""

    def __init__(
        self, model: PreTrainedModel, replies: Sequence[PendingReply], grain: Grain, most_slots: int
    ) -> None:
        self._model = model
        self._grain = grain
        self._drafter = Drafter()
        self._lanes: list[Lane] = []
        self._waiting = deque(siblings(replies, most_slots))
        slots = DEAD_NODES + max(
            len(group[0].context) + sum(reply.max_tokens for reply in group)
            for group in self._waiting
        )
        self._places = min(len(self._waiting), grain.lanes, max(most_slots // slots, 1))
        self.cache = LaneCache(model, self._places, slots)

    @torch.inference_mode()
    def run(self, sampling: Sampling, earlier: LaneCache | None) -> Iterator[PendingReply]:
        """Yields each reply as it finishes. Prompts copy what they can from `earlier`."""
        while self._waiting or self._lanes:
            # Waiting for a few free places lets their prompts share a pass.
            if 4 * len(self._lanes) <= 3 * self._places:
                with phase("prefill"):
                    while self._waiting and len(self._lanes) < self._places:
                        self._read_prompts(self._admit(earlier))
            with phase("decode"):
                nodes = self._draft()
                self._compute({lane: lane.new_nodes() for lane in self._lanes})
                finished = self._draw_through(nodes, sampling)
                self._tidy()
            yield from finished

    def _admit(self, earlier: LaneCache | None) -> list[Lane]:
        """The next lanes, as many as are best read in one pass."""
        free = sorted(set(range(self._places)) - {lane.place for lane in self._lanes})
        admitted: list[Lane] = []
        for place in free[: len(self._waiting)]:
            context = self._waiting[0][0].context
            # The last token is always read, because its state is needed and only keys are kept.
            prefixes = [c.longest_prefix(context[:-1]) for c in (self.cache, earlier) if c]
            prefix = max(prefixes, key=lambda each: each.shape[-2])
            if admitted:
                read_twice = common_length(admitted[-1].context, context) - prefix.shape[-2]
                is_full = sum(lane.unread for lane in admitted) >= self._grain.pass_nodes
                if is_full or read_twice > 2 * self._grain.spare_nodes:
                    break
            self.cache.begin(place, context, prefix)
            self._drafter.admit(replies := self._waiting.popleft())
            admitted.append(Lane(replies, place, prefix.shape[-2]))
        self._lanes = sorted(self._lanes + admitted, key=attrgetter("place"))
        return admitted

    def _read_prompts(self, lanes: Sequence[Lane]) -> None:
        while unread := [lane for lane in lanes if lane.unread]:
            self._compute({lane: lane.next_of_prompt(self._grain.pass_nodes) for lane in unread})
        for lane in lanes:
            self.cache.prompts[lane.place] = lane.context

    def _draft(self) -> _Nodes:
        """The leaves, and new nodes for the tokens that are likely to follow them."""
        nodes = {(lane, leaf): None for lane in self._lanes for leaf in lane.leaves.values()}
        least_chance = len(nodes) / (len(nodes) + self._grain.spare_nodes)
        for lane in self._lanes:
            for reply, node in lane.leaves.items():
                for token in self._drafter.draft(reply, least_chance):
                    if len(nodes) >= self._grain.pass_nodes:
                        return nodes
                    nodes[lane, node := lane.tree.child(node, token)] = None
        return nodes

    def _compute(self, stretches: dict[Lane, Stretch]) -> None:
        if not (busy := {lane: each for lane, each in stretches.items() if each.tokens}):
            return
        work = list(busy.values())
        states = hidden_states(
            self._model,
            [token for each in work for token in each.tokens],
            [position for each in work for position in each.positions],
            CachedAttention(self._model, self.cache, work, self._grain.spare_scores),
        )
        for lane, own in zip(busy, states.split([len(s.tokens) for s in work]), strict=True):
            lane.record(own)

    def _draw_through(self, nodes: _Nodes, sampling: Sampling) -> list[PendingReply]:
        """Every reply draws tokens until it leaves these nodes. Returns those that finished."""
        rows = {node: row for row, node in enumerate(nodes)}
        states = torch.stack([lane.states[node] for lane, node in nodes])
        logits = self._model.get_output_embeddings()(states)
        ready = lanes = {reply: lane for lane in self._lanes for reply in lane.leaves}
        while ready:
            own_rows = [rows[lane, lane.leaves[reply]] for reply, lane in ready.items()]
            used = {row: number for number, row in enumerate(dict.fromkeys(own_rows))}
            draw_next(list(ready), logits[list(used)], [used[row] for row in own_rows], sampling)
            self._drafter.observe(list(ready))
            for reply, lane in ready.items():
                lane.advance(reply)
            ready = {r: lane for r, lane in ready.items() if (lane, lane.leaves.get(r)) in rows}
        return [reply for reply in lanes if reply.finish is not None]

    def _tidy(self) -> None:
        self._lanes = [lane for lane in self._lanes if lane.leaves]
        for lane in self._lanes:
            if lane.overgrown:
                self.cache.gather(lane.place, len(lane.context), lane.prune())


def siblings(replies: Sequence[PendingReply], most_slots: int) -> Iterator[list[PendingReply]]:
    """The replies for each lane. Sorting puts prompts beside those that they share most with."""
    by_context = attrgetter("context")
    for context, group in groupby(sorted(replies, key=by_context), by_context):
        alike = list(group)
        room = (most_slots - len(context) - DEAD_NODES) // alike[0].max_tokens
        size = max(min(room, _LANE_REPLIES), 1)
        yield from (alike[start : start + size] for start in range(0, len(alike), size))
