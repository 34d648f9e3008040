"""Fixing a Python file or folder: the rounds of the search, and the choice among what passes."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import count, islice

from mendgym.core.environment import Observation
from mendgym.core.errors import InputError, suggest
from mendgym.core.fixing import (
    Candidate,
    Edits,
    FileTarget,
    Fix,
    FixRequest,
    Replies,
    ReplyScorer,
    Trial,
    edit_size,
    file_fix,
)
from mendgym.core.task import Task
from mendgym.kinds.python.checks import check_for
from mendgym.kinds.python.parsing import parsed
from mendgym.kinds.python.search.excerpts import Excerpt, Place, gains_as_replies, place_of
from mendgym.kinds.python.search.locating import Suspect, locate
from mendgym.kinds.python.search.modules import Module, Unit, tokens_of
from mendgym.kinds.python.search.probes import probes_like
from mendgym.kinds.python.search.proposing import Proposer
from mendgym.kinds.python.search.splices import Splice
from mendgym.kinds.python.search.testing import Tester
from mendgym.kinds.python.search.trust import literals_in, refusal

_MOST_FUNCTIONS = 3
_BATCH, _STAGE_SECONDS = 8, 30
_SINGLES, _PAIRS = 600, 250
"""The first stage's. Each later one has twice as many."""
_RIVALS, _RIVAL_SECONDS, _FINALISTS = 200, 4, 8
"""How far the search goes on after a pass, and how many that pass are compared."""


