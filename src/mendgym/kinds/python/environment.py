"""The Python episode: reply with a program, and again for as long as the visible tests object."""

import asyncio

from mendgym.core.environment import Environment, Observation, Outcome
from mendgym.core.grade import Grade, Verdict
from mendgym.core.replies import FENCE, extract_code
from mendgym.kinds.python.grader import NO_CODE, grade_program
from mendgym.kinds.python.prompt import complaint, describe_task
from mendgym.kinds.python.task import PythonTask

FIXED_OPENING = f"Here is the corrected code:\n{FENCE}python\n"

_FIX, _AGAIN = "Fix the Python code.", "Write the corrected code."
_LANGUAGES = ("python", "python3", "py")
_MASK = "\ufdd1"  # A noncharacter, so absent from real text.


def fixing(prompt: str) -> Observation:
    return Observation(prompt, _FIX, FIXED_OPENING, stop=(FENCE,))


def trying_again(objection: str) -> Observation:
    return Observation(f"{objection}\n{_AGAIN}", opening=FIXED_OPENING, stop=(FENCE,))


def program_in(task: PythonTask, reply: str) -> str:
    return code_in(reply, task.prefix)


def code_in(reply: str, prefix: str | None = None) -> str:
    masked = "\n".join(map(_mask_quoted_fence, reply.split("\n")))
    code = extract_code(masked, _LANGUAGES)
    indent = masked[: masked.rfind(code)].rpartition("\n")[2]
    if prefix and code and indent.isspace():  # It is the rest of the function.
        code = f"{prefix.rstrip()}\n{indent}{code}"
    return code.replace(_MASK, "`")


def _mask_quoted_fence(line: str) -> str:
    before, fence, after = line.partition(FENCE)
    quoted = fence and all("'" in side or '"' in side for side in (before, after))
    return line.replace("`", _MASK) if quoted else line


def opening(task: PythonTask) -> str:
    return FIXED_OPENING.replace("corrected ", "") if task.broken is None else FIXED_OPENING


def reply_with(task: PythonTask, code: str) -> str:
    return f"{opening(task)}{_tidy(code).rstrip()}\n{FENCE}"


def grade_reply(task: PythonTask, reply: str) -> Grade:
    return grade_program(task, program_in(task, reply))


def _tidy(code: str) -> str:
    return code.replace("\r\n", "\n").lstrip("\n")


class PythonEnvironment(Environment):
    """Hidden tests run once, on the last program, so turns cannot be spent probing them."""

    def __init__(self, task: PythonTask, max_turns: int) -> None:
        self._task = task
        self._max_turns = self._turns_left = max_turns

    async def start(self) -> Observation:
        text = await asyncio.to_thread(self._describe)
        job = "Write a Python program." if self._task.broken is None else _FIX
        return self._observation(text, system=job)

    async def step(self, reply: str) -> Observation | Outcome:
        self._turns_left -= 1
        objection = None
        if self._max_turns > 1:
            objection = await asyncio.to_thread(self._objection, reply)
        if objection and self._turns_left:
            return self._observation(f"{objection}\n{_AGAIN}")
        grade = await asyncio.to_thread(self._grade, reply)
        tried = objection is not None and grade.verdict in (Verdict.WRONG, Verdict.FAILS)
        return Outcome(grade, grade.rewards, out_of_turns=tried)

    def _describe(self) -> str:
        return describe_task(self._task)

    def _grade(self, reply: str) -> Grade:
        return grade_reply(self._task, reply)

    def _objection(self, reply: str) -> str | None:
        return self._complaint(program_in(self._task, reply))

    def _complaint(self, code: str) -> str | None:
        return complaint(self._task, code) if code.strip() else NO_CODE

    def _observation(self, text: str, system: str | None = None) -> Observation:
        frame = opening(self._task) + _tidy(self._task.prefix or "")
        return Observation(text, system, opening=frame, stop=(FENCE,))
