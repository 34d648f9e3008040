"""The queue of edits to try, the likeliest first. A unit is studied only when its turn comes."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, islice, pairwise

from mendgym.core.fixing import Candidate
from mendgym.core.reading import Reader
from mendgym.kinds.python.parsing import compile_error
from mendgym.kinds.python.search import expressions, replacements, statements
from mendgym.kinds.python.search.locating import Suspect
from mendgym.kinds.python.search.model_edits import Reading
from mendgym.kinds.python.search.modules import Module, Unit, tokens_of
from mendgym.kinds.python.search.scope import Scope
from mendgym.kinds.python.search.splices import Edit, Splice
from mendgym.kinds.python.search.syntax import syntax_edits
from mendgym.kinds.python.search.testing import Tester

_REPLACEMENTS = {
    replacements.operators: "operator",
    replacements.constants: "constant",
    replacements.names: "name",
    replacements.attributes: "attribute",
}
_RULES = _REPLACEMENTS | {
    replacements.imports: "import",
    replacements.expressions: "expression",
    expressions.excess: "excess logic",
    expressions.excess_items: "excess logic",
    expressions.misplaced: "order",
    expressions.missing_steps: "missing step",
    expressions.missing_arguments: "missing argument",
    expressions.missing_conditions: "missing condition",
    statements.keywords: "keyword",
    statements.rearranged: "statement",
    statements.missing_statements: "missing statement",
    statements.missing_guards: "missing case",
}
_BEST_WEIGHT, _LEAST_WEIGHT = -1.5, -11.0
_REPEATED, _SLOW_TO_TEST = -1.5, -2.0
_FIRST_HALVES, _SAMPLED_UNITS, _RERANKED = 6, 3, 48


class Proposer:
    def __init__(
        self,
        modules: Mapping[str, Module],
        suspects: Sequence[Suspect],
        tester: Tester,
        literals: Collection[object],
        reader: Reader | None,
        statement: str | None,
    ) -> None:
        self._modules, self._suspects, self._tester = modules, suspects, tester
        self._literals, self._reader, self._statement = literals, reader, statement
        self._unstudied = list(reversed(suspects))
        self._queue: list[tuple[float, int, Splice, str]] = []
        self._order = count()
        self._seen: set[object] = set()
        self._reranked: list[Candidate] = []
        self._given: list[Candidate] = []
        self._readings: dict[Unit, Reading] = {}

    def singles(self) -> Iterator[Candidate]:
        """A later call goes on where the last one was left."""
        while candidate := self._reranked.pop() if self._reranked else self._pop():
            self._given.append(candidate)
            yield candidate

    def rerank(self, gains_of: Callable[[list[Splice]], Mapping[Splice, float]]) -> None:
        """Reorders the first few by a measure that is too slow to take of all."""
        first = list(islice(iter(self._pop, None), _RERANKED))
        gains = gains_of(list(map(Splice.of, first)))
        weighed = (replace(c, prior=c.prior + gains.get(Splice.of(c), 0.0)) for c in first)
        self._reranked = sorted(weighed, key=lambda each: each.prior)

    def sample_spans(self) -> None:
        """Queues what the model writes at the most doubtful places."""
        for suspect in islice((s for s in self._suspects if s.unit.function), _SAMPLED_UNITS):
            if suspect.weight > -2 and (reading := self.reading(suspect.unit)):
                edits = reading.sampled_edits(self._scope(suspect.unit), suspect.at)
                self._add(suspect, edits, "sampled span")

    def pairs(self, progress: Mapping[Candidate, float]) -> Iterator[Candidate]:
        """An edit that mends some tests, with another that does, or with any likely one."""

        def promise(candidate: Candidate) -> float:
            return candidate.prior + 4 * progress.get(candidate, 0.0) / max(progress.values())

        halves = sorted(progress, key=promise, reverse=True)[:_FIRST_HALVES]
        both = ((a, b) for a in halves for b in self._given)
        for first, second in sorted(both, key=lambda pair: -promise(pair[0]) - promise(pair[1])):
            one, other = Splice.of(first), Splice.of(second)
            if (splice := one.joined(other, self._modules[one.path].text)) and self._is_new(splice):
                yield Candidate(splice.key, "pair", first.prior + second.prior - 2)

    def reading(self, unit: Unit) -> Reading | None:
        if self._reader and unit not in self._readings:
            self._readings[unit] = Reading(self._reader, unit, self._statement)
        return self._readings.get(unit)

    def _pop(self) -> Candidate | None:
        while self._queue or self._unstudied:
            due = self._unstudied[-1].weight + _BEST_WEIGHT if self._unstudied else None
            if due is not None and (not self._queue or due > -self._queue[0][0]):
                self._study(self._unstudied.pop())
                continue
            cost, _, splice, origin = heapq.heappop(self._queue)
            if self._is_new(splice):
                return Candidate(splice.key, origin, -cost)
        return None

    def _study(self, suspect: Suspect) -> None:
        unit = suspect.unit
        if reading := self.reading(unit):
            self._add(suspect, reading.token_edits(), "token")
        if unit.node is None:
            self._add(suspect, syntax_edits(unit.module), "syntax")
            return
        scope = self._scope(unit)
        for rule, origin in _RULES.items():
            self._add(suspect, edits := list(rule(scope)), origin)
            if rule in _REPLACEMENTS:
                self._add(suspect, _repeated(edits, unit.module), f"repeated {origin}")

    def _scope(self, unit: Unit) -> Scope:
        found = self._tester.survey.types.get(unit.module.path, {})
        own = [found[line] for line in found if line in unit.lines]
        return Scope(unit, {k: v for each in own for k, v in each.items()}, self._literals)

    def _add(self, suspect: Suspect, edits: Iterable[Edit], origin: str) -> None:
        unit, reading = suspect.unit, self._readings.get(suspect.unit)
        body = Splice(unit.module.path, unit.body_start, unit.body_start, "")
        is_quick = self._tester.is_quick(body)
        for edit in (each for each in edits if each.weight > _LEAST_WEIGHT):
            splice = Splice(unit.module.path, *edit[:3]).trimmed(unit.module.text)
            prior = edit.weight + suspect.at(max(splice.start, unit.start))
            prior += (reading.gain(splice) if reading else 0) + _SLOW_TO_TEST * (not is_quick)
            heapq.heappush(self._queue, (-prior, next(self._order), splice, origin))

    def _is_new(self, splice: Splice) -> bool:
        """Whether it compiles, and differs by more than spaces from all that came before."""
        unit = self._modules[splice.path].unit_of(splice)
        if unit not in self._seen:
            self._seen |= {unit, (unit, _fingerprint(unit.code()))}
        code = unit.code(splice)
        if (key := (unit, _fingerprint(code))) in self._seen:
            return False
        self._seen.add(key)
        return compile_error(code) is None


def _fingerprint(code: str) -> int:
    lines = (line for line in code.split("\n") if line.strip())
    return hash((*tokens_of(code), *(len(line) - len(line.lstrip()) for line in lines)))


def _repeated(edits: Iterable[Edit], module: Module) -> Iterator[Edit]:
    """The same mistake is often made in each of a few places."""
    alike: defaultdict[tuple[str, str], dict[int, Edit]] = defaultdict(dict)
    for edit in edits:
        alike[module.text[edit.start : edit.end], edit.text].setdefault(edit.start, edit)
    for (_, new), found in alike.items():
        if 1 < len(places := sorted(found.values())) < 5:
            gaps = (module.text[a.end : b.start] for a, b in pairwise(places))
            text = "".join(new + gap for gap in gaps) + new
            yield Edit(places[0].start, places[-1].end, text, places[0].weight + _REPEATED)
