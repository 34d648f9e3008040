"""How episodes are played."""

from pydantic import Field, PositiveInt

from mendgym.core.settings import Settings


class RolloutSettings(Settings):
    tasks_per_step: PositiveInt = 4
    group_size: int = Field(default=8, ge=2)
    """Episodes of each task. Advantages compare them, so one is not enough."""
    max_tokens: PositiveInt = 128
    """For each reply."""
    max_turns: PositiveInt = 1
    """Above one, episodes are the kind's multi-turn loop."""
    temperature: float = Field(default=1.0, ge=0.01)
