"""Tasks from a user's Python: bugs planted in a package, or a repository and its upgrade."""

from collections.abc import Sequence
from pathlib import Path

from mendgym.core.errors import BrokenTaskError, InputError
from mendgym.core.files import atomically, remove, write_text
from mendgym.core.task import Task
from mendgym.kinds.migration.building.folders import read_folder, write_folder
from mendgym.kinds.migration.importers import with_its_tests
from mendgym.kinds.migration.task import split_command
from mendgym.kinds.migration.upgrades import migration_of
from mendgym.kinds.package import generator
from mendgym.kinds.registry import kind_of
from mendgym.workflows.making.outputs import beside, report
from mendgym.workflows.task_sets import report_left_out


def checked_command(test_command: str | None) -> str:
    try:
        split_command(command := test_command or "pytest -q")
    except ValueError as error:
        raise InputError(f"cannot use the test command {test_command!r}: {error}") from error
    return command


def plant_in_package(
    package: Path,
    output: Path,
    test_command: str | None,
    per_function: int,
    families: Sequence[str] | None,
    seed: int,
) -> list[Task]:
    """The tasks use a copy beside the output, so that they outlive later edits."""
    command = checked_command(test_command)
    if per_function < 1:
        raise InputError(f"the number of bugs per function must be at least 1, not {per_function}")
    if not package.exists():
        raise InputError(f"{package}: no such module or folder")
    root = package if package.is_dir() else package.parent
    earlier = [
        *output.resolve().parent.glob(f"{output.stem}-*"),
        *root.resolve().rglob(".*-source"),
    ]
    files = read_folder(root, without=earlier)
    # Inside the project, the copy's name hides it from the project's own pytest.
    hidden = "." * output.resolve().is_relative_to(root.resolve())
    (copy,) = beside(output.with_name(hidden + output.name), "-source")
    (listing,) = beside(output, "-survivors.txt")
    with atomically(copy) as draft:
        write_folder(draft, files)
    try:
        harvests = generator.make_tasks(
            copy.resolve(),
            files,
            command,
            only=None if package.is_dir() else package.name,
            seed=seed,
            per_function=per_function,
            families=families,
        )
    except BaseException:
        remove(copy)
        raise
    report("functions were skipped", [each for found in harvests for each in found.skipped])
    if survivors := [each for found in harvests for each in found.survivors]:
        write_text(listing, "\n".join([*survivors, ""]))
        report(f"changes passed every test, which may be too weak there ({listing})", survivors)
    distinct = {(task.reference, task.broken): task for found in harvests for task in found.tasks}
    return list(distinct.values())


def own_migration(
    repository: Path, upgrade: Sequence[str], since: Sequence[str], test_command: str | None
) -> Task:
    if not upgrade:
        raise InputError("a repository needs its upgrade, as in --upgrade 'numpy>=2'")
    task = with_its_tests(migration_of(repository, upgrade, since, checked_command(test_command)))
    if reason := kind_of(task).flaw(task):
        raise BrokenTaskError(f"{repository} makes no task: {reason}")
    report_left_out([task])
    return task
