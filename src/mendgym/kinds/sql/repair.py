"""The one-reply episode: see the broken query, answer with the repaired one."""

from mendgym.core.environment import Environment, Observation, Outcome
from mendgym.core.grade import Grade
from mendgym.core.replies import FENCE, extract_code
from mendgym.kinds.sql.grader import grade_query
from mendgym.kinds.sql.prompt import describe_task
from mendgym.kinds.sql.task import SqlTask

_INSTRUCTIONS = "Fix the broken SQLite query so that it answers the question."
OPENING = f"Here is the corrected query:\n{FENCE}sql\n"


def query_in(reply: str) -> str:
    return extract_code(reply, languages=("sql", "sqlite"))


def reply_with(query: str) -> str:
    return f"{OPENING}{query.strip()}\n{FENCE}"


def grade_reply(task: SqlTask, reply: str) -> Grade:
    return grade_query(task, query_in(reply))


class RepairEnvironment(Environment):
    def __init__(self, task: SqlTask) -> None:
        self._task = task

    async def start(self) -> Observation:
        return Observation(
            describe_task(self._task), system=_INSTRUCTIONS, opening=OPENING, stop=(FENCE,)
        )

    async def step(self, reply: str) -> Outcome:
        grade = grade_reply(self._task, reply)
        return Outcome(grade, grade.rewards)
