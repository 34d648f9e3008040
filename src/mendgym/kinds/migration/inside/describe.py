"""Prints the signature and documentation of a dotted name. It runs alone, from Python 3.6."""

import inspect
import pydoc
import sys


def describe(name: str) -> str:
    found = pydoc.locate(name)
    if found is None:
        return "does not exist"
    try:
        signature = str(inspect.signature(found))  # type: ignore[arg-type]
    except (TypeError, ValueError):
        signature = f": {type(found).__name__}"
    return f"{name}{signature}\n{inspect.getdoc(found) or ''}"


if __name__ == "__main__":
    print(describe(sys.argv[1]))
