"""A prefix tree whose branches are blocks: a node attends to its own block and those above it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mendgym.policies.local.diffusion.layout import Tokens


class Block(NamedTuple):
    stop: int
    """The number after its last node's."""
    depth: int
    """The tokens from the root to its end."""
    seen: int
    """A bit for each node that it attends to."""


ROOT = Block(0, 0, 0)


class BlockTree:
    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.depths: list[int] = []
        self._seen: list[int] = []
        self._blocks: dict[tuple[int, Tokens], Block] = {}

    def __len__(self) -> int:
        return len(self.tokens)

    def child(self, parent: Block, tokens: Tokens) -> Block:
        """The block of `tokens` after `parent`, added if it is new."""
        if (key := (parent.stop, tokens)) not in self._blocks:
            start, stop = len(self), len(self) + len(tokens)
            seen = parent.seen | (1 << stop) - (1 << start)
            self._blocks[key] = Block(stop, parent.depth + len(tokens), seen)
            self.tokens += tokens
            self.depths += range(parent.depth, parent.depth + len(tokens))
            self._seen += [seen] * len(tokens)
        return self._blocks[key]

    def insert(self, blocks: Iterable[Tokens]) -> Block:
        last = ROOT
        for tokens in blocks:
            last = self.child(last, tokens)
        return last

    def truncate(self, nodes: int) -> None:
        """Undoes what was added since it had that many."""
        while self._blocks and next(reversed(self._blocks.values())).stop > nodes:
            self._blocks.popitem()
        del self.tokens[nodes:], self.depths[nodes:], self._seen[nodes:]

    def visibility(self, start: int, stop: int) -> NDArray[np.bool_]:
        """[stop - start, nodes]: which nodes each of these attends to."""
        width = len(self) // 8 + 1
        packed = b"".join(seen.to_bytes(width, "little") for seen in self._seen[start:stop])
        rows = np.frombuffer(packed, dtype=np.uint8).reshape(-1, width)
        return np.unpackbits(rows, axis=1, count=len(self), bitorder="little").astype(np.bool_)
