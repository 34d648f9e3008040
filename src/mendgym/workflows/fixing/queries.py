"""Fixing a query, given its database."""

import re
import threading
from collections import Counter
from pathlib import Path

from mendgym.core.environment import Observation
from mendgym.core.errors import InputError
from mendgym.kinds.registry import kind_of
from mendgym.kinds.sql.debugging import ask_again
from mendgym.kinds.sql.engine.tokens import Token, strip, tokenize
from mendgym.kinds.sql.repair import query_in
from mendgym.kinds.sql.task import SqlTask
from mendgym.workflows.fixing.patient import Patient, resemblance

_CLAUSES = ("select", "join", "group", "order", "limit", "distinct", "union", "not", "and", "or")
_DISPENSABLE = {"as", "fetch", "first", "next", "row", "rows", "only"}
_LEAST_RESEMBLANCE = 0.6


class Query(Patient):
    task: SqlTask

    def __init__(
        self, text: str, database: Path, statement: str | None, *, is_wrong: bool, max_turns: int
    ) -> None:
        if not database.is_file():
            raise InputError(f"database not found: {database}")
        self.text, self.part = text, strip(text)
        if not self.part or any(token.text == ";" for token in tokenize(self.part)):
            raise InputError(f"give one query to fix, not {'several' if self.part else 'none'}")
        self._start = next(token.start for token in tokenize(text) if token.text != ";")
        statement = statement or " ".join(re.sub(r"--+|/\*|\*/", " ", text[: self._start]).split())
        if is_wrong and not statement:
            raise InputError("say what the query should return, in a comment or with --statement")
        self.task = SqlTask(
            id="query",
            statement=statement or "the same question, without the error.",
            broken=self.part,
            reference=self.part,
            database=database,
        )
        self._database, self._lock = self.task.load(), threading.Lock()
        self._result = self._database.run(self.part)
        self._is_wrong, self._max_turns = is_wrong, max_turns
        outcome = "now runs" if self._result.error else "now returns other rows"
        self.proves = f"The query {outcome}. That does not show that it is right: read it."

    def problem(self) -> str | None:
        return self._result.error or ("it returns the wrong rows" if self._is_wrong else None)

    async def prompt(self) -> Observation:
        return await kind_of(self.task).environment(self.task, self._max_turns).start()

    def judge(self, reply: str) -> tuple[str, str | None]:
        query = strip(query_in(reply))
        text = self.text[: self._start] + query + self.text[self._start + len(self.part) :]
        with self._lock:
            result = self._database.run(query)
        if result.error:
            return text, f"The query fails: {result.error}"
        if self._result.error is None and result.rows == self._result.rows:
            return text, "The query returns the same rows as before."
        return text, gutting(self.part, query, may_change_values=self._is_wrong)

    def retry(self, objection: str, turns_left: int) -> Observation:
        return ask_again(self.task, objection, turns_left, rejected=True)


def gutting(old: str, new: str, *, may_change_values: bool = False) -> str | None:
    """A query runs easily once its broken part is deleted, or once it asks something else."""
    before, after = _meaningful(old), _meaningful(new)
    had, has = (Counter(token.content.lower() for token in side) for side in (before, after))
    values = [t.content for t in before if t.kind in ("string", "number") and not may_change_values]
    lost = [each for each in values if each not in new.replace("''", "'")]
    lost += [each.upper() for each in _CLAUSES if has[each] < had[each] and not may_change_values]
    if lost or len(after) < len(before):
        return f"The query leaves out {lost[0] if lost else 'a part of the original'}."
    is_other = resemblance(list(had.elements()), list(has.elements())) < _LEAST_RESEMBLANCE
    return "The query is too unlike the original." if is_other else None


def _meaningful(query: str) -> list[Token]:
    """Without punctuation, qualifiers, doubled words, and words that a repair may lose."""
    tokens = tokenize(query)
    following = [token.text for token in tokens[1:]] + [""]
    return [
        token
        for token, after in zip(tokens, following, strict=False)
        if (token.kind != "symbol" or token.text == "*")
        and after not in (".", token.text)
        and token.text not in _DISPENSABLE
    ]
