"""Something to be fixed, and the episode in which a model tries."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from mendgym.core.environment import Environment, Observation, Outcome
from mendgym.core.task import Task


class Patient(ABC):
    """One text. Unlike a task it has no reference, so its check proves less than a grader's."""

    task: Task
    """It stands for the text in an episode."""
    text: str
    part: str
    """What the model is shown, and rewrites."""
    proves: str

    @abstractmethod
    def problem(self) -> str | None:
        """None if nothing is broken."""

    @abstractmethod
    async def prompt(self) -> Observation:
        """As in training."""

    @abstractmethod
    def judge(self, reply: str) -> tuple[str, str | None]:
        """The whole text as this reply would leave it, and the objection to that, if any."""

    @abstractmethod
    def retry(self, objection: str, turns_left: int) -> Observation: ...


@dataclass
class Findings:
    passing: list[str] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)

    def smallest(self, original: str) -> str | None:
        def size(text: str) -> tuple[int, str]:
            same = SequenceMatcher(
                None, original.split(), text.split(), False
            ).get_matching_blocks()
            changed = len(original.split()) + len(text.split()) - 2 * sum(b.size for b in same)
            return changed, text

        return min(self.passing, key=size, default=None)


class Treatment(Environment):
    """Its siblings share its findings, so that none tries again once one has succeeded."""

    def __init__(self, patient: Patient, turns: int, findings: Findings) -> None:
        self._patient = patient
        self._turns_left = turns
        self._findings = findings

    async def start(self) -> Observation:
        return await self._patient.prompt()

    async def step(self, reply: str) -> Observation | Outcome:
        self._turns_left -= 1
        text, objection = await asyncio.to_thread(self._patient.judge, reply)
        if objection is None:
            self._findings.passing.append(text)
            return Outcome.of(True)
        self._findings.objections.append(objection)
        if self._findings.passing or not self._turns_left:
            return Outcome.of(False, objection)
        return self._patient.retry(objection, self._turns_left)


def resemblance(old: Sequence[str], new: Sequence[str]) -> float:
    """From 0 to 1: how much two sets of tokens have in common, in any order."""
    return SequenceMatcher(None, sorted(old), sorted(new), False).ratio()
