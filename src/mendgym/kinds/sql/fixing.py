"""Fixing a query, given its database."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from mendgym.core.blocking import wait_for
from mendgym.core.environment import Observation
from mendgym.core.errors import InputError
from mendgym.core.fixing import (
    Candidate,
    Edits,
    FileTarget,
    FixRequest,
    Replies,
    ReplyScorer,
    Trial,
)
from mendgym.core.kind import Kind
from mendgym.kinds.sql.choosing import copy_of_server, engine_for, named_dialect, translated_script
from mendgym.kinds.sql.compact.notation import expand
from mendgym.kinds.sql.compact.prompt import symptom
from mendgym.kinds.sql.database import load_database
from mendgym.kinds.sql.debugging import ask_again
from mendgym.kinds.sql.dialects import template_advice
from mendgym.kinds.sql.edits import destructive_edit, in_layout_of, is_unrelated, with_strict_names
from mendgym.kinds.sql.engines.interface import Dialect
from mendgym.kinds.sql.engines.tokens import normalise, strip, tokenize
from mendgym.kinds.sql.parameters import bind
from mendgym.kinds.sql.repair.conditions import deleted_condition
from mendgym.kinds.sql.repair.dialects import Foreign, foreign_dialect
from mendgym.kinds.sql.repair.logic import variations
from mendgym.kinds.sql.repair.mending import followed_by, is_slip, mended
from mendgym.kinds.sql.repair.query import Query
from mendgym.kinds.sql.repair.ranking import (
    QueryTrial,
    Ranking,
    behaviour,
    evidence_weight,
    is_empty,
)
from mendgym.kinds.sql.repair.spelling import in_style_of
from mendgym.kinds.sql.replies import QUERY, reply_format
from mendgym.kinds.sql.retrying import ask
from mendgym.kinds.sql.task import SqlTask

_WRITES = {"insert", "update", "delete"}
_OTHER_STATEMENTS = ("replace", "create", "drop", "alter", "pragma", "attach", "vacuum", "begin")
_NO_STATEMENT = "the same question, without the error."
_OWN_MENDS, _REPLY_MENDS = 6, 2
_VARIED = 3


class QueryTarget(FileTarget):
    task: SqlTask
    _ranking: Ranking
    if_not_broken = f"{FileTarget.if_not_broken} If its rows are wrong, add --wrong."
    doubt = math.log(0.03)
    least_confidence = 0.25
    sandboxed = False

    def __init__(self, request: FixRequest, kind: Kind[SqlTask]) -> None:
        text = request.source.text
        super().__init__(request, strip(text))
        _require_one_select(self.part)
        self._start = next(token.start for token in tokenize(text) if token.text != ";")
        comment = " ".join(re.sub(r"--+|/\*|\*/", " ", text[: self._start]).split())
        self._question = request.statement or comment
        if request.wrong and not self._question:
            raise InputError("say what the query should return, in a comment or with --statement")
        path, script, dialect = _database_of(request)
        self._database = load_database(path, script, dialect)
        self._binding = bind(self.part, self._database)
        self._sql = self._binding.query
        """With a value in the place of each parameter, as all candidates have."""
        task = SqlTask(
            id="query",
            statement=self._binding.in_words(self._question) if self._question else _NO_STATEMENT,
            broken=self._sql,
            reference=self._sql,
            database=path,
            script=script,
            dialect=dialect,
        )
        self.task = kind.with_prompt(task, request.prompt)
        self._episode = partial(kind.environment, max_turns=request.max_turns)
        self._asked, self._unwritten = self.task, kind.for_writing(self.task)
        """The task that the current round of replies is shown, and the one without the query."""
        self._query, self._result = Query(self._sql, self._database), self._database.run(self._sql)
        self._edits: dict[str, float] = {}
        """The candidates that are edits of the user's own query, with their priors."""
        self._was_varied: set[str] = set()
        self._is_wrong = request.wrong
        # A model that was taught real mistakes knows that an error is seldom the only one.
        self._may_rewrite = request.wrong or bool(self._question and self.task.prompt == "compact")
        self.problem = self._result.error or (
            "it returns the wrong rows" if request.wrong else None
        )
        outcome = "now runs" if self._result.error else "now returns other rows"
        self.if_fixed = f"The query {outcome}. That does not show that it is right: read it."
        self._is_sqlite = self._database.dialect == "sqlite"
        may_be_foreign = self._is_sqlite and self._result.error
        self._foreign = foreign_dialect(self._query) if may_be_foreign else None
        if self._foreign:
            self._leave_in(self._foreign)

    def _leave_in(self, foreign: Foreign) -> None:
        """Its names and syntax can be checked and mended, but nothing here can run it."""
        written_for = (
            f"The query is written for {foreign.dialect.name}: SQLite lacks its {foreign.feature}."
        )
        self.problem, self._may_rewrite = foreign.error_in(self._database, self._sql), False
        self.if_not_broken = f"{written_for} No mistake was found, but it could not be run."
        if foreign.dialect.parser == "postgres":
            self.if_not_broken += " To run it, give a PostgreSQL dump and --dialect postgres."
        self.if_fixed = f"{written_for} Its names and syntax now check out, but it was not run."

    def propose(
        self, trials: Sequence[Trial], scorer: ReplyScorer | None
    ) -> Iterator[Edits | Replies]:
        own = self._mended(Candidate(self._sql, origin=""), _OWN_MENDS)
        self._may_rewrite &= self._is_wrong or not (own and is_slip(own[0]))
        self._edits.update((each.text, each.prior) for each in own)
        own += list(self._varied(own))
        has_slip = any(map(is_slip, own))
        weight = evidence_weight(has_slip=has_slip, has_scorer=scorer is not None)
        self._ranking = Ranking(self._query, self._question, self._edits, weight)
        yield Edits(own)
        if self._foreign:
            return
        yield Replies(temperature=1.0 if self.task.prompt == "compact" else 0.8)
        yield from self._written_afresh()
        replies = [t.candidate for t in trials if t.candidate.origin == "model"]
        replies.sort(key=lambda each: (-each.prior, each.text))
        running = [each for reply in replies for each in self._mended(reply, _REPLY_MENDS)]
        yield Edits([*(each for each in running if each not in replies), *self._varied(running)])
        if scorer:  # Guess upon guess is only worth trying where a model can judge it.
            yield Edits(self._varied(each.candidate for each in self._ranking.promising(trials)))

    def _written_afresh(self) -> Iterator[Replies]:
        """A model tends to copy a wrong query's mistake, so it is also asked without seeing it."""
        if self._unwritten and self._may_rewrite and self.task.prompt == "compact":
            self._asked = self._unwritten
            yield Replies(temperature=1.0)

    def _mended(self, start: Candidate, most: int) -> list[Candidate]:
        error_in = self._foreign and partial(self._foreign.error_in, self._database)
        return mended(start, self._database, self._question, most, error_in)

    def _varied(self, starts: Iterable[Candidate]) -> Iterator[Candidate]:
        """Of the first few that have not been varied yet."""
        new = (each for each in starts if each.text not in self._was_varied)
        for start in islice(new, _VARIED if self._may_rewrite else 0):
            self._was_varied.add(start.text)
            for edit in variations(Query(start.text, self._database), self._question):
                if start.text in self._edits:
                    own = replace(start, prior=self._edits[start.text])
                    self._edits.setdefault(edit.text, followed_by(own, edit).prior)
                yield followed_by(start, edit)

    async def prompt(self) -> Observation:
        return await self._episode(self._asked).start()

    def read(self, reply: str) -> str:
        query = strip(QUERY.read(reply))
        if self.task.prompt == "compact":
            return in_style_of(self._query, expand(query, self._database))
        return in_layout_of(self._sql, query)

    def retry(self, failed: Trial, turns_left: int) -> Observation:
        if self.task.prompt == "compact":
            query = failed.candidate.text
            return ask(self.task, [(query, symptom(self._database, query))])
        return ask_again(self.task, failed.objection or "", turns_left, rejected=True)

    def file_with(self, candidate: Candidate) -> str:
        text = self.source.text
        query = self._binding.unbind(candidate.text) or candidate.text
        return text[: self._start] + query + text[self._start + len(self.part) :]

    def test(self, candidate: Candidate) -> Trial:
        query = candidate.text
        if self._binding.unbind(query) is None:
            return Trial(candidate, "The query changes or leaves out a parameter.")
        if self._foreign:
            error = self._foreign.error_in(self._database, query)
            return QueryTrial(candidate, error, behaviour=normalise(query), is_empty=False)
        is_edit = query in self._edits
        is_lax = self._is_sqlite and not is_edit
        result = self._database.run(with_strict_names(self._sql, query) if is_lax else query)
        if result.error:
            return Trial(candidate, f"The query fails: {result.error}")
        rows = behaviour(query, result)
        is_same = result.rows == self._result.rows or rows == behaviour(self._sql, self._result)
        if self._result.error is None and is_same:
            return Trial(candidate, "The query returns the same rows as before.")
        refusal = self._refusal(query, is_edit)
        return QueryTrial(candidate, refusal, rows, is_empty=is_empty(result))

    def _refusal(self, query: str, is_edit: bool) -> str | None:
        if not (is_edit or self._may_rewrite) and (loss := destructive_edit(self._sql, query)):
            return loss
        if condition := deleted_condition(self._query, Query(query, self._database)):
            return f"The query leaves out the condition {condition}."
        if not is_edit and is_unrelated(self._sql, query):
            return "The query is too unlike the original."
        return None

    def rank(self, passing: Sequence[Trial], scorer: ReplyScorer | None) -> Sequence[Trial]:
        def logprobs(queries: Sequence[str]) -> list[float]:
            assert scorer is not None
            replies = list(map(reply_format(self.task).write, queries))
            return scorer.logprobs(wait_for(self._episode(self.task).start()), replies)

        return self._ranking.scored(passing, logprobs if scorer else None)


