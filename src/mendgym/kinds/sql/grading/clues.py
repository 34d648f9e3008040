"""What the text of a query says about the data that would put it to the test."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

Constant = int | float | str


class Place(NamedTuple):
    """A stored column, spelt as the schema spells it."""

    table: str
    column: str


class Condition(NamedTuple):
    """A comparison of a column with a constant."""

    place: Place
    constant: Constant
    passes: int = 0
    """Where values that satisfy it lie: -1 just below the constant, 0 at it, 1 just above."""
    reading: Literal["value", "pattern", "length", "month", "day"] = "value"
    """What aspect of the column the constant describes."""
    exact: bool = False
    """Whether it is a test for equality."""


@dataclass
class Clues:
    conditions: list[Condition] = field(default_factory=list)
    joins: list[tuple[Place, Place]] = field(default_factory=list)
    """Columns tested for equality."""
    rivals: list[tuple[Place, Place]] = field(default_factory=list)
    """Columns compared in any other way."""
    grouped: list[Place] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    """Numbers of rows in a group at which the result changes."""
    limits: list[int] = field(default_factory=list)
    """Numbers of rows in all at which the result changes."""
    null_traps: list[Place] = field(default_factory=list)
    """Columns in which a NULL would derail the query: it evidently expects none."""
    identities: list[Place] = field(default_factory=list)
    """Columns by which the query tells the rows of a joined table apart."""

    def without_presumptions(self) -> "Clues":
        return replace(self, null_traps=[], identities=[])

    def joined_with(self, other: "Clues") -> "Clues":
        """Adds the boundaries of another query. What the data should look like stays ours."""
        return Clues(
            conditions=list(dict.fromkeys(self.conditions + other.conditions)),
            joins=self.joins,
            rivals=list(dict.fromkeys(self.rivals + other.rivals)),
            grouped=self.grouped or other.grouped,
            counts=list(dict.fromkeys(self.counts + other.counts)),
            limits=list(dict.fromkeys(self.limits + other.limits)),
            null_traps=self.null_traps,
            identities=self.identities,
        )
