"""A prefix tree of tokens: sequences share the nodes of whatever they have in common."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

ROOT = -1

OVERSHOOT = 1.5
"""How far a batch may always grow past its first sequence."""


class PrefixTree:
    """Nodes are numbered as they are added, so a parent always comes before its children."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.depths: list[int] = []
        self._parents: list[int] = []
        self._children: dict[tuple[int, int], int] = {}

    def __len__(self) -> int:
        return len(self.tokens)

    def child(self, parent: int, token: int) -> int:
        """The node for `token` after `parent`, added if it is new."""
        node = self._children.setdefault((parent, token), len(self))
        if node == len(self):
            self.tokens.append(token)
            self.depths.append(0 if parent == ROOT else self.depths[parent] + 1)
            self._parents.append(parent)
        return node

    def insert(self, sequence: Iterable[int]) -> list[int]:
        """The node of each token in the sequence."""
        node = ROOT
        return [node := self.child(node, token) for token in sequence]

    def visibility(self, start: int, stop: int) -> NDArray[np.bool_]:
        """[stop - start, stop]: which nodes each of these attends to, itself and its ancestors."""
        visible = np.zeros((stop - start, stop), dtype=np.bool_)
        for row, node in enumerate(range(start, stop)):
            parent = self._parents[node]
            if parent >= start:
                visible[row] = visible[parent - start]
                visible[row, node] = True
            else:
                visible[row, list(self._lineage(node))] = True
        return visible

    def _lineage(self, node: int) -> Iterator[int]:
        while node != ROOT:
            yield node
            node = self._parents[node]


def pack(sequences: Sequence[tuple[int, ...]], budget: int) -> list[list[int]]:
    """Splits sequences, by index, into batches whose trees have at most `budget` nodes.

    Cuts fall where neighbours share least, because what they share is computed on both sides.
    For the same reason, a batch may always grow to `OVERSHOOT` times its first sequence.
    """
    order = sorted(range(len(sequences)), key=lambda index: sequences[index])
    lengths = [len(sequences[index]) for index in order]
    shared = [0] + [common_length(sequences[a], sequences[b]) for a, b in pairwise(order)]
    batches = []
    start = 0
    while start < len(order):
        limit = max(budget, lengths[start] * OVERSHOOT)
        size, stop = lengths[start], start + 1
        while stop < len(order) and (size := size + lengths[stop] - shared[stop]) <= limit:
            stop += 1
        if stop < len(order):
            later_half = range(stop, (start + stop) // 2, -1)
            stop = min(later_half, key=shared.__getitem__)
        batches.append(order[start:stop])
        start = stop
    return batches


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))
