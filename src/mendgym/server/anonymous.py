"""Telling apart clients that send no session id, or saying that it cannot be done."""

import re
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from mendgym.core.task import Task
from mendgym.server.code_arena import AUTO_EPISODES

# A pattern rather than a parser, because a fix may well not parse.
_DEFINITION = re.compile(r"\bdef\s+(\w+)")


@dataclass
class _Claim:
    task: Task
    episodes: int = 0
    """Those reset, and not yet finished."""
    used: float = 0.0


class AnonymousClients:
    def __init__(self, arena: Sequence[Task], idle_seconds: float) -> None:
        self._arena = arena
        self._idle_seconds = idle_seconds
        self._claims: dict[str, _Claim] = {}
        self.rewards: deque[float] = deque(maxlen=AUTO_EPISODES)

    def began(self, task: Task) -> None:
        self._claims.setdefault(task.id, _Claim(task)).episodes += 1
        self.stepped(task, done=False)

    def stepped(self, task: Task, done: bool) -> None:
        if claim := self._claims.get(task.id):
            claim.episodes -= done
            claim.used = time.monotonic()

    def tasks(self) -> list[Task]:
        """Those that some client may still be working on."""
        since = time.monotonic() - self._idle_seconds
        self._claims = {n: c for n, c in self._claims.items() if c.episodes > 0 and c.used > since}
        return [claim.task for claim in self._claims.values()]

    def candidates_for(self, fix: str) -> list[Task]:
        """The tasks that this program could be for, going first by the functions it defines."""
        names = set(_DEFINITION.findall(fix))
        recent = [task for task in self.tasks() if task.kind == "python"]

        def defined(tasks: Sequence[Task]) -> list[Task]:
            return [task for task in tasks if getattr(task, "entry_point", None) in names]

        return defined(recent) or defined(self._arena) or recent
