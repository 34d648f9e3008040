"""Reading back the lines of a run's `episodes/`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

from pydantic import BaseModel, FiniteFloat, StrictBool, ValidationError, model_validator

from mendgym.core.errors import InputError, describe_invalid
from mendgym.core.files import read_records
from mendgym.core.policy import Message


class RecordedEpisode(BaseModel):
    id: str
    solved: StrictBool
    reward: FiniteFloat | None
    messages: list[Message]
    ending: str = ""
    role: str = "repairer"
    latencies: list[float] = []
    cache_hits: int = 0

    @model_validator(mode="after")
    def _solved_by_a_reply(self) -> Self:
        if self.solved and not self.replies:
            raise ValueError("it is solved, but has no reply")
        return self

    @property
    def replies(self) -> tuple[str, ...]:
        return tuple(message.content for message in self.messages if message.role == "assistant")


def read_episodes(path: Path) -> Iterator[RecordedEpisode]:
    for place, record in read_records(path):
        try:
            yield RecordedEpisode.model_validate(record)
        except ValidationError as error:
            raise InputError(f"{place}: a damaged episode: {describe_invalid(error)}") from error
