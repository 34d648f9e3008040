"""How episodes are played."""

from pydantic import Field, NonNegativeFloat, PositiveInt

from mendgym.core.plugins import PluginReference
from mendgym.core.settings import Listed, Settings


class RolloutSettings(Settings):
    tasks_per_step: PositiveInt = 4
    """Groups in a step."""
    group_size: PositiveInt = 8
    """Episodes of each task."""
    max_tokens: PositiveInt = 128
    """The longest reply, in training and evaluation."""
    max_turns: PositiveInt = 1
    """Above one, replies get feedback and may try again. For a migration, its calls."""
    temperature: NonNegativeFloat = 1.0
    """For training; evaluation is greedy. Only a collection may have zero."""
    top_p: float = Field(default=1.0, gt=0, le=1)
    """Likewise."""


class RewardSettings(Settings):
    functions: Listed[PluginReference] = ()
    """Each adds a reward under its own name to every training episode."""
    weights: dict[str, NonNegativeFloat] = Field(default={})
    """By a reward's name, the environment's own included."""
