"""The configuration of a training run: its keys, their types and their defaults."""

from pathlib import Path
from typing import Literal, Self

import yaml
from pydantic import Field, NonNegativeFloat, NonNegativeInt, model_validator

from mendgym.core.settings import Settings
from mendgym.learn.settings import LearnSettings, SupervisedSettings
from mendgym.policies.settings import ModelSettings
from mendgym.rollout.settings import RolloutSettings

LIMITS = ("steps", "episodes", "epochs", "minutes")

Method = Literal["reinforcement", "supervised"]
COMMANDS: dict[Method, str] = {"reinforcement": "mendgym train", "supervised": "mendgym sft"}

SFT_SYNONYMS = {
    "learn.learning_rate": "supervised.learning_rate",
    "rollout.tasks_per_step": "supervised.tasks_per_step",
    "supervised.epochs": "run.epochs",
}
"""With one stage, each key on the left can only mean the one on its right."""

_NEED_SAMPLING = (
    "rollout.group_size",
    "learn.penalty_weight",
    "learn.mask_truncated",
    "learn.guided",
    "learn.guided_weight",
)


class RunSettings(Settings):
    dir: str = Field(min_length=1)
    method: Method = "reinforcement"
    """Set by the command that starts the run."""
    seed: int = 0
    steps: NonNegativeInt | None = None
    episodes: NonNegativeInt | None = None
    epochs: NonNegativeFloat | None = None
    minutes: NonNegativeFloat | None = None
    checkpoint_seconds: NonNegativeFloat = 60

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if all(getattr(self, limit) is None for limit in LIMITS):
            raise ValueError(f"set one of {', '.join(f'run.{limit}' for limit in LIMITS)}")
        return self


class TaskSettings(Settings):
    train: str | None = "sql-train"
    eval: str | None = "sql-test"


class EvalSettings(Settings):
    limit: NonNegativeInt | None = None
    """How many held-out tasks to use: None for all, 0 for no evaluation."""


class TrainConfig(Settings):
    run: RunSettings
    model: ModelSettings = ModelSettings()
    tasks: TaskSettings = TaskSettings()
    rollout: RolloutSettings = RolloutSettings()
    learn: LearnSettings = LearnSettings()
    supervised: SupervisedSettings = SupervisedSettings()
    eval: EvalSettings = EvalSettings()

    @model_validator(mode="after")
    def _has_tasks(self) -> Self:
        if not self.tasks.train and self.uses_training_tasks:
            raise ValueError("set tasks.train to a task file or a built-in set")
        if not self.tasks.eval and self.eval.limit != 0:
            raise ValueError("set tasks.eval to a task file or a built-in set, or eval.limit to 0")
        return self

    @model_validator(mode="after")
    def _source_has_a_stage(self) -> Self:
        if self.supervised.source and not (self.supervised_only or self.supervised.epochs):
            raise ValueError(
                "supervised.epochs=0 leaves no stage to teach supervised.source; "
                "raise it, or set supervised.source=null"
            )
        return self

    @property
    def supervised_only(self) -> bool:
        return self.run.method == "supervised"

    @property
    def uses_training_tasks(self) -> bool:
        return not (self.supervised_only and self.supervised.source)

    @property
    def unused(self) -> dict[str, str]:
        """The keys that have no effect on this run, each with the reason."""
        reasons: dict[str, str] = {}
        if self.supervised_only:
            reasons |= dict.fromkeys(_NEED_SAMPLING, "a supervised run plays no training episodes")
        elif not self.supervised.epochs:
            keys = ("supervised.tasks_per_step", "supervised.learning_rate")
            reasons |= dict.fromkeys(keys, "supervised.epochs is 0")
        if not self.supervised.source:
            reasons["supervised.episodes_per_task"] = "there is no supervised.source"
        if not self.uses_training_tasks:
            reasons["tasks.train"] = "the episodes of supervised.source bring their own tasks"
        return reasons

    def to_yaml(self) -> str:
        sections = self.model_dump(mode="json")
        if self.supervised_only:  # Their defaults would contradict what the run really used.
            for key in (*SFT_SYNONYMS, *self.unused):
                section, name = key.split(".")
                del sections[section][name]
        return yaml.safe_dump(sections, sort_keys=False, allow_unicode=True)

    @property
    def folder(self) -> Path:
        return Path(self.run.dir)
