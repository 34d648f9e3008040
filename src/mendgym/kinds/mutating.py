"""Breaking a task by choosing among the mutations of its kind's generator."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from functools import lru_cache
from random import Random

from mendgym.core.breaking import Break, Breakage, InvalidMoveError, Move, TaskT
from mendgym.core.errors import suggest
from mendgym.core.replies import fenced

_SYMBOL = re.compile(r"\w+|[^\w\s]+|\Z")


class Mutating(Breakage[TaskT]):
    """A move names a mutation, and one of its results by number, in the order of the text."""

    rules = (
        "Break the code so that a repair is neither easy nor hopeless. Reply with JSON: "
        '{"primitive_type": MUTATION, "params": {"site": NUMBER}}. Sites count from 0.'
    )

    def __init__(self) -> None:
        self._menu = lru_cache(maxsize=2**12)(self._numbered)

    @abstractmethod
    def working(self, task: TaskT) -> str: ...

    @abstractmethod
    def candidates(self, task: TaskT) -> Mapping[str, Iterable[str]]:
        """Broken versions, by the mutation that makes them."""

    @abstractmethod
    def labels(self, task: TaskT, mutation: str) -> dict[str, str]:
        """The new task's family and difficulty."""

    @abstractmethod
    def flaw(self, broken: TaskT) -> str | None: ...

    def describe(self, task: TaskT) -> str:
        menu = ", ".join(f"{name} ({len(results)})" for name, results in self._menu(task).items())
        code = fenced(self.working(task).strip(), task.kind)
        return f"{task.statement}\n{code}\nMutations, with their numbers of sites: {menu}"

    def moves(self, task: TaskT, randomness: Random) -> list[Move]:
        return [
            Move(primitive_type=name, params={"site": site})
            for name, results in self._menu(task).items()
            for site in range(len(results))
        ]

    def apply(self, task: TaskT, move: Move) -> Break:
        menu, name, site = self._menu(task), move.primitive_type, move.params.get("site")
        if name not in menu:
            raise InvalidMoveError(f"no mutation {name!r} fits this code; {suggest(name, menu)}")
        if not isinstance(site, int) or not 0 <= site < len(menu[name]) or len(move.params) > 1:
            raise InvalidMoveError(f"{name} takes only a site, from 0 to {len(menu[name]) - 1}")
        fields = {"broken": (broken := menu[name][site]), **self.labels(task, name)}
        if reason := self.flaw(task.model_copy(update=fields)):
            raise InvalidMoveError(reason)
        return Break(task, name, _symbol_hit(self.working(task), broken), fields)

    def _numbered(self, task: TaskT) -> dict[str, list[str]]:
        working = self.working(task)
        menu = {
            name: sorted(set(results) - {working}, key=lambda each: (_shared(working, each), each))
            for name, results in self.candidates(task).items()
        }
        return {name: results for name, results in menu.items() if results}


def _shared(working: str, broken: str) -> int:
    differing = (n for n, (a, b) in enumerate(zip(working, broken, strict=False)) if a != b)
    return next(differing, min(len(working), len(broken)))


def _symbol_hit(working: str, broken: str) -> str:
    """The word or operator at which the two first differ."""
    place = _shared(working, broken)
    return next(m[0] for m in _SYMBOL.finditer(working) if m.end() > place or not m[0])
