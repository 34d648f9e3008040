"""An episode under the compact prompt. A further try is a repair with one more wrong query."""

from collections.abc import Sequence
from dataclasses import replace

from mendgym.core.environment import Environment, Observation, Outcome
from mendgym.core.grade import Grade, Verdict
from mendgym.kinds.sql.compact.prompt import describe, symptom
from mendgym.kinds.sql.debugging import outcome
from mendgym.kinds.sql.grader import grade_query
from mendgym.kinds.sql.rejections import Rejection
from mendgym.kinds.sql.replies import reply_format
from mendgym.kinds.sql.task import SqlTask


def ask(task: SqlTask, attempts: Sequence[tuple[str, str]] = ()) -> Observation:
    """`attempts` are the wrong queries so far, each with its feedback."""
    text = describe(task.load(), task.statement, task.broken, attempts)
    return replace(reply_format(task).ask(text), restarts=bool(attempts))


def is_futile(task: SqlTask, reply: str, rejected: Sequence[Rejection] = ()) -> bool:
    """Whether it does not compile, is shown as wrong, or has a fault that feedback has named."""
    if not (task.prompt == "compact" and task.mends_names):
        return False
    form, database = reply_format(task), task.load()
    query, shown = form.read(reply), (task.broken, *(each.query for each in rejected))
    if form.write(query) in map(form.write, shown) or database.compile_error(query) is not None:
        return True
    if not rejected:
        return False
    result = database.run(query)
    return result.error is not None or any(each.rules_out(result) for each in rejected)


class RetryEnvironment(Environment):
    """It has no actions to inspect the database, since the prompt shows what they would."""

    def __init__(self, task: SqlTask, max_turns: int) -> None:
        self._task = task
        self._max_turns = max_turns
        self._rejected: list[Rejection] = []

    async def start(self) -> Observation:
        return ask(self._task)

    async def step(self, reply: str) -> Observation | Outcome:
        query = reply_format(self._task).read(reply)
        grade = grade_query(self._task, query)
        turns_left = self._max_turns - len(self._rejected) - 1
        if grade.solved or not turns_left:
            return outcome(grade, turns_left / self._max_turns, acted=True)
        result = self._task.load().run(query)
        self._rejected.append(Rejection(query, result, self.feedback(query, grade)))
        return ask(self._task, [(each.query, each.feedback) for each in self._rejected])

    def is_futile(self, reply: str) -> bool:
        return is_futile(self._task, reply, self._rejected)

    def feedback(self, query: str, grade: Grade) -> str:
        """The grader's first sentence, unless running the query says more."""
        seen = symptom(self._task.load(), query) if grade.verdict is not Verdict.UNPARSABLE else ""
        return seen or grade.feedback.partition(". ")[0].removeprefix("The query ").rstrip(".")
