"""The `drift` task: a Python task whose bug is in how a script calls its libraries."""

from typing import Literal

from mendgym.kinds.python.task import PythonTask


class DriftTask(PythonTask):
    kind: Literal["drift"] = "drift"  # type: ignore[assignment]
    category: str | None = None
    """What its libraries are for, such as dates."""
