"""The partly masked states of a turn's blocks, in which its tokens are scored."""

from collections.abc import Collection, Iterator, Sequence
from random import Random
from typing import NamedTuple

from mendgym.core.policy import Turn
from mendgym.policies.local.diffusion.layout import Layout

_NOISY_COPIES = 4


class Reading(NamedTuple):
    block: int
    masked: Collection[int]
    scored: Sequence[int]
    """Both are places in the reply."""
    weight: float = 1.0


def shrunk(steps: Sequence[int], shrink: int) -> list[int]:
    """Merges each run of that many distinct steps into its last."""
    distinct = sorted(set(steps))
    runs = [distinct[start : start + shrink] for start in range(0, len(distinct), shrink)]
    labels = {step: run[-1] for run in runs for step in run}
    return [labels[step] for step in steps]


def of_trace(turn: Turn, layout: Layout, shrink: int = 1) -> Iterator[Reading]:
    """Each token once, in the state that it was drawn from; exactly so without shrinking."""
    steps, tokens = [*turn.step_map, *(step for _, step in turn.overrun)], len(turn.sampled_ids)
    for block in range(layout.blocks(turn.context_ids, tokens)):
        places = layout.places(turn.context_ids, block)
        step_at = dict(zip(places, shrunk(steps[places.start : places.stop], shrink), strict=True))
        for step in sorted({step_at[place] for place in places if place < tokens}):
            masked = {place for place in places if step_at[place] >= step}
            yield Reading(block, masked, [p for p in places if step_at[p] == step and p < tokens])


def of_example(turn: Turn, layout: Layout, randomness: Random) -> Iterator[Reading]:
    """Random masks, weighted so that the scores sum to an estimate of the usual lower bound.

    Masking a share t with the weight 1/t has the same mean. Drawing the number of masks instead,
    once from each stratum, varies far less.
    """
    for block in range(layout.blocks(turn.context_ids, len(turn.sampled_ids))):
        places = layout.places(turn.context_ids, block)
        for stratum in range(_NOISY_COPIES):
            count = 1 + int((stratum + randomness.random()) / _NOISY_COPIES * len(places))
            masked = sorted(randomness.sample(places, count))
            yield Reading(block, masked, masked, len(places) / count / _NOISY_COPIES)
