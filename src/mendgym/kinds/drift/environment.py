"""The drift episode: the Python one, with library versions, diffs, and no partial credit."""

import re
from dataclasses import replace

from mendgym.core.diffs import DiffError, apply_diff
from mendgym.core.grade import Grade, Verdict
from mendgym.kinds.drift.libraries import describe_libraries
from mendgym.kinds.drift.task import DriftTask
from mendgym.kinds.python.environment import PythonEnvironment, program_in
from mendgym.kinds.python.grader import grade_program
from mendgym.kinds.python.prompt import describe_bug, describe_task, first_complaint

_FIRST_HUNK = re.compile(r"^@@.*@@", re.MULTILINE)
_LIBRARY_PATH = re.compile(r"(?<=') \(/.*")
"""At the end of an ImportError. It differs between machines."""


def describe_drift(task: DriftTask) -> str:
    if task.broken is None:
        return describe_task(task)
    error = _LIBRARY_PATH.sub("", first_complaint(task) or "")
    return describe_bug(f"{task.statement}\n{describe_libraries(task)}", task.broken, error)


def script_in(task: DriftTask, reply: str) -> str:
    """A whole script, or the result of a diff. There is one file, so its name does not matter."""
    if not (hunk := _FIRST_HUNK.search(reply)):
        return program_in(task, reply)
    diff = f"--- script.py\n+++ script.py\n{reply[hunk.start() :]}"
    return "".join(apply_diff({"script.py": (task.broken or "").strip() + "\n"}, diff).values())


def grade_reply(task: DriftTask, reply: str) -> Grade:
    """All or nothing, since a script that loses its failing call may still pass some checks."""
    try:
        return replace(grade_program(task, script_in(task, reply)), parts=None)
    except DiffError as error:
        return Grade(Verdict.UNPARSABLE, _does_not_apply(error))


def _does_not_apply(error: DiffError) -> str:
    return f"The diff does not apply: {error}."


class DriftEnvironment(PythonEnvironment):
    _task: DriftTask

    def _describe(self) -> str:
        return describe_drift(self._task)

    def _objection(self, reply: str) -> str | None:
        try:
            return self._complaint(script_in(self._task, reply))
        except DiffError as error:
            return _does_not_apply(error)

    def _grade(self, reply: str) -> Grade:
        return grade_reply(self._task, reply)
