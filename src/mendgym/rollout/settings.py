"""How episodes are played."""

from pydantic import Field, NonNegativeFloat, PositiveInt

from mendgym.core.plugins import PluginReference
from mendgym.core.settings import Listed, Settings


class RolloutSettings(Settings):
    tasks_per_step: PositiveInt = 4
    group_size: PositiveInt = 8
    """Episodes of each task."""
    max_tokens: PositiveInt = 128
    """For each reply."""
    max_turns: PositiveInt = 1
    """Above one, episodes are the kind's multi-turn loop."""
    temperature: NonNegativeFloat = 1.0
    """Zero is greedy, which only a collection may be."""
    top_p: float = Field(default=1.0, gt=0, le=1)


class RewardSettings(Settings):
    functions: Listed[PluginReference] = ()
    """Each adds a reward under its own name to every training episode."""
    weights: dict[str, NonNegativeFloat] = Field(default={})
    """By a reward's name, the environment's own included."""
