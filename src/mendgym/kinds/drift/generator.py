"""Makes drift tasks by breaking working scripts at random."""

from collections.abc import Sequence
from itertools import islice
from random import Random
from typing import Any

from mendgym.core.breaking import Breakage
from mendgym.core.errors import InputError, suggest
from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.kinds.drift.breakage import DriftBreakage
from mendgym.kinds.drift.primitives import PRIMITIVES
from mendgym.sandbox.pool import in_parallel


def make_tasks(
    scripts: Sequence[Task],
    *,
    seed: int = 0,
    per_script: int = 3,
    families: Sequence[str] | None = None,
) -> list[Task]:
    """Up to `per_script` valid breaks of each script, by different primitives."""
    if per_script < 1:
        raise InputError(f"the number of bugs per script must be at least 1, not {per_script}")
    for name in families or ():
        if name not in PRIMITIVES:
            raise InputError(f"unknown bug family {name!r}; {suggest(name, PRIMITIVES)}")

    breakage: Breakage[Any] = DriftBreakage()

    def tasks_of(script: Task) -> list[Task]:
        found = breakage.valid_breaks(script, Random(derive_seed(seed, script.cluster)))
        chosen = (each.task for _, each in found if not families or each.primitive in families)
        return list(islice(chosen, per_script))

    return [task for tasks in in_parallel(tasks_of, scripts) for task in tasks]
