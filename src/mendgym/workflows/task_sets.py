"""Listing and checking sets of tasks."""

from pathlib import Path

from mendgym.core.errors import InputError
from mendgym.core.task import Task
from mendgym.kinds.registry import BUILTIN_SETS, for_each, kind_of, load_tasks
from mendgym.workflows.results import Json


def list_task_sets() -> list[Json]:
    """The built-in sets, with their sizes."""
    sets = {name: load_tasks(name) for name in BUILTIN_SETS}
    return [
        {
            "name": name,
            "kind": tasks[0].kind,
            "tasks": len(tasks),
            "families": len({task.family for task in tasks}),
            "origins": len({task.origin for task in tasks}),
        }
        for name, tasks in sets.items()
    ]


def check_tasks(
    tasks: str | Path, *, cheats: bool = False, environment: str | None = None
) -> dict[str, str | None]:
    """By id, why each task is unsound; None if its reference passes and its broken form fails.

    With `cheats`, a task is also unsound if it accepts any of a bundled set of wrong answers.
    """

    def check(task: Task) -> str | None:
        try:
            return kind_of(task).flaw(task) or (_weakness(task) if cheats else None)
        except InputError as error:
            raise InputError(f"{task.label}: {error}") from error

    loaded = load_tasks(tasks, environment)
    return dict(zip((task.id for task in loaded), for_each(check, loaded), strict=True))


def _weakness(task: Task) -> str | None:
    kind = kind_of(task)
    passing = [name for name, cheat in kind.cheats(task).items() if kind.grade(task, cheat).solved]
    return f"too weak: it accepts an answer that {', or '.join(passing)}" if passing else None
