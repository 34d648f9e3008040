"""Sampling over prefix trees: which prompts are read when, and which nodes each pass computes."""

from collections import deque
from collections.abc import Iterator, Sequence
from operator import attrgetter

import torch

from mendgym.core.phases import phase
from mendgym.core.policy import Sampling
from mendgym.policies.local.sampling.cache import KVCache
from mendgym.policies.local.sampling.drafting import Drafter
from mendgym.policies.local.sampling.groups import (
    DEAD_NODES,
    SequenceGroup,
    TokenSpan,
    group_by_prompt,
)
from mendgym.policies.local.sampling.runner import ModelRunner
from mendgym.policies.local.sampling.sampler import PendingReply, note_runners_up
from mendgym.policies.local.tree import common_length

_Nodes = dict[tuple[SequenceGroup, int], None]
"""An ordered set of nodes, each with its group."""


class TreeSampler:
    def __init__(self, runner: ModelRunner, cached_tokens: int) -> None:
        self._runner = runner
        self._cached_tokens = cached_tokens
        self._last_turn: KVCache | None = None

    def release(self) -> None:
        self._runner.release()
        self._last_turn = None

    def sample(self, replies: Sequence[PendingReply], sampling: Sampling) -> Iterator[PendingReply]:
        # A new episode starts afresh, or its rounding would depend on what was played before it.
        if not all(reply.follows_up for reply in replies):
            self._last_turn = None
        self._runner.load()
        scheduler = _Scheduler(self._runner, replies, self._cached_tokens)
        yield from scheduler.run(sampling, self._last_turn)
        self._last_turn = scheduler.cache


class _Scheduler:
    """Samples a fixed number of groups at a time. A finished one's region takes the next."""

    def __init__(
        self, runner: ModelRunner, replies: Sequence[PendingReply], most_slots: int
    ) -> None:
        self._runner = runner
        self._sizes = runner.sizes
        self._drafter = Drafter()
        self._groups: list[SequenceGroup] = []
        self._waiting = deque(group_by_prompt(replies, most_slots))
        slots = DEAD_NODES + max(
            len(replies[0].context) + sum(reply.max_tokens for reply in replies)
            for replies in self._waiting
        )
        self.cache = KVCache(runner, len(self._waiting), slots, most_slots)

    @torch.inference_mode()
    def run(self, sampling: Sampling, earlier: KVCache | None) -> Iterator[PendingReply]:
        """Yields each reply as it finishes. Prompts copy what they can from `earlier`."""
        while self._waiting or self._groups:
            # Waiting for a few free regions lets their prompts share a pass.
            if 4 * len(self._groups) <= 3 * self.cache.regions:
                with phase("prefill"):
                    while self._waiting and len(self._groups) < self.cache.regions:
                        self._read_prompts(self._admit(earlier))
            with phase("decode"):
                nodes = self._draft()
                self._compute({group: group.new_nodes() for group in self._groups})
                finished = self._draw_through(nodes, sampling)
                self._prune()
            yield from finished

    def _admit(self, earlier: KVCache | None) -> list[SequenceGroup]:
        """The next groups, as many as are best read in one pass."""
        free = sorted(set(range(self.cache.regions)) - {group.region for group in self._groups})
        admitted: list[SequenceGroup] = []
        for region in free[: len(self._waiting)]:
            context = self._waiting[0][0].context
            # The last token is always read, because its state is needed and only keys are kept.
            prefixes = [c.longest_prefix(context[:-1]) for c in (self.cache, earlier) if c]
            prefix = max(prefixes, key=lambda each: each.shape[-2])
            if admitted:
                read_twice = common_length(admitted[-1].context, context) - prefix.shape[-2]
                is_full = sum(group.unread for group in admitted) >= self._sizes.pass_nodes
                if is_full or read_twice > 2 * self._sizes.spare_nodes:
                    break
            self.cache.begin(region, context, prefix)
            self._drafter.admit(replies := self._waiting.popleft())
            admitted.append(SequenceGroup(replies, region, prefix.shape[-2]))
        self._groups = sorted(self._groups + admitted, key=attrgetter("region"))
        return admitted

    def _read_prompts(self, groups: Sequence[SequenceGroup]) -> None:
        while unread := [group for group in groups if group.unread]:
            self._compute({group: group.next_of_prompt(self._sizes.pass_nodes) for group in unread})
        for group in groups:
            self.cache.prompts[group.region] = group.context

    def _draft(self) -> _Nodes:
        """The leaves, and new nodes for the tokens that are likely to follow them."""
        nodes = {(group, leaf): None for group in self._groups for leaf in group.leaves.values()}
        least_chance = len(nodes) / (len(nodes) + self._sizes.spare_nodes)
        for group in self._groups:
            for reply, node in group.leaves.items():
                for token in self._drafter.draft(reply, least_chance):
                    if len(nodes) >= self._sizes.pass_nodes:
                        return nodes
                    nodes[group, node := group.tree.child(node, token)] = None
        return nodes

    def _compute(self, spans: dict[SequenceGroup, TokenSpan]) -> None:
        if not (busy := {group: each for group, each in spans.items() if each.tokens}):
            return
        work = list(busy.values())
        states = self._runner.extend(self.cache.store, work)
        for group, own in zip(busy, states.split([len(s.tokens) for s in work]), strict=True):
            group.record(own)

    def _draw_through(self, nodes: _Nodes, sampling: Sampling) -> list[PendingReply]:
        """Every reply draws tokens until it leaves these nodes. Returns those that finished."""
        rows = {node: row for row, node in enumerate(nodes)}
        states = torch.stack([group.states[node] for group, node in nodes])
        logits = self._runner.logits(states)
        ready = groups = {reply: group for group in self._groups for reply in group.leaves}
        while ready:
            own_rows = [rows[group, group.leaves[reply]] for reply, group in ready.items()]
            self._runner.draw(list(ready), logits, own_rows, sampling)
            note_runners_up(list(ready), logits, own_rows, sampling)
            self._drafter.observe(list(ready))
            for reply, group in ready.items():
                group.advance(reply)
            ready = {r: group for r, group in ready.items() if (group, group.leaves.get(r)) in rows}
        return [reply for reply in groups if reply.finish is not None]

    def _prune(self) -> None:
        self._groups = [group for group in self._groups if group.leaves]
        for group in self._groups:
            is_slowed = group.has_many_dead_nodes and not self._runner.skips_dead_nodes
            if is_slowed or group.most_slots > self.cache.slots:
                self.cache.gather(group.region, len(group.context), group.prune())
