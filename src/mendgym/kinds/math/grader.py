"""The verdict on a maths answer."""

import re
from typing import Any

from mendgym.core.grade import Grade, Verdict
from mendgym.core.replies import extract_code
from mendgym.kinds.math.answers import boxed, last_box, marked_answer
from mendgym.kinds.math.task import MathTask
from mendgym.sandbox.channel import Channel
from mendgym.sandbox.limits import MIB, Limits
from mendgym.sandbox.pool import Pool

_VERIFIER = "mendgym.kinds.math.verifier"  # Named, since importing SymPy here would take seconds.
_POOL = Pool([_VERIFIER])
_LIMITS = Limits(cpu_seconds=3, memory_bytes=1024 * MIB)
_TAIL = 4000
"""An unmarked answer is looked for in this many of a reply's last characters."""
_PROSE = re.compile(r"(?<![\\\w{])[A-Za-z]{2,}[\s:]|\d [a-z]{3}|(?<!\\)\$|\\[(\[]")
_FEEDBACK = {
    Verdict.SOLVED: "The answer is correct.",
    Verdict.WRONG: "The answer is wrong.",
    Verdict.UNPARSABLE: "The reply holds no answer.",
}


def grade_answer(task: MathTask, reply: str) -> Grade:
    def converse(verifier: Channel) -> Any:
        verifier.send([boxed(task.answer), _claim(reply)])
        return verifier.receive()

    report = _POOL.run([_VERIFIER], _LIMITS, converse)
    if report.result not in _FEEDBACK:
        limit = f" within the {report.breach} limit" if report.breach else ""
        return Grade(Verdict.FAILS, f"The answer could not be checked{limit}.")
    verdict = Verdict(report.result)
    return Grade(verdict, _FEEDBACK[verdict])


def _claim(reply: str) -> str:
    """A marked or bare answer, boxed; or else prose, in which math-verify finds the last one."""
    if (answer := last_box(reply)) is None:
        text = marked_answer(reply) or extract_code(reply, ("latex", "math", "tex"))
        answer = text[-_TAIL:].strip("*_ ")
        if _PROSE.search(answer):
            return answer
    return boxed(answer) if answer else ""
