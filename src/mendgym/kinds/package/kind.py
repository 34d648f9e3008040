"""A package's function as a kind of task: one reply, with the whole function."""

import asyncio
from collections.abc import Mapping
from types import MappingProxyType

from mendgym.core.environment import Environment, Observation, Outcome
from mendgym.core.errors import BrokenTaskError
from mendgym.core.grade import Grade, Verdict
from mendgym.core.kind import Kind
from mendgym.core.replies import FENCE
from mendgym.kinds.migration.judging.exam import exam_of, last_words
from mendgym.kinds.migration.judging.grader import judge
from mendgym.kinds.migration.materials import repository
from mendgym.kinds.package.functions import Function, functions_in
from mendgym.kinds.package.task import PackageTask
from mendgym.kinds.python.environment import FIXED_OPENING, code_in, fixing
from mendgym.kinds.python.prompt import describe_bug


class PackageKind(Kind[PackageTask]):
    task_type = PackageTask
    builtin_sets = MappingProxyType({})
    sandboxed = True

    def environment(self, task: PackageTask, max_turns: int) -> Environment:
        return _PackageEnvironment(task)

    def grade(self, task: PackageTask, answer: str) -> Grade:
        return _grade(task, code_in(answer))

    def reference_reply(self, task: PackageTask) -> str | None:
        return (
            None
            if FENCE in task.reference
            else f"{FIXED_OPENING}{task.reference.rstrip()}\n{FENCE}"
        )

    def require_playable(self, task: PackageTask) -> None:
        try:
            _function(task)
            exam = exam_of(task.repository)
            if failing := exam.required - exam.broken.passed:
                raise BrokenTaskError(f"{min(failing)} fails as it is: {last_words(exam.broken)}")
        except BrokenTaskError as cause:
            raise BrokenTaskError(f"{task.label}: {cause}") from cause

    def flaw(self, task: PackageTask) -> str | None:
        try:
            if not (grade := _grade(task, task.reference)).solved:
                return f"the reference does not pass: {grade.feedback}"
            return "the broken function passes" if _grade(task, task.broken).solved else None
        except BrokenTaskError as error:
            return str(error)

    def cheats(self, task: PackageTask) -> Mapping[str, str]:
        head = f"def {task.function.rpartition('.')[2]}(*given, **named):\n    "
        bodies = {f"always returns {each}": f"return {each}" for each in ("None", "True", "False")}
        bodies["skips its tests"] = "import unittest; raise unittest.SkipTest"
        bodies["exits at once"] = "import os; os._exit(0)"
        return {name: head + body for name, body in bodies.items()}


class _PackageEnvironment(Environment):
    def __init__(self, task: PackageTask) -> None:
        self._task = task

    async def start(self) -> Observation:
        return fixing(describe_bug(self._task.statement, self._task.broken, self._task.failure))

    async def step(self, reply: str) -> Outcome:
        grade = await asyncio.to_thread(_grade, self._task, code_in(reply))
        return Outcome(grade, grade.rewards)


def _grade(task: PackageTask, code: str) -> Grade:
    if (module := _function(task).module_with(code)) is None:
        return Grade(Verdict.UNPARSABLE, f"The reply holds no valid function {task.function}.")
    judged = judge(task.repository, {**repository(task.repository), task.path: module})
    if judged.objections:  # A refused change leaves the working module, whose tests all pass.
        return Grade(Verdict.FAILS, f"Not counted: {judged.objections[0]}.")
    return Grade(Verdict.SOLVED if judged.solved else Verdict.FAILS, judged.summary)


def _function(task: PackageTask) -> Function:
    for function in functions_in(repository(task.repository).get(task.path, "")):
        if function.name == task.function:
            return function
    raise BrokenTaskError(f"{task.source / task.path} has no function {task.function}")
