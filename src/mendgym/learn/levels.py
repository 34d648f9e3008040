"""Putting stated difficulties in order."""

import re
from collections.abc import Sequence

from mendgym.core.errors import InputError
from mendgym.core.task import Task

_NAMED = ("easy", "medium", "hard")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def order_levels(tasks: Sequence[Task], given: Sequence[str] | None) -> list[str]:
    """The difficulties that these tasks have, easiest first."""
    for task in tasks:
        if task.difficulty is None:
            raise InputError(
                f"{task.label} has no difficulty, which curriculum.by=difficulty needs; "
                "curriculum.by=learnability needs none"
            )
        if given is not None and task.difficulty not in given:
            raise InputError(
                f"{task.label}: its difficulty {task.difficulty!r} is not in curriculum.levels"
            )
    present = sorted({str(task.difficulty) for task in tasks})
    if given is not None:
        return sorted(present, key=given.index)
    if all(level.lower() in _NAMED for level in present):
        return sorted(present, key=lambda level: _NAMED.index(level.lower()))
    numbers = {level: float(found[0]) for level in present if (found := _NUMBER.search(level))}
    if len(numbers) == len(present):
        return sorted(present, key=numbers.__getitem__)
    raise InputError(
        f"cannot tell the order of the difficulties {', '.join(present)}; "
        "list them in curriculum.levels, easiest first"
    )