class ProgramTarget(FileTarget):
    """A candidate's text is the key of a splice, in any of the files."""

    def __init__(self, request: FixRequest) -> None:
        self._request, self._check = request, check_for(request)
        self._modules = {p: Module(p, source.text) for p, source in self._check.sources.items()}
        self._require_function(request.function)
        self.problem, self.if_fixed = self._check.objection({}), self._check.proves
        self._log, self._tester = self._check.log, Tester(self._check, self._modules)
        self._progress: dict[Candidate, float] = {}
        self._checked: dict[Splice, str | None] = {}
        self._show((next(iter(self._modules.values())), None))

    def propose(
        self, trials: Sequence[Trial], scorer: ReplyScorer | None
    ) -> Iterator[Edits | Replies]:
        """A served model is asked first. A local one ranks edits far faster than it writes."""
        reader, request = scorer.reader if scorer else None, self._request
        self._proposer = proposer = Proposer(
            self._modules, self._suspects, self._tester, self._literals, reader, request.statement
        )

        def is_unsolved() -> bool:
            return not any(trial.passed for trial in trials)

        def rounds(candidates: Iterator[Candidate], most: int, seconds: float) -> Iterator[Edits]:
            """They end with the first pass, if there has been none."""
            was_unsolved, deadline = is_unsolved(), time.monotonic() + seconds
            some = islice(candidates, max(min(most, request.most_tested - len(trials)), 0))
            while time.monotonic() < deadline and (batch := list(islice(some, _BATCH))):
                yield Edits(batch)
                if was_unsolved and any(trial.passed for trial in trials[-_BATCH:]):
                    return

        replies = self._replies(trials)
        if not reader:
            yield from islice(replies, 1)
        if scorer and request.prompt == "compact":
            proposer.rerank(partial(gains_as_replies, self._modules, request, self.problem, scorer))
        for stage in count():
            tested, seconds = len(trials), _STAGE_SECONDS << stage
            if is_unsolved():
                yield from rounds(proposer.singles(), _SINGLES << stage, seconds)
            if is_unsolved():
                yield from rounds(proposer.pairs(self._progress), _PAIRS << stage, seconds / 2)
            if len(trials) >= request.most_tested:
                return
            if is_unsolved() and stage == 0:
                proposer.sample_spans()
            elif is_unsolved():
                yield from replies
            if not is_unsolved() or (stage and len(trials) == tested):
                break
        if not is_unsolved():
            yield from rounds(proposer.singles(), _RIVALS, _RIVAL_SECONDS)

    def test(self, candidate: Candidate) -> Trial:
        """A reply gets the full check, whose objection tells the model more."""
        splice, is_reply = Splice.of(candidate), candidate.origin == "model"
        module = self._modules[splice.path]
        unit = module.whole if is_reply and not self._shown.function else module.unit_of(splice)
        if splice.start == splice.end and not splice.text:
            return Trial(candidate, self.problem)
        if not self._check.sources[splice.path].can_hold(splice.text):
            return Trial(candidate, "Error: the file's encoding lacks one of its characters.")
        if is_reply:
            return Trial(candidate, self._refusal(unit, splice) or self._full_check(splice))
        objection, progress = self._tester.test(splice)
        if objection and progress:
            self._progress[candidate] = progress
        if not (objection := objection or self._refusal(unit, splice)):
            # The first pass ends the search, so it must not rest on a warm process's state.
            objection = self._full_check(splice) if all(self._checked.values()) else None
        return Trial(candidate, objection)

    def rank(self, passing: Sequence[Trial], scorer: ReplyScorer | None) -> Sequence[Trial]:
        """By size and naturalness, and by what they do on calls that the tests do not make."""
        scored = (replace(t, score=t.candidate.prior / 2 - self._size(t) / 2) for t in passing)
        finalists = sorted(scored, key=lambda trial: -trial.score)[:_FINALISTS]
        if len(finalists) == 1:
            return finalists
        splices = [Splice.of(trial.candidate) for trial in finalists]
        probes, ranked = probes_like(self._tester.survey.calls), []
        for trial, splice, gain in zip(finalists, splices, self._naturalness(splices), strict=True):
            outcomes = self._tester.probe(splice, probes) if probes else []
            failures = sum(not has_returned for has_returned, _ in outcomes)
            score = trial.score + gain / 4 - math.log1p(failures) / 2
            # With no call to compare them on, nothing shows that two of them agree.
            ranked.append(replace(trial, score=score, behaviour=tuple(outcomes) or splice))
        return ranked

    def confirm(self, candidate: Candidate) -> str | None:
        return None if candidate.origin == "model" else self._full_check(Splice.of(candidate))

    def fix(self, candidate: Candidate) -> Fix:
        return file_fix(self._check.sources[Splice.of(candidate).path], self.file_with(candidate))

    def file_with(self, candidate: Candidate) -> str:
        splice = Splice.of(candidate)
        return splice.applied_to(self._modules[splice.path].text)

    def close(self) -> None:
        self._tester.close()

    async def prompt(self) -> Observation:
        return self._shown.prompt(self.problem)

    def read(self, reply: str) -> str:
        return self._shown.read(reply).key

    def is_futile(self, reply: str) -> bool:
        return self._shown.format.is_futile(reply)

    def retry(self, failed: Trial, turns_left: int) -> Observation:
        return self._shown.format.ask_again(failed.objection or "")

    @cached_property
    def _suspects(self) -> list[Suspect]:
        found = locate(self._modules, self._tester.survey, self._log)
        if not (name := self._request.function):
            return found
        own = [replace(each, weight=0.0) for each in found if _is_named(each.unit, name)]
        units = (unit for module in self._modules.values() for unit in module.units)
        return own or [Suspect(unit, 0.0, {}) for unit in units if _is_named(unit, name)]

    @cached_property
    def _literals(self) -> set[object]:
        trees = map(parsed, self._check.tests_source(self._tester.survey.failing))
        return {each for tree in trees if tree for each in literals_in(tree)}

    def _replies(self, trials: Sequence[Trial]) -> Iterator[Replies]:
        places = dict.fromkeys(place_of(each.unit, self._request) for each in self._suspects)
        for place in islice(places or [(self._shown.module, None)], _MOST_FUNCTIONS):
            if not any(trial.passed for trial in trials):
                self._show(place)
                yield Replies()

    def _show(self, place: Place) -> None:
        """Chooses what the model is asked to rewrite."""
        self._shown = Excerpt(place, self._request)
        super().__init__(self._request, self._shown.code)
        self.task = Task(id="file", kind="python", statement=self._shown.statement)

    def _require_function(self, name: str | None) -> None:
        units = [unit for module in self._modules.values() for unit in module.units] if name else []
        if name and not any(_is_named(unit, name) for unit in units):
            names = [unit.name for unit in units if unit.name]
            raise InputError(f"no function {name!r}; {suggest(name, names)}")

    def _refusal(self, unit: Unit, splice: Splice) -> str | None:
        old, new = unit.code(), unit.code(splice)
        raising = (each.frames[-1] for each in self._tester.survey.failing.values() if each.frames)
        gone = range(*(unit.module.line_at(at) for at in (splice.start, splice.end)))
        if not splice.text and any(path == splice.path and n in gone for path, n in raising):
            return "Error: it passes by deleting the line that fails."
        return refusal(old, new, self._literals)

    def _full_check(self, splice: Splice) -> str | None:
        if splice not in self._checked:
            text = splice.applied_to(self._modules[splice.path].text)
            self._checked[splice] = self._check.objection({splice.path: text})
        return self._checked[splice]

    def _size(self, trial: Trial) -> int:
        splice = Splice.of(trial.candidate)
        unit = self._modules[splice.path].unit_of(splice)
        return edit_size(tokens_of(unit.code()), tokens_of(unit.code(splice)))

    def _naturalness(self, splices: Sequence[Splice]) -> list[float]:
        units = {splice: self._modules[splice.path].unit_of(splice) for splice in splices}
        gains: dict[Splice, float] = {}
        for unit in dict.fromkeys(units.values()):
            if reading := self._proposer.reading(unit):
                own = [splice for splice in splices if units[splice] is unit]
                gains |= zip(own, reading.naturalness(own), strict=True)
        return [gains.get(splice, 0.0) for splice in splices]


def _is_named(unit: Unit, name: str) -> bool:
    return unit.function is not None and name in (unit.name, unit.function.name)
