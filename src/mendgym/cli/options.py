"""Arguments and options that several commands share."""

import os
from typing import Annotated

from typer import Argument, Option


def _allow_unsafe(given: bool) -> None:
    if given:
        from mendgym.sandbox.isolation import UNSAFE  # Kept out of every command's start.

        os.environ[UNSAFE] = "1"


AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Plugin = Annotated[
    str | None, Option(metavar="MODULE:NAME", help="Your own environment, to play the tasks.")
]
Tasks = Annotated[str, Argument(help="A task file, or the name of a built-in set.")]
Unsafe = Annotated[
    bool,
    Option(
        "--unsafe-no-sandbox",
        callback=_allow_unsafe,
        help="Where nothing can isolate a model's code, run it with your own rights.",
    ),
]
