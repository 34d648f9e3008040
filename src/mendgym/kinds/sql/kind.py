"""SQL repair as a kind of task."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from random import Random

from mendgym.core.breaking import Breakage
from mendgym.core.data_sets import Importer
from mendgym.core.environment import Environment
from mendgym.core.errors import InputError
from mendgym.core.fixing import FixRequest, FixTarget
from mendgym.core.grade import Grade
from mendgym.core.kind import Kind, SingleTurn
from mendgym.core.making import MakeRequest, NewTasks
from mendgym.core.replies import ReplyFormat
from mendgym.core.task import Prompt
from mendgym.kinds.sql import renaming
from mendgym.kinds.sql.builtin import SETS
from mendgym.kinds.sql.cheats import cheats
from mendgym.kinds.sql.debugging import DebuggingEnvironment
from mendgym.kinds.sql.debugging_dialect import SqlDebugging
from mendgym.kinds.sql.engines.tokens import strip
from mendgym.kinds.sql.grader import (
    accepts_no_rows,
    grade_query,
    reference_result,
    undetected_near_misses,
)
from mendgym.kinds.sql.prompt import describe_task, relevant_tables
from mendgym.kinds.sql.replies import reply_format
from mendgym.kinds.sql.retrying import RetryEnvironment, ask, is_futile
from mendgym.kinds.sql.spider import is_spider
from mendgym.kinds.sql.task import SqlTask


class SqlKind(Kind[SqlTask]):
    task_type = SqlTask
    builtin_sets = SETS
    has_generator = True
    dialect = SqlDebugging

    def reply_format(self, task: SqlTask) -> ReplyFormat:
        return reply_format(task)

    def prompt(self, task: SqlTask) -> str:
        return ask(task).text if task.prompt == "compact" else describe_task(task)

    def prompt_topics(self, task: SqlTask) -> Sequence[str]:
        if task.prompt == "compact":
            return ()
        tables = relevant_tables(task.load().tables, task.broken, task.statement)
        return [table.name for table in tables]

    def with_prompt(self, task: SqlTask, prompt: Prompt) -> SqlTask:
        return task.model_copy(update={"prompt": prompt if prompt == "compact" else None})

    def for_evaluation(self, task: SqlTask) -> SqlTask:
        return task.model_copy(update={"mends_names": True})

    def environment(self, task: SqlTask, max_turns: int) -> Environment:
        if max_turns == 1:
            return SingleTurn(self, task)
        loop = RetryEnvironment if task.prompt == "compact" else DebuggingEnvironment
        return loop(task, max_turns)

    def grade(self, task: SqlTask, answer: str) -> Grade:
        return grade_query(task, reply_format(task).read(answer))

    def is_futile(self, task: SqlTask, reply: str) -> bool:
        return is_futile(task, reply)

    @cached_property
    def breakage(self) -> Breakage[SqlTask]:
        from mendgym.kinds.sql.breakage import SqlBreakage

        return SqlBreakage()

    def published_tasks(self, path: Path) -> Sequence[SqlTask] | None:
        if not is_spider(path):
            return None
        from mendgym.kinds.sql.making import writing_tasks

        return writing_tasks(path)

    def for_writing(self, task: SqlTask) -> SqlTask:
        return task.model_copy(update={"broken": "", "family": "unwritten"})

    def with_mistake(self, task: SqlTask, randomness: Random) -> SqlTask | None:
        from mendgym.kinds.sql.generator import with_mistake

        return with_mistake(task, randomness)

    def with_answer(self, task: SqlTask, reply: str) -> SqlTask | None:
        query = strip(reply_format(task).read(reply))
        return task.model_copy(update={"broken": query}) if query else None

    def wrong_reply(self, task: SqlTask, randomness: Random) -> str | None:
        mistaken = self.with_mistake(task, randomness)
        return reply_format(task).write(mistaken.broken) if mistaken else None

    def renamed(self, task: SqlTask, randomness: Random) -> SqlTask:
        return renaming.renamed(task, randomness)

    def reference_reply(self, task: SqlTask) -> str:
        return reply_format(task).write(task.reference.strip())

    def require_playable(self, task: SqlTask) -> None:
        try:
            error = reference_result(task).error
        except InputError as cause:
            raise InputError(f"{task.label}: {cause}") from cause
        if error is not None:
            raise InputError(f"{task.label}: its reference does not run: {error}")

    def flaw(self, task: SqlTask) -> str | None:
        if (error := reference_result(task).error) is not None:
            return f"the reference does not run: {error}"
        if reason := super().flaw(task):
            return reason
        if grade_query(task, task.broken).solved:
            return "the broken query passes"
        if accepts_no_rows(task):
            return "a query that never returns rows passes"
        return None

    def cheats(self, task: SqlTask) -> Mapping[str, str]:
        return cheats(task)

    def caveats(self, task: SqlTask) -> Sequence[str]:
        misses = "; ".join(undetected_near_misses(task))
        return [f"these near misses pass, and may be equivalent: {misses}"] if misses else []

    def claims_make(self, request: MakeRequest) -> bool:
        return bool(request.database or request.queries or request.dialect or request.columns)

    def make_tasks(self, request: MakeRequest) -> NewTasks:
        from mendgym.kinds.sql.making import from_builtin, from_queries

        return from_queries(request) if self.claims_make(request) else from_builtin(request)

    def importers(self) -> Mapping[str, Importer]:
        from mendgym.kinds.sql.making import from_spider

        return {"spider": from_spider, "bird": from_spider}

    def claims_fix(self, request: FixRequest) -> bool:
        return request.database is not None

    def fix_targets(self, request: FixRequest) -> Sequence[FixTarget]:
        from mendgym.kinds.sql.fixing import QueryTarget

        return [QueryTarget(request, self)]

    def fix_request(self, task: SqlTask, folder: Path) -> FixRequest:
        from mendgym.kinds.sql.fixing import request_for

        return request_for(task, folder)
