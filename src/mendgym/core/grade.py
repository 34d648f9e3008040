"""A grader's verdict on one answer."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    SOLVED = "solved"
    WRONG = "wrong"  # it runs, and gives the wrong result
    FAILS = "fails"  # it raises an error, is refused, or exceeds a budget
    UNPARSABLE = "unparsable"  # the reply holds nothing to run


@dataclass(frozen=True)
class Grade:
    verdict: Verdict
    feedback: str
    """Safe to show to the policy: it reveals neither the reference nor hidden data."""

    @property
    def solved(self) -> bool:
        return self.verdict is Verdict.SOLVED

    @property
    def reward(self) -> float:
        """All or nothing: where successes are rare, partial credit is what a model learns."""
        return float(self.solved)
