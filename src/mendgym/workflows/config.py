"""The configuration of a training run: its keys, their types and their defaults."""

from pathlib import Path
from typing import Self

import yaml
from pydantic import Field, NonNegativeFloat, NonNegativeInt, model_validator

from mendgym.core.settings import Settings
from mendgym.learn.settings import LearnSettings, SupervisedSettings
from mendgym.policies.settings import ModelSettings
from mendgym.rollout.settings import RolloutSettings

LIMITS = ("steps", "episodes", "epochs", "minutes")


class RunSettings(Settings):
    dir: str = Field(min_length=1)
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
        if not self.tasks.train:
            raise ValueError("set tasks.train to a task file or a built-in set")
        if not self.tasks.eval and self.eval.limit != 0:
            raise ValueError("set tasks.eval to a task file or a built-in set, or eval.limit to 0")
        return self

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)

    @property
    def folder(self) -> Path:
        return Path(self.run.dir)
