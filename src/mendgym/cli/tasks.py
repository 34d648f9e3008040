"""`mendgym tasks ...`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import mendgym
from mendgym.cli.tables import table
from mendgym.cli.terminal import result

app = typer.Typer(help="List, make, import and check tasks.", no_args_is_help=True)

Tasks = Annotated[str, Argument(help="A task file, or the name of a built-in set.")]
Output = Annotated[Path, Option("--output", "-o", help="The task file to write.")]
PerQuery = Annotated[int, Option(help="The most tasks to make from one query.")]
Seed = Annotated[int, Option(help="Chooses the bugs.")]


@app.command("list")
def list_sets() -> None:
    """List the built-in task sets."""
    rows = [list(each.values()) for each in mendgym.list_task_sets()]
    result(table([["name", "kind", "tasks", "families", "databases"], *rows]))


@app.command()
def make(
    output: Output,
    database: Annotated[Path | None, Option(help="Your SQLite file or .sql script.")] = None,
    queries: Annotated[
        Path | None, Option(help="Your working queries, each after a '-- question' line.")
    ] = None,
    split: Annotated[str, Option(help="Without those, the built-in queries to use.")] = "train",
    per_query: PerQuery = 3,
    family: Annotated[list[str] | None, Option(help="Only this bug family; repeatable.")] = None,
    seed: Seed = 0,
) -> None:
    """Make tasks by planting bugs in working SQL queries."""
    count = mendgym.make_tasks(
        output,
        database=database,
        queries=queries,
        split=split,
        per_query=per_query,
        families=family,
        seed=seed,
    )
    result(f"Wrote {count} tasks to {output}")


@app.command("import")
def import_set(
    format: Annotated[str, Argument(help="The data set's format: spider.")],
    path: Annotated[Path, Argument(help="Its folder, or a file in it such as dev.json.")],
    output: Output,
    per_query: PerQuery = 1,
    seed: Seed = 0,
) -> None:
    """Make tasks from a public data set."""
    count = mendgym.import_tasks(format, path, output, per_query=per_query, seed=seed)
    result(f"Wrote {count} tasks to {output}")


@app.command()
def check(tasks: Tasks) -> None:
    """Check that every reference passes and every broken version fails; exit 1 if not."""
    checked = mendgym.check_tasks(tasks)
    flaws = {task_id: flaw for task_id, flaw in checked.items() if flaw}
    for task_id, flaw in flaws.items():
        result(f"{task_id}: {flaw}")
    result(f"{len(checked) - len(flaws)} of {len(checked)} tasks are sound")
    if flaws:
        raise typer.Exit(1)
