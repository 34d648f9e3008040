"""The Python episode: reply with a program, and again for as long as the visible tests object."""

import asyncio

from mendgym.core.diffs import DiffError
from mendgym.core.environment import Environment, Observation, Outcome
from mendgym.core.grade import Verdict
from mendgym.core.kind import Kind
from mendgym.kinds.python.grader import NO_CODE
from mendgym.kinds.python.prompt import complaint
from mendgym.kinds.python.task import PythonTask


class PythonEnvironment(Environment):
    """Hidden tests run once, on the last program, so turns cannot be spent probing them."""

    def __init__(self, kind: Kind[PythonTask], task: PythonTask, max_turns: int) -> None:
        self._kind = kind
        self._task = task
        self._format = kind.reply_format(task)
        self._max_turns = self._turns_left = max_turns

    async def start(self) -> Observation:
        return self._format.ask(await asyncio.to_thread(self._kind.prompt, self._task))

    async def step(self, reply: str) -> Observation | Outcome:
        self._turns_left -= 1
        objection = await asyncio.to_thread(self._objection, reply) if self._max_turns > 1 else None
        if objection and self._turns_left:
            return self._format.ask_again(objection)
        grade = await asyncio.to_thread(self._kind.grade, self._task, reply)
        tried = objection is not None and grade.verdict in (Verdict.WRONG, Verdict.FAILS)
        return Outcome(grade, grade.rewards, out_of_turns=tried)

    def is_futile(self, reply: str) -> bool:
        return self._kind.is_futile(self._task, reply)

    def _objection(self, reply: str) -> str | None:
        try:
            code = self._format.read(reply)
        except DiffError as error:
            return error.feedback
        return complaint(self._task, code) if code.strip() else NO_CODE
