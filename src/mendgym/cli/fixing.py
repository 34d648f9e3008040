"""`mendgym fix`"""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import mendgym
from mendgym.cli.options import AsJson, BaseUrl, Model, Since, Unsafe, Upgrade, given
from mendgym.cli.terminal import note, patch, result


def fix(
    path: Annotated[str, Argument(help="A query, a Python file or a repository; - is stdin.")],
    model: Model,
    database: Annotated[Path | None, Option(help="The query's SQLite file or script.")] = None,
    tests: Annotated[Path | None, Option(help="The Python file's tests.")] = None,
    command: Annotated[
        str | None, Option(help="One that fails now; for a repository, its tests.")
    ] = None,
    upgrade: Upgrade = None,
    since: Since = None,
    statement: Annotated[str | None, Option(help="What the code is meant to do.")] = None,
    function: Annotated[str | None, Option(help="The only function to change.")] = None,
    wrong: Annotated[bool, Option("--wrong", help="The query runs, but gives wrong rows.")] = False,
    samples: Annotated[int, Option(help="Candidates.")] = 8,
    tries: Annotated[int, Option(help="Of each candidate, with feedback between.")] = 2,
    seed: int = 0,
    write: Annotated[bool, Option("--write", help="Apply the fix.")] = False,
    base_url: BaseUrl = None,
    prefill: Annotated[bool, Option("--prefill", help="Open a served model's replies.")] = False,
    as_json: AsJson = False,
    _unsafe: Unsafe = False,
) -> None:
    """Repair your own code, and print the smallest diff that passes; exit 1 if there is none."""
    found = mendgym.fix(
        path,
        model,
        database=database,
        tests=tests,
        command=command,
        upgrade=upgrade or (),
        since=since or (),
        statement=statement,
        function=function,
        wrong=wrong,
        samples=samples,
        tries=tries,
        seed=seed,
        write=write,
        served=given({"base_url": base_url, "prefill": prefill or None}),
    )
    if as_json:
        result(json.dumps(found))
    else:
        patch(found["diff"])
        note(found["message"] + " It has been written." * found["written"])
    if found["status"] == "no_fix":
        raise typer.Exit(1)
