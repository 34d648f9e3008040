"""A lane: one prompt, and the tree of its replies while they are being sampled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from mendgym.policies.local.pending import PendingReply
from mendgym.policies.local.tree import ROOT, PrefixTree

DEAD_NODES = 16
"""How many nodes of rejected drafts and finished replies a lane may keep in the cache."""


@dataclass(frozen=True)
class Stretch:
    """The tokens that a lane adds to its cache in one pass."""

    place: int
    tokens: Sequence[int]
    positions: Sequence[int]
    visible: NDArray[np.bool_]
    """[tokens, slots]: what each attends to. They themselves take the last slots."""

    @property
    def slots(self) -> int:
        return int(self.visible.shape[1])


class Lane:
    """In the cache, its prompt has the first slots, and the tree's nodes follow in order."""

    def __init__(self, replies: Sequence[PendingReply], place: int, known_tokens: int) -> None:
        self.context = replies[0].context
        self.place = place
        self.tree = PrefixTree()
        self.leaves = dict.fromkeys(replies, ROOT)
        """The node of each unfinished reply's last token."""
        self.states: dict[int, Tensor] = {}
        self._filled = known_tokens

    @property
    def unread(self) -> int:
        """Tokens of the prompt that the cache lacks."""
        return max(len(self.context) - self._filled, 0)

    def next_of_prompt(self, most: int) -> Stretch:
        start, stop = self._filled, self._filled + min(self.unread, most)
        causal = np.tri(stop - start, stop, start, dtype=np.bool_)
        return Stretch(self.place, self.context[start:stop], range(start, stop), causal)

    def new_nodes(self) -> Stretch:
        prompt = len(self.context)
        start = self._filled - prompt
        of_tree = self.tree.visibility(start, len(self.tree))
        visible = np.hstack([np.ones((len(of_tree), prompt), dtype=np.bool_), of_tree])
        positions = [prompt + depth for depth in self.tree.depths[start:]]
        return Stretch(self.place, self.tree.tokens[start:], positions, visible)

    def record(self, states: Tensor) -> None:
        """Takes the outcome of its last stretch. The prompt's last token is the tree's root."""
        first = self._filled - len(self.context)
        for node in range(max(first, ROOT), first + len(states)):
            self.states[node] = states[node - first]
        self._filled += len(states)

    def advance(self, reply: PendingReply) -> None:
        """Follows the token that it has just drawn."""
        if reply.finish is None:
            self.leaves[reply] = self.tree.child(self.leaves[reply], reply.tokens[-1])
        else:
            del self.leaves[reply]

    @property
    def overgrown(self) -> bool:
        return len(self.tree) > sum(len(reply.tokens) for reply in self.leaves) + DEAD_NODES

    def prune(self) -> list[int]:
        """Keeps the nodes above the leaves. Returns the slots that they had, in their new order."""
        old, self.tree = self.tree, PrefixTree()
        was: dict[int, int] = {}
        for path in (reply.tokens[:-1] for reply in self.leaves):
            was.update(zip(self.tree.insert(path), old.insert(path), strict=True))
        self.states = {node: self.states[earlier] for node, earlier in was.items()}
        self._filled = len(self.context) + len(was)
        self.leaves = {reply: self.tree.insert(reply.tokens)[-1] for reply in self.leaves}
        return [len(self.context) + earlier for earlier in was.values()]
