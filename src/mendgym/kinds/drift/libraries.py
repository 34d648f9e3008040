"""The libraries that a script needs, and their versions."""

import ast
import sys

from mendgym.kinds.drift.task import DriftTask


def describe_libraries(task: DriftTask) -> str:
    """The sandbox offers the standard library alone, so they share the interpreter's version."""
    names: dict[str, None] = {}
    for node in ast.walk(ast.parse(task.reference.removeprefix("\ufeff"))):
        if isinstance(node, ast.Import):
            names |= dict.fromkeys(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            names[node.module] = None
    version = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    return f"Libraries: {', '.join(names) or 'builtins'} ({version})"
