"""`tasks make`: choosing the route from what is given."""

import logging
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from mendgym.core.errors import InputError, suggest
from mendgym.core.files import new_file
from mendgym.core.task import Task
from mendgym.kinds.migration import generator as migration_generator
from mendgym.kinds.python import builtin as python_builtin
from mendgym.kinds.registry import load_tasks
from mendgym.kinds.sql import builtin as sql_builtin
from mendgym.rollout.selfplay.breaker import originals
from mendgym.workflows.making.from_queries import own_queries, plant_in_queries
from mendgym.workflows.making.importing import reproduced
from mendgym.workflows.making.outputs import write_sound, write_split

logger = logging.getLogger(__name__)

_MAKERS = ("sql", "python", "migration", "drift")


def make_tasks(
    output: str | Path,
    *,
    kind: str = "sql",
    database: str | Path | None = None,
    queries: str | Path | None = None,
    split: str = "train",
    per_query: int = 3,
    families: Sequence[str] | None = None,
    seed: int = 0,
    dialect: str | None = None,
    columns: Mapping[str, str] | None = None,
    package: str | Path | None = None,
    repository: str | Path | None = None,
    upgrade: Sequence[str] = (),
    since: Sequence[str] = (),
    test_command: str | None = None,
) -> int:
    """Makes tasks, writes the sound ones and returns how many there are.

    They come from your `database` and `queries`, your `package`, or your `repository` and its
    `upgrade`; otherwise from a built-in `split` of that `kind`. Those from queries or a package are
    also written in two parts beside `output`, for training and for evaluation.
    """
    target = new_file(output)
    if split not in sql_builtin.SPLITS:
        raise InputError(f"unknown split {split!r}; {suggest(split, sql_builtin.SPLITS)}")
    if kind not in _MAKERS:
        raise InputError(
            f"cannot make tasks of the kind {kind!r}; choose from {', '.join(_MAKERS)}"
        )
    if (
        sum(
            map(
                bool,
                (
                    database or queries or dialect or columns,
                    package,
                    repository or upgrade or since,
                ),
            )
        )
        > 1
    ):
        raise InputError("give a database and queries, a package, or a repository and an upgrade")
    if database or queries or dialect or columns:
        if kind != "sql":
            raise InputError(f"a database and queries make sql tasks, not {kind} ones")
        if database is None or queries is None:
            raise InputError("give both a database and its queries, or neither")
        working = own_queries(Path(database), Path(queries), target, dialect, columns)
        return write_split(target, plant_in_queries(working, per_query, families, seed), "queries")
    if not (package or repository or upgrade or since):
        return write_sound(target, _from_built_in(kind, split, per_query, families, seed))

    from mendgym.workflows.making import from_code  # It imports libcst, which is slow to load.

    if package:
        tasks = from_code.plant_in_package(
            Path(package), target, test_command, per_query, families, seed
        )
        return write_split(target, tasks, "functions")
    if not repository:
        raise InputError("an upgrade needs its repository")
    count = write_sound(
        target, [from_code.own_migration(Path(repository), upgrade, since, test_command)]
    )
    command = ["mendgym", "train", "migration", f"tasks.eval={target}"]
    logger.info("One task is too few to train on, but can evaluate. Next: %s", shlex.join(command))
    return count


def _from_built_in(
    kind: str, split: str, count: int, families: Sequence[str] | None, seed: int
) -> Sequence[Task]:
    if kind == "sql":
        return plant_in_queries(sql_builtin.working_queries(split), count, families, seed)
    if kind == "migration":
        return reproduced(
            migration_generator.make_tasks(split, seed=seed, per_change=count, families=families)
        )
    # These import libcst too.
    from mendgym.kinds.drift.generator import make_tasks as make_drift
    from mendgym.kinds.python.generator import make_tasks as make_python

    if kind == "drift":
        scripts = originals(load_tasks(f"drift-{split}"))
        return make_drift(scripts, seed=seed, per_script=count, families=families)
    programs = python_builtin.working_programs(split)
    return make_python(programs, seed=seed, per_program=count, families=families)
