"""Chooses the hidden databases of a task."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, cycle, islice

from mendgym.core.seeds import derive_seed
from mendgym.kinds.sql.engine.session import Session, Size, connect_to_image
from mendgym.kinds.sql.grading.clues import Clues
from mendgym.kinds.sql.grading.expectation import Expectation, is_blank
from mendgym.kinds.sql.grading.ordering import Ordering
from mendgym.kinds.sql.grading.plan import Plan
from mendgym.kinds.sql.grading.planting import Planter, Scatter, Stack
from mendgym.kinds.sql.grading.workshop import Workshop

_SCATTERS = (
    Scatter(rows=8, variety=3, passing=0.7, nulls=0.0),
    Scatter(rows=10, variety=5, passing=0.5, nulls=0.2),
    Scatter(rows=3, variety=2, passing=0.4, nulls=0.0),
    Scatter(rows=12, variety=12, passing=0.6, nulls=0.0),
    Scatter(rows=6, variety=2, passing=0.85, nulls=0.25),
    Scatter(rows=5, variety=5, passing=0.2, nulls=0.1),
    Scatter(rows=14, variety=4, passing=0.8, nulls=0.05),
    Scatter(rows=2, variety=1, passing=0.5, nulls=0.15),
)
_TALLEST_STACK = 1_200
_MOST_THRESHOLDS = 4
_DRAWS_PER_VARIANT = 3
_LONGEST_SEARCH = 80

_workshop = lru_cache(maxsize=32)(Workshop)


def build_variants(
    plan: Plan, reference: Ordering, scatters: int, suspect: str | None = None
) -> Iterator[Expectation]:
    """What the reference gives on each of a series of hidden databases, built as they are needed.

    If none of them tells `suspect` from the reference, the search goes on for one that does.
    """
    stacks = _stacks(plan.clues)
    wanted = len(stacks) + scatters
    layouts = chain(_SCATTERS[:2], stacks, cycle(_SCATTERS[2:] + _SCATTERS[:2]))
    candidates = _candidates(plan, reference, layouts)
    unreliable = []
    informative = False
    for variant in islice(candidates, _DRAWS_PER_VARIANT * wanted):
        if variant.result.error:
            continue
        if variant.is_left_to_chance():
            unreliable.append(variant)
            continue
        yield variant
        informative |= not is_blank(variant.result.rows)
        if suspect is not None and not variant.tolerates(variant.run(suspect)):
            suspect = None
        wanted -= 1
        if wanted <= 0 and informative:
            break
    if not informative:
        # Better to insist on the reference's arbitrary choices than to let literal rows pass.
        yield from unreliable[:scatters]
    if suspect is not None:
        for variant in islice(candidates, _LONGEST_SEARCH):
            exposes = not variant.result.error and not variant.tolerates(variant.run(suspect))
            if exposes and not variant.is_left_to_chance():
                yield variant
                break


def _stacks(clues: Clues) -> list[Stack]:
    counts, limits = (
        [size for size in sizes if 0 < size < _TALLEST_STACK][-_MOST_THRESHOLDS:]
        for sizes in (clues.counts, clues.limits)
    )
    stacks = [Stack(height=size + step) for size in counts for step in (-1, 0, 1) if size + step]
    height = max(counts, default=0) + 1
    for size in limits:
        if not clues.grouped:
            stacks.append(Stack(height=size + 2))
        elif height * size < _TALLEST_STACK:
            stacks.append(Stack(height, groups=size + 2))
    return list(dict.fromkeys(stacks))


def _candidates(
    plan: Plan, reference: Ordering, layouts: Iterator[Scatter | Stack]
) -> Iterator[Expectation]:
    database = plan.database
    for index, layout in enumerate(layouts):
        seed = derive_seed(database.fingerprint, len(plan.clues.conditions), index)
        image = Planter(plan, _workshop(database), seed).plant(layout)
        rows = layout.rows if isinstance(layout, Scatter) else layout.height * layout.groups
        size = Size(rows * len(plan.involved), database.size.widest_row)
        session = Session(connect_to_image(image), size)
        yield Expectation(session, reference, 10 * session.operations)
