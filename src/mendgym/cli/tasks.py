"""`mendgym tasks ...`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import mendgym
from mendgym.cli.options import Plugin, Tasks, Unsafe
from mendgym.cli.tables import table
from mendgym.cli.terminal import result

app = typer.Typer(help="List, make, import and check tasks.", no_args_is_help=True)

_FORMATS = (
    "spider, humanevalfix, humaneval, mbpp, code-json, gsm8k, math500, math-json, "
    "migrations or timemachine"
)

Output = Annotated[Path, Option("--output", "-o", help="The task file to write.")]
PerQuery = Annotated[int, Option(help="The most tasks to make from one query or program.")]
Seed = Annotated[int, Option(help="Chooses the bugs.")]


@app.command("list")
def list_sets() -> None:
    """List the built-in task sets."""
    rows = [list(each.values()) for each in mendgym.list_task_sets()]
    result(table([["name", "kind", "tasks", "families", "databases or programs"], *rows]))


@app.command()
def make(
    output: Output,
    kind: Annotated[str, Option(help="sql, python, migration or drift.")] = "sql",
    database: Annotated[Path | None, Option(help="Your SQLite file or .sql script.")] = None,
    queries: Annotated[
        Path | None, Option(help="Your working queries, each after a '-- question' line.")
    ] = None,
    split: Annotated[str, Option(help="Without those, the built-in split to use.")] = "train",
    per_query: PerQuery = 3,
    family: Annotated[list[str] | None, Option(help="Only this bug family; repeatable.")] = None,
    seed: Seed = 0,
    _unsafe: Unsafe = False,
) -> None:
    """Make tasks by planting bugs in working queries or programs."""
    count = mendgym.make_tasks(
        output,
        kind=kind,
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
    format: Annotated[str, Argument(help=f"The data set's format: {_FORMATS}.")],
    path: Annotated[Path, Argument(help="Its file; for spider, also its folder.")],
    output: Output,
    per_query: PerQuery = 1,
    seed: Seed = 0,
    _unsafe: Unsafe = False,
) -> None:
    """Make tasks from a public data set."""
    count = mendgym.import_tasks(format, path, output, per_query=per_query, seed=seed)
    result(f"Wrote {count} tasks to {output}")


@app.command()
def check(
    tasks: Tasks,
    cheats: Annotated[
        bool, Option("--cheats", help="Also try wrong answers, to find tests that are too weak.")
    ] = False,
    environment: Plugin = None,
    _unsafe: Unsafe = False,
) -> None:
    """Check that every reference passes and every broken version fails; exit 1 if not."""
    checked = mendgym.check_tasks(tasks, cheats=cheats, environment=environment)
    flaws = {task_id: flaw for task_id, flaw in checked.items() if flaw}
    for task_id, flaw in flaws.items():
        result(f"{task_id}: {flaw}")
    result(f"{len(checked) - len(flaws)} of {len(checked)} tasks are sound")
    if flaws:
        raise typer.Exit(1)
