"""How likely a candidate that runs is to be the repair that its user wants.

It has two chances: as a model's own answer, and as a small edit of the user's query. The evidence
of the question and the data then raises or lowers both.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from mendgym.core.fixing import Trial, edit_size
from mendgym.core.statistics import log_sum
from mendgym.kinds.sql.compact.notation import expand, shorten
from mendgym.kinds.sql.compact.scopes import read_words
from mendgym.kinds.sql.database import Result
from mendgym.kinds.sql.engines.tokens import normalise
from mendgym.kinds.sql.repair.evidence import WEIGHTS, Evidence
from mendgym.kinds.sql.repair.query import Query, aggregates

# Chosen on the validation split of the real mistakes.
_MODEL, _MODEL_AMONG_EDITS = 0.7, 0.25
_PER_CHANGED_WORD = -0.1
_EDIT = -1.5
_LOST_TOTALS = -3.0
"""People ask for "revenue" without saying "sum", so the words alone would favour dropping it."""
_TOTAL_OF_DATES = -6.0
"""SQLite runs it, and a word such as "placed" in the question would otherwise speak for it."""
_EVIDENCE = 1.6

_EVIDENCE_AFTER_A_SLIP = 0.3
_SCORED_CHARACTERS, _LEAST_SCORED = 6000, 8


@dataclass(frozen=True, kw_only=True)
class QueryTrial(Trial):
    is_empty: bool


def behaviour(query: str, result: Result) -> int:
    """Equal for the same rows in any order of columns, and of rows unless the query sorts them."""
    rows = [tuple(sorted(map(repr, row))) for row in result.rows]
    sorts = re.search(r"order by (?:[^()]|\([^()]*\))*$", normalise(query))
    return hash(tuple(rows if sorts else sorted(rows)))


def is_empty(result: Result) -> bool:
    """Whether it has no rows, or one of only NULLs and zeros."""
    return len(result.rows) < 2 and not any(value for row in result.rows for value in row)


def evidence_weight(*, has_slip: bool, has_scorer: bool) -> float:
    """It counts for more than its own fit where it must offset a model's habits."""
    return _EVIDENCE_AFTER_A_SLIP if has_slip else _EVIDENCE if has_scorer else 1.0


class Ranking:
    def __init__(
        self, original: Query, question: str, edits: Mapping[str, float], weight: float
    ) -> None:
        """`edits` has the prior of each candidate that is an edit of the original.

        `weight` is that of the evidence.
        """
        self._database, self._edits = original.database, edits
        self._evidence = Evidence(self._database, question)
        self._weight = weight if question else 0.0
        self._has_totals = any(word.text in ("sum", "avg") for word in original.words)
        self._read: dict[str, tuple[tuple[str, ...], float]] = {}
        self._original, _ = self._words_and_evidence(original.text)
        self._most_scored = max(_LEAST_SCORED, _SCORED_CHARACTERS // len(original.text))

    def promising(self, trials: Iterable[Trial]) -> list[Trial]:
        """Those that pass, the best first as far as can be told without scoring them by a model."""
        distinct = self._distinct([trial for trial in trials if trial.passed])
        return sorted(distinct, key=lambda t: (-self._for(t) - t.candidate.prior, t.candidate.text))

    def scored(
        self, passing: Sequence[Trial], model: Callable[[Sequence[str]], list[float]] | None
    ) -> list[Trial]:
        """`model` gives log-probabilities. Without it, the number of its replies stands for one."""
        trials = self.promising(passing)[: self._most_scored if model else None]
        texts = [trial.candidate.text for trial in trials]
        logprobs = dict(zip(texts, model(texts), strict=True)) if model else {}
        best_edit = max((logprobs[text] for text in logprobs if text in self._edits), default=0.0)
        scored = []
        for trial, text in zip(trials, texts, strict=True):
            size = _PER_CHANGED_WORD * edit_size(self._original, self._read[text][0])
            chances = [_MODEL * logprobs[text] + size] if model else []
            if not model and trial.candidate.prior != self._edits.get(text):
                chances.append(trial.candidate.prior + size)
            if text in self._edits:
                shortfall = best_edit - logprobs.get(text, 0.0)
                chances.append(self._edits[text] + _EDIT - _MODEL_AMONG_EDITS * shortfall)
            scored.append(replace(trial, score=log_sum(chances) + self._for(trial)))
        # Evidence only compares candidates. It must not make the winner surer than it is.
        offset = self._for(max(scored, key=lambda trial: trial.score))
        return [replace(trial, score=trial.score - offset) for trial in scored]

    def _distinct(self, trials: Sequence[Trial]) -> Iterable[Trial]:
        """Of those that differ only in spelling and aliases, the user's own stands for all."""
        kept: dict[tuple[str, ...], Trial] = {}
        for trial in sorted(trials, key=lambda t: -self._edits.get(t.candidate.text, -math.inf)):
            key, _ = self._words_and_evidence(trial.candidate.text)
            if (first := kept.setdefault(key, trial)) is not trial:
                prior = log_sum([first.candidate.prior, trial.candidate.prior])
                kept[key] = replace(first, candidate=replace(first.candidate, prior=prior))
        return kept.values()

    def _for(self, trial: Trial) -> float:
        empty = isinstance(trial, QueryTrial) and trial.is_empty
        return self._weight * (self._read[trial.candidate.text][1] + WEIGHTS["empty"] * empty)

    def _words_and_evidence(self, text: str) -> tuple[tuple[str, ...], float]:
        """Both are of the compact notation, in which a query has one spelling."""
        if text not in self._read:
            short = shorten(text, self._database)
            plain = Query(expand(short, self._database), self._database)
            words = tuple(word.text for word in read_words(short))
            is_lost = self._has_totals and not aggregates(plain.words)
            against = _LOST_TOTALS * is_lost + _TOTAL_OF_DATES * _totals_dates(plain)
            self._read[text] = words, self._evidence.score(plain) + against
        return self._read[text]


def _totals_dates(query: Query) -> bool:
    """Whether it sums or averages a column of dates or times, as that is stored."""
    for each in query.references:
        call = [query.beside(each.words[0], step).text for step in (-2, -1)]
        is_alone = query.beside(each.words[-1], 1).text == ")"
        column = each.source and each.source.table and each.source.table.column(each.name)
        is_date = column and re.search("(?i)date|time", column.type)
        if is_date and is_alone and call in (["sum", "("], ["avg", "("]):
            return True
    return False
