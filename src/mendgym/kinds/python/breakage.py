"""The generator's mutations, as moves for a breaker."""

from collections.abc import Iterable, Mapping

from mendgym.kinds.mutating import Mutating
from mendgym.kinds.python.bugs import FAMILIES, MUTATIONS
from mendgym.kinds.python.bugs.source import Source
from mendgym.kinds.python.generator import parses, shows_bug
from mendgym.kinds.python.task import PythonTask


class PythonBreakage(Mutating[PythonTask]):
    def working(self, task: PythonTask) -> str:
        return task.reference

    def candidates(self, task: PythonTask) -> Mapping[str, Iterable[str]]:
        if not parses(task.reference):
            return {}
        source = Source(task.reference)
        # The prefix is written for the repairer, which therefore cannot mend it.
        return {
            name: [code for code in each.candidates(source) if code.startswith(task.prefix or "")]
            for name, each in MUTATIONS.items()
        }

    def labels(self, task: PythonTask, mutation: str) -> dict[str, str]:
        family = MUTATIONS[mutation].family
        return {"family": family, "difficulty": FAMILIES[family], "bug": mutation}

    def flaw(self, broken: PythonTask) -> str | None:
        shows = shows_bug(broken, broken.broken or "")
        return None if shows else "the program does not fail as that mutation should"