def request_for(task: SqlTask, folder: Path) -> FixRequest:
    """A user knows whether their query fails, and otherwise says that its rows are wrong."""
    if not task.broken:
        raise InputError(f"{task.label} has no broken query for the search to start from")
    (path := folder / "query.sql").write_text(task.broken, encoding="utf-8")
    if task.script is not None:
        (folder / "database.sql").write_text(task.script, encoding="utf-8")
    database = task.database or folder / "database.sql"
    return FixRequest(
        path=path,
        database=database,
        dialect=task.dialect,
        statement=task.statement,
        wrong=bool(task.silent),
    )


def _database_of(request: FixRequest) -> tuple[Path | None, str | None, Dialect | None]:
    """The arguments of `load_database`."""
    source = request.database or Path()
    dialect = named_dialect(source, request.dialect)
    if isinstance(source, str):
        return None, copy_of_server(source, with_rows=True), "postgres"
    if engine_for(source, dialect) == "postgres":
        return source, None, "postgres"
    script = translated_script(source, dialect)
    return None if script else source, script, None


def _require_one_select(query: str) -> None:
    """The engine refuses the others however sound they are, and a model would "fix" them."""
    if advice := template_advice(query):
        raise InputError(f"cannot fix the query: {advice}")
    words = [token.text for token in tokenize(query)]
    if not words or ";" in words:
        raise InputError(f"give one query to fix, not {'several' if words else 'none'}")
    if words[0] in _OTHER_STATEMENTS or _WRITES.intersection(words):
        raise InputError("only a SELECT can be fixed, and this statement changes the database")
