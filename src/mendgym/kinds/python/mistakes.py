"""Plants mistakes like real ones, mostly by applying the search's own edits to a working program.

An edit that takes logic out plants missing logic, and one that puts logic in plants an excess.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from random import Random

from mendgym.core.errors import BrokenTaskError
from mendgym.kinds.python.bugs import MUTATIONS
from mendgym.kinds.python.bugs.source import Source
from mendgym.kinds.python.calibration import hidden_suite
from mendgym.kinds.python.generator import parses
from mendgym.kinds.python.parsing import parsed
from mendgym.kinds.python.search import expressions, replacements, statements
from mendgym.kinds.python.search.modules import Module
from mendgym.kinds.python.search.scope import Scope
from mendgym.kinds.python.search.splices import Edit, Splice
from mendgym.kinds.python.task import PythonTask

Rule = Callable[[Scope], Iterable[Edit]]

_WAYS: dict[Rule | str, tuple[str, float]] = {
    replacements.operators: ("operator", 14),
    replacements.constants: ("constant", 12),
    replacements.names: ("name", 12),
    replacements.attributes: ("attribute", 4),
    replacements.expressions: ("expression", 2),
    expressions.excess: ("missing logic", 12),
    expressions.excess_items: ("missing logic", 5),
    expressions.misplaced: ("order", 3),
    expressions.missing_steps: ("excess logic", 6),
    expressions.missing_arguments: ("excess logic", 1),
    expressions.missing_conditions: ("excess logic", 3),
    statements.keywords: ("keyword", 1),
    statements.rearranged: ("statement", 5),
    statements.missing_statements: ("excess logic", 2),
    "dropped_guard": ("missing logic", 4),
    "dropped_condition": ("missing logic", 4),
    "dropped_statement": ("missing logic", 4),
    "wrong_function": ("name", 4),
    **{name: ("slip", 0.4) for name, each in MUTATIONS.items() if each.family == "easy"},
}
"""A rule of the search or a mutation of the generator, with its family and how often it is used."""

_ATTEMPTS = 8
_CRASHES_KEPT = 0.4
"""A random edit often crashes a program, whereas most mistakes that last give a wrong result."""


def with_mistake(task: PythonTask, randomness: Random) -> PythonTask | None:
    """None if the tests notice no mistake that is tried, or are faulty themselves."""
    code = task.reference.replace("\r\n", "\n")
    if task.untested or task.prefix or not (code.strip() and parsed(code)):
        return None
    try:
        suite = hidden_suite(task)
    except BrokenTaskError:
        return None  # The task itself is reported when it is checked.
    for family, broken in islice(_mistakes(code, randomness), _ATTEMPTS):
        trial = suite.run(broken)
        crashes = trial.fatal or (trial.failure and trial.failure.error)
        is_kept = not crashes or family == "slip" or randomness.random() < _CRASHES_KEPT
        if is_kept and not suite.passes(trial):
            return task.model_copy(update={"broken": broken, "family": family, "bug": None})
    return None


def _mistakes(code: str, randomness: Random) -> Iterator[tuple[str, str]]:
    """Each with its family, and unchecked."""
    weights = [weight for _, weight in _WAYS.values()]
    for way in randomness.choices(list(_WAYS), weights, k=4 * _ATTEMPTS):
        family = _WAYS[way][0]
        if versions := _versions(code, way):
            (broken,) = randomness.choices(list(versions), list(versions.values()))
            if family == "slip" or parsed(broken):
                yield family, broken


@lru_cache(maxsize=256)
def _versions(code: str, way: Rule | str) -> dict[str, float]:
    """The other programs that it leads to, each with a weight. Sorted, so that runs agree."""
    if isinstance(way, str):
        source = _source(code)
        found = dict.fromkeys(MUTATIONS[way].candidates(source) if source else (), 1.0)
    else:
        edits = (edit for scope in _scopes(code) for edit in way(scope))
        found = {Splice("", *edit[:3]).applied_to(code): math.exp(edit.weight) for edit in edits}
    return {text: weight for text, weight in sorted(found.items()) if text != code}


@lru_cache(maxsize=64)
def _source(code: str) -> Source | None:
    return Source(code) if parses(code) else None


@lru_cache(maxsize=64)
def _scopes(code: str) -> list[Scope]:
    return [Scope(unit, {}, ()) for unit in Module("", code).units if unit.node]
