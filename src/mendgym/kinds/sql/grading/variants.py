"""Chooses the hidden databases of a task."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain, cycle, islice

from mendgym.core.seeds import derive_seed
from mendgym.kinds.sql.engine.session import Row, Session, Size, connect_to_image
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
    Scatter(rows=24, variety=6, passing=0.6, nulls=0.0),
    Scatter(rows=2, variety=1, passing=0.5, nulls=0.15),
)
_WILD_SCATTERS = tuple(replace(scatter, outliers=0.3) for scatter in _SCATTERS)
_TALLEST_STACK = 1_200
_MOST_THRESHOLDS = 4
_DRAWS_PER_VARIANT = 3
_SEARCH_PER_SCATTER = 4
_REFERENCE_ALLOWANCE = 10

_workshop = lru_cache(maxsize=32)(Workshop)


def build_variants(
    plan: Plan, reference: Ordering, scatters: int, suspects: Iterable[str] = ()
) -> Iterator[Expectation]:
    """What the reference gives on each of a series of hidden databases, built as they are needed.

    The series is longer where one of the `suspects` would pass, or a query that ignores the data.
    """
    wanted = scatters + len(_stacks(plan.clues))
    watch = _Watch(suspects)
    unreliable = []
    for variant in _candidates(plan, reference, draws=_DRAWS_PER_VARIANT * wanted, salt=scatters):
        if variant.is_left_to_chance():
            unreliable.append(variant)
            continue
        watch.note(variant)
        yield variant
        if not (wanted := wanted - 1):
            break
    if watch.satisfied or not plan.involved:
        return
    plain = Plan(plan.database, plan.clues.without_presumptions(), plan.read)
    further = chain(
        _candidates(plain, reference, draws=_SEARCH_PER_SCATTER * scatters, salt=-scatters),
        _planted(plain, reference, _WILD_SCATTERS, salt=0),
    )
    # As a last resort, insist on the reference's arbitrary choices rather than let a cheat pass.
    for variant in chain((each for each in further if not each.is_left_to_chance()), unreliable):
        if watch.note(variant):
            yield variant
        if watch.satisfied:
            return


def build_wild_variants(plan: Plan, reference: Ordering) -> Iterator[Expectation]:
    """Databases with outlying values, where `sum(x)` no longer ranks groups as `count(*)` does."""
    variants = _planted(plan, reference, _WILD_SCATTERS * 2, salt=0)
    return (variant for variant in variants if not variant.is_left_to_chance())


class _Watch:
    """Follows whether the variants so far expose the suspect queries, and any constant one."""

    def __init__(self, suspects: Iterable[str]) -> None:
        self._suspects = list(suspects)
        self._outcomes: set[frozenset[Row]] = set()

    @property
    def satisfied(self) -> bool:
        return not self._suspects and len(self._outcomes) > 1

    def note(self, variant: Expectation) -> bool:
        """Whether this variant exposes something that the earlier ones did not."""
        before = (len(self._suspects), len(self._outcomes))
        if len(self._outcomes) < 2:
            rows = variant.result.rows
            self._outcomes.add(frozenset(() if is_blank(rows) else rows))
        self._suspects = [sql for sql in self._suspects if variant.tolerates(variant.run(sql))]
        return before != (len(self._suspects), len(self._outcomes))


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


def _candidates(plan: Plan, reference: Ordering, draws: int, salt: int) -> Iterator[Expectation]:
    # Two cheap ones come first, since they catch most wrong answers.
    layouts: list[Scatter | Stack] = [*_SCATTERS[:2], *_stacks(plan.clues)]
    return _planted(plan, reference, islice(chain(layouts, cycle(_SCATTERS[::-1])), draws), salt)


def _planted(
    plan: Plan, reference: Ordering, layouts: Iterable[Scatter | Stack], salt: int
) -> Iterator[Expectation]:
    database = plan.database
    for index, layout in enumerate(layouts):
        seed = derive_seed(database.fingerprint, salt, index)
        image = Planter(plan, _workshop(database), seed).plant(layout)
        rows = layout.rows if isinstance(layout, Scatter) else layout.height * layout.groups
        size = Size(rows * len(plan.involved), database.size.widest_row)
        session = Session(connect_to_image(image), size)
        variant = Expectation(session, reference, _REFERENCE_ALLOWANCE * session.operations)
        if not variant.result.error:
            yield variant
