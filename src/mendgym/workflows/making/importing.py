"""`tasks import`: from a public data set, or a table of the user's own."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mendgym.core.errors import BrokenTaskError, InputError, suggest
from mendgym.core.files import new_file
from mendgym.core.task import Task
from mendgym.core.task_file import read_tasks
from mendgym.kinds.math import importers as math_importers
from mendgym.kinds.migration import importers as migration_importers
from mendgym.kinds.migration.task import MigrationTask
from mendgym.kinds.python import importers as python_importers
from mendgym.kinds.python.grader import flaw
from mendgym.kinds.python.task import PythonTask
from mendgym.kinds.registry import for_each, kind_of, task_type
from mendgym.kinds.sql.spider import read_spider
from mendgym.workflows.making.from_queries import plant_in_queries
from mendgym.workflows.making.outputs import report, write_sound
from mendgym.workflows.task_sets import report_left_out

_IMPORTERS = python_importers.IMPORTERS | math_importers.IMPORTERS | migration_importers.IMPORTERS
_FORMATS = ("table", "spider", *_IMPORTERS)


def import_tasks(
    format: str,
    path: str | Path,
    output: str | Path,
    *,
    per_query: int = 1,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    constants: Mapping[str, str] | None = None,
) -> int:
    """Turns a public data set into tasks, writes the sound ones and returns how many there are.

    The format `table` is any file of records. `columns` then names the column for each field of
    a task, and `constants` has the fields that all share, such as `kind`.
    """
    name = format.lower().replace("math-500", "math500")
    if name not in _FORMATS:
        raise InputError(f"unknown format {format!r}; {suggest(name, _FORMATS)}")
    target = new_file(output)
    if name == "table":
        tasks = read_tasks(Path(path), task_type, columns or {}, constants or {})
        flaws = for_each(lambda task: kind_of(task).flaw(task), tasks)
        judged = list(zip(tasks, flaws, strict=True))
        report("tasks are unsound, and left out", [f"{t.id}: {why}" for t, why in judged if why])
        return write_sound(target, [task for task, why in judged if not why])
    if columns or constants:
        raise InputError(f"only the format table has columns to name, and {name} has its own")
    if name == "spider":
        working, skipped = read_spider(Path(path))
        report("records were skipped", skipped)
        return write_sound(target, plant_in_queries(working, per_query, None, seed))
    tasks = _IMPORTERS[name](Path(path))
    if name in migration_importers.IMPORTERS:
        return write_sound(target, reproduced(tasks))
    return write_sound(
        target, _sound_programs(tasks) if name in python_importers.IMPORTERS else tasks
    )


def _sound_programs(tasks: Sequence[Task]) -> list[Task]:
    """A task whose only fault is a wrong example is kept, without its visible tests."""
    kept, stripped, dropped = [], [], []
    for task, reason in zip(tasks, for_each(flaw, tasks), strict=True):
        if reason is None:
            kept.append(task)
            continue
        assert isinstance(task, PythonTask)
        if task.visible_tests and not flaw(bare := task.model_copy(update={"visible_tests": None})):
            kept.append(bare)
            stripped.append(f"{task.id}: {reason}")
        else:
            dropped.append(f"{task.id}: {reason}")
    report("tasks are kept without their visible tests", stripped)
    report("tasks are unsound, and left out", dropped)
    return kept


def reproduced(tasks: Sequence[Task]) -> list[Task]:
    """The migrations that can be fetched and built here, and that break as they say."""

    def reproduce(task: MigrationTask) -> Task | str:
        try:
            surveyed = migration_importers.with_its_tests(task)
        except BrokenTaskError as error:
            return f"{task.id}: {error}"
        reason = kind_of(surveyed).flaw(surveyed)
        return f"{task.id}: {reason}" if reason else surveyed

    results = for_each(reproduce, tasks)
    kept: list[Task] = [each for each in results if isinstance(each, MigrationTask)]
    skipped = [each for each in results if isinstance(each, str)]
    report("tasks are skipped", skipped, shown=len(skipped))
    report_left_out(kept)
    return kept
