"""How the weights are updated. Importing this does not import torch."""

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from mendgym.core.settings import Settings


class LearnSettings(Settings):
    learning_rate: PositiveFloat = 3e-4
    warmup_steps: NonNegativeInt = 0
    max_grad_norm: PositiveFloat = 1.0
    micro_batch_tokens: PositiveInt = 384
    """Bounds memory. It does not change the gradient."""
    penalty_weight: float = Field(default=1.0, ge=0, le=1)
    """Scales negative advantages. Pushed hard off near misses, a weak model lands on nonsense."""
    mask_truncated: bool = False
    """Leave replies that reached the token limit out of the loss, instead of discouraging them."""
    average_weights: bool = True
    """End with an average of the later steps' weights, which is steadier than the last alone."""
    guided: bool = False
    """Teach the reference on tasks where the whole group failed."""
    guided_weight: PositiveFloat = 1.0


class SupervisedSettings(Settings):
    """Training by imitation: a recipe's optional first stage, or the whole of an `sft` run."""

    epochs: NonNegativeFloat = 0
    tasks_per_step: PositiveInt = 4
    learning_rate: PositiveFloat = 3e-4
    source: str | None = Field(default=None, min_length=1)
    """A run whose solved training episodes are taught, instead of the references."""
    episodes_per_task: PositiveInt = 2
    """The most taken from `source`. Easy tasks are solved most often, and would swamp the rest."""
